/* Showing a person a call that waits for them, and asking at the terminal. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

/* Adds the call in full, with nothing in it that a terminal would hide or act on. */
void question_show(struct buf *out, const cJSON *approval);
/* Whether stdin and stderr are a terminal that this process may read. */
bool question_can_be_asked(void);

struct asking {
    cJSON *approval;
    /* Looked at several times a second; true ends the wait. May be NULL. */
    bool (*is_settled)(const struct asking *asking);
    const void *context;
    /* Out. With no answer, the job is left parked. */
    enum { ASKED_IN_VAIN, ASKED_ELSEWHERE, ASKED_YES, ASKED_NO } outcome;
    char *reason;
};

extern const struct topic question_topic;
/* Blocks, as a work function; `cancelled` may be NULL. */
int question_ask(void *asking, const atomic_bool *cancelled, struct error *err);
