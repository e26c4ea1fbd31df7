/* A call that waits for a person. The job's summary has it as "approval": {"id", "tool",
 * "arguments": their JSON as text, "reason", "approvers"}; in a summary the arguments are left out.
 * The id is of that one call with those arguments. All of it blocks. */
#pragma once
#include "store/store.h"

#define INBOX_ANSWER "answer"

struct answer {
    const char *id; /* NULL: whichever call waits now */
    const char *by; /* NULL: the operator */
    const char *reason;
    bool approved;
};

/* Leaves the answer in the job's mail. ERR_CONFLICT if no call, or another, waits for one. */
int approval_answer(struct store *store, const char *key, const struct answer *answer,
                    struct error *err);
/* Whether an answer to this question is in the mail. */
int approval_is_answered(struct store *store, const char *key, const char *id, struct error *err);
