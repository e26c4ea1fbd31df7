#pragma once
#include "cli/commands/check/checker.h"

/* Whether the "user" of a schedule or a hook may run its "agent" on the project, which may be NULL,
 * and "share" the job. It passes if the users are not known. */
int check_user_rights(const struct checker *checker, const cJSON *entry, const char *project,
                      struct error *err);
