#include "actors/publish/webhook_outbox.h"

#include <math.h>
#include <poll.h>

#include "actors/forge/webhook_signature.h"
#include "actors/publish/webhook_slack.h"
#include "actors/runtime/http_blocking.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "config/secret_cache.h"
#include "store/webhooks.h"

#define TIMEOUT_S 10
#define LEASE_S 30
/* The delay doubles from a second up to an hour, so this many tries span about a day. */
#define MAX_TRIES 36
#define MAX_WAIT_S 3600
#define MAX_AWAITED_DELAY_S 2

METRIC(calls, .name = "reins_webhook_calls_total", .help = "Attempts to call an outgoing webhook.",
       .labels = {{.name = "webhook"},
                  {.name = "outcome", .values = METRIC_VALUES("delivered", "failed", "dropped")}});

void webhook_outbox_declare_metrics(const struct config *config)
{
    const cJSON *webhook;
    cJSON_ArrayForEach(webhook, json_get(config->root, "webhooks"))
        metric_declare(&calls, webhook->string);
}

static void release_outbox(void *body)
{
    struct webhook_outbox *outbox = body;
    cJSON_Delete(outbox->webhook);
    free(outbox->name);
    cJSON_Delete(outbox->config.root);
}

const struct topic webhook_outbox_topic = {"webhook's calls", release_outbox};

struct webhook_outbox *webhook_outbox_new(struct store *store, const struct config *config,
                                          const cJSON *webhook, bool awaits_retries)
{
    struct webhook_outbox *outbox = NEW(struct webhook_outbox);
    *outbox = (struct webhook_outbox){.store = store,
                                      .webhook = cJSON_Duplicate(webhook, true),
                                      .name = xstrdup(webhook->string),
                                      .config.root = cJSON_CreateObject(),
                                      .awaits_retries = awaits_retries};
    json_set(outbox->config.root, "server",
             cJSON_Duplicate(json_get(config->root, "server"), true));
    return outbox;
}

static int send_call(struct http_exchange *exchange, struct error *err)
{
    if (http_exchange_run(exchange, err) < 0)
        return -1;
    return exchange->status / 100 == 2
               ? 0
               : error_set(err, ERR_UNAVAILABLE, NULL, "status %ld", exchange->status);
}

/* The URL is the only credential, so no error has it. */
static int post_to_slack(const struct webhook_outbox *outbox, const struct outbox_call *call,
                         struct http_exchange *exchange, struct error *err)
{
    char *url = webhook_slack_url(outbox->webhook, exchange->cancelled, err);
    if (!url)
        return -1;
    char *message = webhook_slack_message(call->body, &outbox->config);
    exchange->url = url;
    exchange->body = message;
    int result = send_call(exchange, err);
    exchange->url = NULL;
    exchange->body = NULL;
    free(message);
    free(url);
    return result;
}

static int post(const struct webhook_outbox *outbox, const struct outbox_call *call,
                struct http_exchange *exchange, struct error *err)
{
    if (json_get(outbox->webhook, "slack"))
        return post_to_slack(outbox, call, exchange, err);
    char *secret = secrets_read(json_get(outbox->webhook, "secret"), exchange->cancelled, err);
    if (!secret)
        return -1;
    char *signature = webhook_signature_make(secret, call->body, strlen(call->body));
    list_take(&exchange->headers, xformat("X-Hub-Signature-256: %s", signature));
    list_take(&exchange->headers, xformat("X-Reins-Delivery: %s", call->id));
    free(signature);
    free(secret);
    return send_call(exchange, err);
}

/* If the call fails and will be retried, *wait_s is set to the delay. */
static int deliver(const struct webhook_outbox *outbox, const struct outbox_call *call,
                   double *wait_s, const atomic_bool *cancelled, struct error *err)
{
    struct error failure;
    struct http_exchange exchange = {"POST", json_string(outbox->webhook, "url", ""), call->body,
                                     .timeout_s = TIMEOUT_S, .cancelled = cancelled};
    bool is_delivered = post(outbox, call, &exchange, &failure) == 0;
    http_exchange_release(&exchange);
    const char *failed = call->tries >= MAX_TRIES ? "dropped" : "failed";
    metric_count(&calls, outbox->name, is_delivered ? "delivered" : failed);
    if (is_delivered)
        log_debug("delivered call %s of the webhook %s", call->id, outbox->name);
    else if (call->tries >= MAX_TRIES)
        log_failure(LOG_ERROR, &failure, "giving up on call %s of the webhook %s", call->id,
                    outbox->name);
    else
        log_failure(LOG_WARN, &failure, "call %s of the webhook %s failed, and will be retried",
                    call->id, outbox->name);
    if (is_delivered || call->tries >= MAX_TRIES)
        return outbox_finish(outbox->store, outbox->name, call,
                             is_delivered ? "delivered" : failure.cause, err);
    *wait_s = fmin(fmax(exp2((double)call->tries - 1), exchange.retry_after), MAX_WAIT_S);
    return outbox_postpone(outbox->store, call, *wait_s, err);
}

int webhook_outbox_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    const struct webhook_outbox *outbox = body;
    while (!*cancelled) {
        struct outbox_call call = {0};
        double wait_s = 0;
        int taken = outbox_take(outbox->store, outbox->name, LEASE_S, &call, err);
        int result = taken > 0 ? deliver(outbox, &call, &wait_s, cancelled, err) : taken;
        outbox_call_release(&call);
        if (result < 0 || !taken || wait_s > (outbox->awaits_retries ? MAX_AWAITED_DELAY_S : 0))
            return result;
        for (double until = clock_wall() + wait_s; clock_wall() < until && !*cancelled;)
            poll(NULL, 0, 20);
    }
    return 0;
}
