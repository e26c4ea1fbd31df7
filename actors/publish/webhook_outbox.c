#include "actors/publish/webhook_outbox.h"

#include <math.h>
#include <poll.h>

#include "actors/publish/webhook_signature.h"
#include "actors/runtime/http_blocking.h"
#include "base/clock.h"
#include "config/secret_cache.h"
#include "store/webhooks.h"

#define TIMEOUT_S 10
#define LEASE_S 30
/* The waits double from a second up to an hour, so these tries span about a day. */
#define MAX_TRIES 36
#define MAX_WAIT_S 3600
#define MAX_LINGER_S 2

static void release_round(void *body)
{
    struct notify_round *round = body;
    cJSON_Delete(round->webhook);
    free(round->name);
}

const struct topic notify_topic = {"webhook's calls", release_round};

struct notify_round *notify_round_new(struct store *store, const cJSON *webhook, bool lingers)
{
    struct notify_round *round = NEW(struct notify_round);
    *round = (struct notify_round){store, cJSON_Duplicate(webhook, true), xstrdup(webhook->string),
                                   lingers};
    return round;
}

static int post(const struct notify_round *round, const struct outbox_call *call,
                struct http_exchange *x, struct error *err)
{
    char *secret = secrets_read(json_get(round->webhook, "secret"), x->cancelled, err);
    if (!secret)
        return -1;
    char *signature = signature_make(secret, call->body, strlen(call->body));
    list_take(&x->headers, xformat("X-Hub-Signature-256: %s", signature));
    list_take(&x->headers, xformat("X-Reins-Delivery: %s", call->id));
    free(signature);
    free(secret);
    if (http_exchange_run(x, err) < 0)
        return -1;
    return x->status / 100 == 2 ? 0
                                : error_set(err, ERR_UNAVAILABLE, NULL, "status %ld", x->status);
}

/* *wait_s becomes the time until the next try, if there is to be one. */
static int deliver(const struct notify_round *round, const struct outbox_call *call, double *wait_s,
                   const atomic_bool *cancelled, struct error *err)
{
    struct error trouble;
    struct http_exchange x = {"POST", json_string(round->webhook, "url", ""), call->body,
                              .timeout_s = TIMEOUT_S, .cancelled = cancelled};
    bool arrived = post(round, call, &x, &trouble) == 0;
    http_exchange_release(&x);
    if (arrived || call->tries >= MAX_TRIES)
        return outbox_finish(round->store, round->name, call, arrived ? "delivered" : trouble.cause,
                             err);
    *wait_s = fmin(fmax(exp2((double)call->tries - 1), x.retry_after), MAX_WAIT_S);
    return outbox_postpone(round->store, call, *wait_s, err);
}

int notify_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    const struct notify_round *round = body;
    while (!*cancelled) {
        struct outbox_call call = {0};
        double wait_s = 0;
        int taken = outbox_take(round->store, round->name, LEASE_S, &call, err);
        int result = taken > 0 ? deliver(round, &call, &wait_s, cancelled, err) : taken;
        outbox_call_release(&call);
        if (result < 0 || !taken || wait_s > (round->lingers ? MAX_LINGER_S : 0))
            return result;
        for (double until = clock_wall() + wait_s; clock_wall() < until && !*cancelled;)
            poll(NULL, 0, 20);
    }
    return 0;
}
