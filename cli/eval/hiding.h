/* A project may contain the files of graders and solutions, or the task file itself. */
#pragma once
#include "cli/eval/tasks.h"

/* Adds to each task's "params" a "hide" for those of all the tasks that lie in its project. */
int eval_hide_private_files(struct eval_tasks *tasks, struct client *client, struct error *err);
