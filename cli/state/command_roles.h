/* What each command expects of the state folder. */
#pragma once
#include "cli/command.h"

enum command_role {
    /* As root, it goes to the installed server's folder. */
    ROLE_PREFERS_SERVER = 1 << 0,
    /* The same, but only if root has no state of its own. */
    ROLE_ACCEPTS_SERVER = 1 << 1,
    ROLE_NEEDS_STORE = 1 << 2, /* it refuses a missing store */
    /* It refuses one only if --state names it. Otherwise there just are no jobs yet. */
    ROLE_READS_STORE = 1 << 3,
};

bool command_has_role(const struct command *command, enum command_role role);
