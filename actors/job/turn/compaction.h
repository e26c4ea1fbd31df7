/* Keeps a conversation inside the model's window. Old output is dropped first, then old turns are
 * summarized, and as a last resort the newest results are shortened. What a person wrote always
 * stays, and a turn is never split. The log keeps everything.
 *
 * Sizes are estimates in bytes, as request_estimated_size returns them. */
#pragma once
#include "actors/model/request.h"
#include "store/job/state.h"

/* A plan for making a request smaller. */
struct shrink {
    enum { SHRINK_NOTHING, SHRINK_RESULTS, SHRINK_TO_SUMMARY, SHRINK_IMPOSSIBLE } how;
    size_t upto;       /* it applies to the conversation's entries before this one */
    size_t max;        /* bytes to keep of each result (0 drops them), or for the summary */
    size_t budget;     /* the max size of a request */
    bool is_requested; /* by a person */
};

/* `request` must be up to date with the state's conversation. */
struct shrink compaction_plan(const struct job_state *state, const struct request *request);
/* If this is false, compaction_plan does not read the conversation, and plans nothing. */
bool compaction_is_due(const struct job_state *state, const struct request *request);
/* Returns the max size for later requests, now that one of this size has been refused. */
size_t compaction_max_request_size(const struct job_state *state, size_t refused_size);
/* Writes the request that asks the model for a summary. */
void compaction_write_request(struct request *request, const cJSON *model,
                              const struct job_state *state, const struct shrink *shrink);
/* Returns the data of a "compact" event. `reply` is the model's summary, or NULL. */
cJSON *compaction_event(const struct job_state *state, const struct shrink *shrink,
                        const cJSON *reply);
/* Returns a JSON string to replace all turns when the model cannot summarize them. With
 * `has_details`, it includes the plan and the names of the changed files. */
cJSON *compaction_note_for_all_turns(const struct job_state *state, bool has_details);
