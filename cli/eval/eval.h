/* Runs each task once for every run and sample, as the lines of one batch. */
#pragma once
#include "cli/eval/tasks.h"

/* The flags that eval_run reads. */
#define EVAL_FLAGS                                                                                 \
    {"--out", "DIR", "where the results go; give the same folder again to resume"},                \
        {"-j", "N", "how many trials run at once (default: 4)"},                                   \
    {                                                                                              \
        "--vm", "NAME", "a VM of the config, or local"                                             \
    }

struct eval_plan {
    /* [{"run", "model", "agent"}], where "run" is a label. Only if a run has "solver", or
     * "names_model" or "names_agent", do these go into its trials. */
    cJSON *runs;
    size_t samples;
};

/* Adds a run. Each name may be NULL. */
int eval_plan_add_run(struct eval_plan *plan, const char *solver, const char *model,
                      const char *agent, struct error *err);

/* Runs the trials that the folder of --out does not have yet, and writes results.jsonl there. It
 * changes the tasks, and fills in the runs' models. Returns the exit code, or -1. */
int eval_run(struct client *client, struct eval_tasks *tasks, struct eval_plan *plan,
             struct error *err);
