/* Shows a person a call that waits for their approval, and asks for it at the terminal. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"

/* Adds the call in full, with nothing in it that a terminal would hide or act on. */
void approval_show(struct buf *out, const cJSON *approval);
/* Whether stdin and stderr are a terminal that this process may read. */
bool approval_prompt_is_possible(void);

struct approval_prompt {
    const cJSON *approval;
    /* Polled several times a second, to end the prompt if somebody else answers. */
    bool (*is_answered)(const struct approval_prompt *prompt);
    void *context;
    /* The results. */
    enum { PROMPT_UNANSWERED, PROMPT_ANSWERED_ELSEWHERE, PROMPT_APPROVED, PROMPT_DENIED } outcome;
    char *reason; /* for a denial, or NULL; the caller frees it */
};

/* Blocks until there is an outcome. `cancelled` may be NULL. */
void approval_prompt_ask(void *prompt, const atomic_bool *cancelled);
