/* The tasks of an evaluation, in one form for every kind of source. A task is a JSON object:
 *
 *   id, place   its name, and where it is defined, such as "tasks.jsonl: line 3"
 *   params      those of a batch's line, such as "task" and "project"
 *   instance_id for a SWE-bench row
 *   trial       as in store/job/trial.h, without "solver". Its "solution" may be absent
 *
 * In place of "files", a step of the trial has any of these, which step_files.h turns into them:
 *
 *   folder      an absolute path, whose files go into the workspace, or into its folder "into"
 *   ignore_file the name of files in that folder whose rules, as in .gitignore, leave others out
 *   copies      {path in the workspace: an absolute path}
 *   texts       {path in the workspace: content} */
#pragma once
#include "cli/command.h"

struct eval_tasks {
    cJSON *all;
    char *folder;        /* that the paths in "params" are relative to */
    struct list private; /* further absolute paths that no job may see, such as the source */
};

/* Reads and checks all of SOURCE. Release the tasks in any case. */
int eval_tasks_read(struct eval_tasks *tasks, const struct arguments *arguments, const char *source,
                    struct error *err);
void eval_tasks_release(struct eval_tasks *tasks);
/* Applies --only and --except. */
bool eval_task_is_chosen(const struct arguments *arguments, const char *id);

/* For the readers of sources. This adds a task that has empty "params" and "trial". */
cJSON *eval_tasks_add(struct eval_tasks *tasks, const char *id, const char *place);
/* Makes the step apply a patch, which it has as the file EVAL_PATCH_FILE. */
#define EVAL_PATCH_FILE ".reins-solution.patch"
void eval_step_apply_patch(cJSON *step);
