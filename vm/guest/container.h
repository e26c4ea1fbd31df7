/* What the daemon does at its start in a container. */
#pragma once
#include <sys/stat.h>

/* Sets the limits, and makes the image's folders behave like plain ones. `limits` is the result of
 * box_limits_format. Returns -1 and sets errno on failure. */
int container_start(const char *limits);
/* Returns the status of CONTAINER_BASE_MARKER, or NULL if there is none or the file system gives it
 * no meaning. With it, a folder that has an older ctime is unchanged to any depth. */
const struct stat *container_base_marker(void);
