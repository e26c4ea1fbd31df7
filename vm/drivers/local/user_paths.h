/* Where the locations in the table of toolchains lie for the user who runs reins. */
#pragma once
#include "vm/box/box_toolchains.h"

/* With links resolved. */
char *user_home(void);
/* The file that `go env -w` writes. */
char *user_go_settings(void);
/* From the environment, or one of Go's from that file. NULL if it is not set. */
char *user_variable(const char *name);
/* NULL if its variable is not set to an absolute path. */
char *user_location(const char *location);
/* NULL if the user has no such cache. */
char *user_cache(const struct toolchain_cache *cache);
