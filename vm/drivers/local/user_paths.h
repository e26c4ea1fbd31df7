/* Resolves the locations in the toolchain table (see box_toolchains.h) for the user who runs reins.
 * The caller frees every result. */
#pragma once
#include "vm/box/box_toolchains.h"

/* Returns the home folder, with symlinks resolved. */
char *user_home(void);
/* Returns the path of the file that `go env -w` writes. */
char *user_go_settings(void);
/* Returns a variable from the environment, or one of Go's from that file. NULL if it is not set. */
char *user_variable(const char *name);
/* Expands a location. Returns NULL if its variable is not set to an absolute path. */
char *user_location(const char *location);
/* Returns the cache's folder, or NULL if the user does not have that cache. */
char *user_cache(const struct toolchain_cache *cache);
