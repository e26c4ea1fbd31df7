#include "cli/state/command_roles.h"

#define ADMINISTRATION (ROLE_PREFERS_SERVER | ROLE_NEEDS_STORE)
#define INSPECTION (ROLE_ACCEPTS_SERVER | ROLE_READS_STORE)

/* The first row that has the command's name, or its first word, applies. A command with no row
 * works on the caller's own state folder, and may create its store. */
static const struct {
    const char *name;
    unsigned roles;
} rows[] = {
    {"user add", ROLE_PREFERS_SERVER},
    {"user", ADMINISTRATION},
    {"group", ADMINISTRATION},
    {"token", ADMINISTRATION},
    {"audit", ADMINISTRATION},
    {"store", ADMINISTRATION},
    {"vm rm", ADMINISTRATION},
    {"vm ls", ROLE_PREFERS_SERVER | ROLE_READS_STORE},
    {"gc", ROLE_PREFERS_SERVER | ROLE_READS_STORE},
    {"usage", ROLE_PREFERS_SERVER | ROLE_READS_STORE},
    {"storage", ROLE_PREFERS_SERVER | ROLE_READS_STORE},
    {"schedule", ROLE_PREFERS_SERVER | ROLE_READS_STORE},
    {"check", ROLE_PREFERS_SERVER},
    {"serve", ROLE_ACCEPTS_SERVER},
    {"ls", INSPECTION},
    {"show", INSPECTION},
    {"logs", INSPECTION},
    {"search", INSPECTION},
    {"cancel", INSPECTION},
    {"rm", INSPECTION},
    {"memory put", 0},
    {"memory", ROLE_READS_STORE},
    {"skill add", 0},
    {"skill", ROLE_READS_STORE},
};

bool command_has_role(const struct command *command, enum command_role role)
{
    for (size_t i = 0; i < COUNT(rows); i++)
        if (starts_with(command->name, rows[i].name) &&
            strchr(" ", command->name[strlen(rows[i].name)]))
            return rows[i].roles & role;
    return false;
}
