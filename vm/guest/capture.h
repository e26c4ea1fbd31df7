/* Captures a command's output. The start and the end of what has not been sent yet are kept in
 * memory, and all of it goes to a log file. */
#pragma once
#include "base/buf.h"

struct capture {
    uint32_t id; /* the id of the call that started the command */
    struct buf head, tail;
    uint64_t omitted, logged;
    int log;            /* the log file, or -1 while the output is too short to need one */
    bool is_discarding; /* nobody will ask for more output, so it is dropped */
};

void capture_open_log(struct capture *capture);
void capture_add(struct capture *capture, const char *bytes, size_t size);
/* Returns how many bytes have been added since the last capture_take. */
uint64_t capture_size(const struct capture *capture);
/* Adds the last `size` of them, which must not exceed OUTPUT_EDGE_BYTES. */
void capture_copy_end(const struct capture *capture, size_t size, struct buf *out);
/* Appends the head, the omitted byte count, the tail and the log's path as frame fields, and
 * empties the capture. */
void capture_take(struct capture *capture, struct buf *fields);
void capture_release(struct capture *capture);
void capture_remove_logs(void);
