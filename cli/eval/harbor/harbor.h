/* Reads Harbor's task folders, and runs their scripts as Harbor does. */
#pragma once
#include "cli/eval/tasks.h"

/* `source` is a task's folder, or a folder of those. A task that is not chosen is not read. */
int harbor_read(struct eval_tasks *tasks, const struct arguments *arguments, const char *source,
                struct error *err);
/* Sums up on stderr what the trials in the folder have asked for, and their VM did not apply. */
void harbor_print_not_applied(const char *out);
