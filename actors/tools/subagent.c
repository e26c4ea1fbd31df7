#include "actors/tools/subagent.h"

void subagent_outcome_free(struct subagent_outcome *outcome)
{
    if (!outcome)
        return;
    free(outcome->job_id);
    free(outcome->reason);
    free(outcome->answer);
    view_release(&outcome->began);
    view_release(&outcome->ended);
    list_release(&outcome->undelivered);
    list_release(&outcome->warnings);
    free(outcome);
}
