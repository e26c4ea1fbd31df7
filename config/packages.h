/* The packages of a user's environment: an object with a list of names for any of apt, cargo, gem,
 * go, npm and pip. All but apt install into the sandbox's home. */
#pragma once
#include "base/json.h"

#define PACKAGES_SHELL_INIT                                                                        \
    "export PATH=\"$HOME/.local/bin:$PATH\" "                                                      \
    "NODE_PATH=\"${NODE_PATH:+$NODE_PATH:}$HOME/.local/lib/node_modules\""

/* Returns the bash script that installs them, or NULL if there are none. */
char *packages_script(const cJSON *packages);
/* Adds the host rules of a manager's registries, or with NULL of all managers'. A mirror that the
 * VM's "env" names takes the place of the public registry. */
void packages_list_registries(const cJSON *vm, const char *manager, struct list *hosts);
