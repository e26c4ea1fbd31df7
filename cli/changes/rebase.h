/* For `send --apply` and `send -C`: what lets an ended job continue on a folder as it is now. */
#pragma once
#include "cli/changes/job_changes.h"

bool rebase_is_wanted(const struct arguments *arguments);
/* Returns {"project", "applied"}, as INBOX_REBASE has them, or NULL. */
cJSON *rebase_describe(const struct job_source *source, const char *name, struct error *err);
