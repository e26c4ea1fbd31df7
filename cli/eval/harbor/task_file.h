/* Reads the files of one Harbor task. */
#pragma once
#include "base/json.h"

struct harbor_task {
    const char *shown; /* its folder, as errors name it */
    const char *real;  /* the same, without links */
    cJSON *toml;
};

/* Sets *real to the real path of a file or folder of the task, or to NULL if there is none. Fails
 * if a link leads out of the task. */
int task_file_find(const struct harbor_task *task, const char *name, char **real,
                   struct error *err);
bool task_file_exists(const struct harbor_task *task, const char *name);
/* Reads text as UTF-8 with plain line ends, however it was saved. Returns 1 if it was saved in
 * another way, 0 if not, or -1. */
int task_file_read(const struct harbor_task *task, const char *name, struct buf *text,
                   struct error *err);
/* Puts the file and the line before the cause, and returns -1. */
int task_file_blame(const struct harbor_task *task, const char *name, int line, struct error *err);
