/* A command's output: both ends of what has not been taken yet, and a log of it all. */
#pragma once
#include "base/buf.h"

struct capture {
    uint32_t id;
    struct buf head, tail;
    uint64_t omitted, logged;
    int log;   /* -1 until there is enough to need one */
    bool deaf; /* nobody will take any more */
};

void capture_open_log(struct capture *capture);
void capture_add(struct capture *capture, const char *bytes, size_t size);
/* Adds the head, the omitted count, the tail and the log's path as fields, and starts afresh. */
void capture_take(struct capture *capture, struct buf *fields);
void capture_release(struct capture *capture);
void capture_remove_logs(void);
