/* Makes tasks from a repository's commits. It goes from the newest to the oldest in rounds. Each
 * round checks no more candidates than are still needed, and then saves its verdicts. */
#pragma once
#include "cli/client/client.h"

struct make_options {
    const char *folder; /* the project, as a real path */
    const char *ref, *check, *setup;
    const struct list *tests, *fixtures;
    double max_commits, max_tasks;
    double timeout_s; /* 0 for the default */
    bool rechecks;
};

/* Fills the folder of --out, prints what became of each commit, and returns the exit code. */
int eval_make(struct client *client, const struct make_options *options, struct error *err);
