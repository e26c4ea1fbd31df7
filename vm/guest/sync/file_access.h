/* The two sides of vm/file_requests.h. Each is the whole work of a child of the daemon, so that a
 * slow disk holds up nothing and a call can be killed. They return its exit status. */
#pragma once
#include "vm/protocol.h"

int files_read_main(struct frame *request);
int files_write_main(struct frame *request);

/* A request's path as the system takes it. */
char *file_access_path(const char *path);
/* The same with no link in it, though its last parts may not exist. */
char *file_access_real_path(const char *path);
