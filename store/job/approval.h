/* Answering a call that waits for a person's approval. A job's result has that call as "approval":
 * {"id", "tool", "arguments" (JSON as text), "reason", "approvers"}; a summary leaves out the
 * arguments. With a "kind", the call is one that a session answers, and the answer's reason is its
 * result; see actors/job/calls/client_calls.h. The id stands for that one call with those
 * arguments. These functions block. */
#pragma once
#include "store/store.h"

struct answer {
    const char *id; /* NULL for whichever call is waiting now */
    const char *by; /* the user; NULL for the operator */
    const char *reason;
    bool approved;
};

/* Puts the answer in the job's inbox. Fails with ERR_CONFLICT if no call is waiting, or a different
 * one is. */
int approval_answer(struct store *store, const char *key, const struct answer *answer,
                    struct error *err);
/* Returns 1 if the inbox has an answer for this id, 0 if not, or -1. */
int approval_is_answered(struct store *store, const char *key, const char *id, struct error *err);
/* Updates "needs" in a list from result_waiting_calls, to "nothing" if the answer was the last. */
void approval_note_answer(cJSON *waiting, const cJSON *answer);
/* Returns what the job with this summary is parked for, if a person has to give it: "approval",
 * "question" or "plan". Returns NULL otherwise, as for an outage. Does not block. */
const char *approval_needs(const cJSON *summary);
