/* Turns commit messages into the text of a task. */
#pragma once
#include "cli/eval/make/commits.h"

/* `merged` has the commits that `commit` merges, if any. The result is "" if they say nothing. */
char *message_task_text(const struct commit *commit, const struct commits *merged);
