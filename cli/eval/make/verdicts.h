/* What the output folder remembers from one command to the next, in make.json: the verdict on each
 * commit that had trials, the settings that those hold for, and the task file as it was written. */
#pragma once
#include "cli/eval/make/candidate.h"

#define MAKE_TASKS_FILE "tasks.jsonl"

struct verdicts {
    const char *out;
    int lock; /* on the folder */
    cJSON *json;
};

/* Refuses a folder with other files, or with an edited task file. Forgets the verdicts and their
 * trials if `forgets` is set or the settings differ. Close the verdicts in any case. */
int verdicts_open(struct verdicts *verdicts, const char *out, const cJSON *settings, bool forgets,
                  struct error *err);
void verdicts_close(struct verdicts *verdicts);

/* Keeps the candidate or leaves it out, if it has a verdict. */
void verdicts_recall(const struct verdicts *verdicts, struct candidate *candidate);
void verdicts_add(struct verdicts *verdicts, const struct candidate *candidate);
/* Writes the verdicts and the task file. */
int verdicts_save(struct verdicts *verdicts, const struct buf *tasks, struct error *err);
