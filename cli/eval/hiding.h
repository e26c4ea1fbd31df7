/* A project may contain the files of graders and solutions, the task file, or the results. */
#pragma once
#include "cli/eval/tasks.h"

/* Adds to each task's "params" a "hide" for those of all the tasks that lie in its project. Fails
 * if the sandboxes of a run would show one in another way. */
int eval_hide_private_files(struct eval_tasks *tasks, const cJSON *runs, struct client *client,
                            struct error *err);
/* Returns the real path of a task's project, or NULL if that is not on this machine. */
char *eval_find_project(const struct eval_tasks *tasks, const struct client *client,
                        const cJSON *params);
