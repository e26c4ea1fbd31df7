/* The environment variables that hold a model's key, in any config that this process has loaded.
 * Both functions are thread-safe. */
#pragma once
#include <stdbool.h>

/* `name` may be NULL. */
void key_variables_add(const char *name);
bool key_variables_has(const char *name);
