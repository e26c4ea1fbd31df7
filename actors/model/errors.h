/* What a provider's error means. */
#pragma once
#include "base/json.h"

enum verdict {
    VERDICT_GOOD,
    VERDICT_RETRY,    /* this request may do better next time */
    VERDICT_DOUBTFUL, /* the same, but only a few times */
    VERDICT_OVERLOAD, /* a fault that comes at random, unless the endpoint is down */
    VERDICT_PAUSE,    /* a rate limit, which holds for every job */
    VERDICT_QUOTA,    /* waiting will not help, but a person can */
    VERDICT_TOO_LONG,
    VERDICT_REFUSED, /* another request may pass, this one will not */
    VERDICT_BLOCKED, /* by the provider's policy on content */
    VERDICT_FATAL,
};

/* `status` is HTTP's; 200 means that the error came inside a stream. `body` may be NULL. */
enum verdict failure_judge(long status, const cJSON *body);
/* The provider's own words, or "". */
const char *failure_message(const cJSON *body);
const char *failure_remedy(long status, const cJSON *body);
