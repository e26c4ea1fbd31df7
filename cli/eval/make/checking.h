/* Finds out which candidates are valid tasks, with the trials of `reins eval`: one with no work,
 * one with the solution, and one for all of them that searches for later copies. */
#pragma once
#include "cli/client/client.h"
#include "cli/eval/make/candidate.h"

#define CHECKING_FOLDER "trials"

struct checking {
    struct client *client;
    const struct candidate_rules *rules;
    struct candidate *candidates[LATER_COPIES_MAX_COMMITS]; /* newest first */
    size_t count;
};

/* Adds a candidate whose files are written, or leaves it out if `reins eval` would refuse them. */
int checking_add(struct checking *checking, struct candidate *candidate, struct error *err);
/* Keeps each candidate or leaves it out, and returns EXIT_DONE. If the trials have not finished, it
 * returns EXIT_PARKED, and a call with the same candidates will resume them. */
int checking_run(const struct checking *checking, struct error *err);
