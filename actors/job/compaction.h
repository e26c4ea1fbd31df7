/* Keeps a conversation inside the model's window. Old output goes first, then old turns are
 * summarised, and last the newest results are shortened. What a person wrote always stays, and a
 * cut never falls inside a turn. The log keeps everything. */
#pragma once
#include "actors/model/request.h"
#include "store/job/state.h"

struct shrink {
    enum { SHRINK_NOTHING, SHRINK_RESULTS, SHRINK_TO_SUMMARY, SHRINK_IMPOSSIBLE } how;
    size_t upto; /* the entries before this one */
    size_t max;  /* bytes of each result (0 drops them), or of the summary */
    size_t budget;
};

/* `request` is up to date with the state's conversation. */
struct shrink compaction_plan(const struct job_state *state, const struct request *request);
/* If not, the plan is to do nothing, and the conversation is not looked at. */
bool compaction_is_due(const struct job_state *state, const struct request *request);
/* The most that a request may weigh, now that one of `weight` has been refused. */
size_t compaction_ceiling(const struct job_state *state, size_t weight);
void compaction_write_request(struct request *request, const cJSON *model,
                              const struct job_state *state, const struct shrink *shrink);
/* The data of a "compact" event. `reply` is the model's summary, or NULL. */
cJSON *compaction_event(const struct job_state *state, const struct shrink *shrink,
                        const cJSON *reply);
/* A string to stand for all turns, when no summary can be had. It may have the plan and the names
 * of the changed files. */
cJSON *compaction_note_for_all_turns(const struct job_state *state, bool has_details);
