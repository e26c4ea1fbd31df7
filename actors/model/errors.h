/* Classifies a provider's error response, to decide whether and how to retry. */
#pragma once
#include "base/json.h"

enum verdict {
    VERDICT_GOOD,
    VERDICT_RETRY,    /* a retry may succeed */
    VERDICT_DOUBTFUL, /* a retry may succeed, but only a few are worth making */
    VERDICT_OVERLOAD, /* a random failure, unless the whole endpoint is down */
    VERDICT_PAUSE,    /* a rate limit, which applies to every job */
    VERDICT_QUOTA,    /* out of credit or quota, which only a person can fix */
    VERDICT_TOO_LONG, /* the conversation does not fit the context window */
    VERDICT_REFUSED,  /* something in this request is rejected; another may succeed */
    VERDICT_BLOCKED,  /* the provider's content policy blocked the request */
    VERDICT_FATAL,    /* no request will succeed until the config is fixed */
};

/* `status` is the HTTP status; 200 means that the error came inside a stream. `body` may be
 * NULL. */
enum verdict provider_error_classify(long status, const cJSON *body);
/* Returns the provider's own message, or "". */
const char *provider_error_message(const cJSON *body);
/* Returns advice for the user, or NULL. */
const char *provider_error_remedy(long status, const cJSON *body);
