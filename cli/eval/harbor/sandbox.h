/* Turns a Harbor task's environment into a trial's "sandbox"; see config/task_sandbox.h. */
#pragma once
#include "cli/eval/harbor/task_file.h"

/* `passed` has the names of the host's variables that the user lets tasks read. */
int sandbox_describe(const struct harbor_task *task, const struct list *passed, cJSON *sandbox,
                     struct error *err);
/* Adds the "env" of a table of task.toml to `env`, with each ${NAME} replaced. */
int sandbox_resolve_env(const struct harbor_task *task, const char *table,
                        const struct list *passed, cJSON *env, struct error *err);
