/* Runs a grader's script so that its reward comes back with its output, and reads that. */
#pragma once
#include "actors/vm/vm.h"

#define REWARD_MARK_SIZE 17
/* With "files_apart", the grader's files are in this folder of the workspace, followed by the mark.
 */
#define GRADER_FOLDER ".reins-grader-"

/* `mark` is a random text, which the job's own code cannot have printed beforehand. */
char *reward_script(const cJSON *grader, const char *mark, size_t changed_files);
/* Returns the data of the "grade" event for a grader that has run. It shortens the call's output.
 */
cJSON *reward_read(const cJSON *grader, const char *mark, struct vm_call *call);
