/* Serves the requests of vm/file_requests.h. Each request runs in its own child of the daemon, so
 * that a slow disk blocks nothing else and the call can be killed. The _main functions return that
 * child's exit status. */
#pragma once
#include "vm/protocol.h"

int file_access_read_main(struct frame *request);
int file_access_write_main(struct frame *request);

/* Returns a request's path as system calls need it, with "~" expanded. The caller frees it. */
char *file_access_path(const char *path);
/* The same, with symlinks resolved. The last components need not exist. */
char *file_access_real_path(const char *path);
