/* An incoming webhook that starts a job. The job is submitted like any other, as the hook's user.
 */
#include "actors/publish/webhook_payload.h"
#include "actors/server/api.h"
#include "actors/service/issues/issues.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "config/issue_hooks.h"
#include "config/secret_cache.h"
#include "store/hook_tests.h"
#include "store/job/summary.h"
#include "store/webhooks.h"

#define MAX_DELIVERY_ID 200
#define REPEATED "a repeated delivery"
/* The label for deliveries to any name that the config lacks. No hook can be called this. */
#define UNKNOWN_HOOK "(unknown)"

METRIC(deliveries, .name = "reins_hook_deliveries_total",
       .help = "Deliveries to incoming webhooks.",
       .labels = {
           {.name = "hook"},
           {.name = "outcome", .values = METRIC_VALUES("accepted", "bad_signature", "failed")}});

struct hook_delivery {
    struct api_call *call;
    const cJSON *hook; /* its entry in the config, or NULL if there is none */
    const char *id;    /* the sender's, or NULL */
    struct hash_text digest;
    cJSON *payload;
};

static const char *header(const struct hook_delivery *delivery, const char *name)
{
    return map_get(&delivery->call->headers, name);
}

/* An unknown hook gets the same answer as a wrong signature, so that names cannot be probed. */
static int authenticate(const struct hook_delivery *delivery, struct error *err)
{
    const struct service_call *service = &delivery->call->service;
    const struct map *headers = &delivery->call->headers;
    const struct forge_kind *kind = forge_kind_of_delivery(headers);
    /* GitLab sends Standard Webhooks' header instead of its own if it has a signing token. */
    if (delivery->hook &&
        (header(delivery, kind->signature_header) || header(delivery, "webhook-signature"))) {
        char *secret = secrets_read(json_get(delivery->hook, "secret"), service->cancelled, err);
        if (!secret) {
            log_failure(LOG_WARN, err, "cannot read the secret of the hook %s",
                        delivery->hook->string);
            return error_set(err, ERR_UNAVAILABLE, "The operator must fix its source.",
                             "the hook's secret cannot be read");
        }
        bool is_signed = kind->is_signed(headers, &service->data, secret);
        free(secret);
        if (is_signed)
            return 0;
    }
    if (!delivery->hook)
        log_warn("the config has no hook named \"%.100s\"", delivery->call->path_parameter);
    delivery->call->status = 401;
    return error_set(err, ERR_DENIED, "Check the hook's name and its secret.",
                     "%s's signature is missing or wrong", kind->title);
}

static int read_delivery(struct hook_delivery *delivery, struct error *err)
{
    const struct buf *body = &delivery->call->service.data;
    const char *id =
        header(delivery, forge_kind_of_delivery(&delivery->call->headers)->delivery_header);
    struct hash hash = hash_of(buf_text(body), body->size);
    if (id && (!*id || strlen(id) > MAX_DELIVERY_ID || !utf8_valid(id, strlen(id))))
        return error_set(err, ERR_USAGE, NULL, "the delivery's id must be 1 to %d bytes of text",
                         MAX_DELIVERY_ID);
    delivery->id = id;
    delivery->digest = hash_hex(&hash);
    delivery->payload = json_parse(buf_text(body), body->size);
    if (!cJSON_IsObject(delivery->payload))
        return error_set(err, ERR_USAGE, "Set the webhook's content type to application/json.",
                         "the body is not a JSON object");
    return 0;
}

/* Returns why the delivery is not meant for this hook, or NULL. */
static char *reason_to_ignore(const struct hook_delivery *delivery)
{
    const cJSON *payload = delivery->payload, *hook = delivery->hook, *condition;
    const char *event =
        header(delivery, forge_kind_of_delivery(&delivery->call->headers)->event_header);
    if (streq(event, "ping") || json_get(payload, "zen"))
        return xstrdup("a ping");
    if (!streq(json_string(hook, "event", event), event))
        return xstrdup("another event");
    cJSON_ArrayForEach(condition, json_get(hook, "when"))
        if (!webhook_payload_matches(payload, condition))
            return xformat("\"when\" does not match %s", condition->string);
    cJSON_ArrayForEach(condition, json_get(hook, "unless"))
        if (webhook_payload_matches(payload, condition))
            return xformat("\"unless\" matches %s", condition->string);
    if (!json_bool(hook, "forks", false) && webhook_payload_is_from_fork(payload))
        return xstrdup("it comes from a fork");
    return NULL;
}

static void reply(const struct hook_delivery *delivery, const char *job, const char *ignored)
{
    cJSON *answer = cJSON_CreateObject();
    json_set_string(answer, "job", job);
    json_set_string(answer, "ignored", ignored);
    delivery->call->service.reply = answer;
    if (ignored)
        log_debug("the hook %s ignored a delivery: %s", delivery->hook->string, ignored);
}

/* Copies a member of `from` to `to`, with its placeholders filled from the payload. */
static int fill(const cJSON *payload, const cJSON *from, const char *key, cJSON *to,
                struct error *err)
{
    const char *template = json_string(from, key, NULL);
    if (!template)
        return 0;
    char *text = webhook_payload_fill(payload, template, err);
    if (!text)
        return -1;
    json_set_string(to, key, text);
    free(text);
    return 0;
}

/* `publish` is a copy of the hook's own, or NULL. */
static int fill_request(const struct hook_delivery *delivery, cJSON *params, cJSON *publish,
                        struct error *err)
{
    static const char *const templates[] = {"project", "task", "ref"};
    const cJSON *settings = json_get(delivery->hook, "publish"), *setting;
    for (size_t i = 0; i < COUNT(templates); i++)
        if (fill(delivery->payload, delivery->hook, templates[i], params, err) < 0)
            return -1;
    cJSON_ArrayForEach(setting, settings)
        if (fill(delivery->payload, settings, setting->string, publish, err) < 0)
            return -1;
    json_set_string(params, "agent", json_string(delivery->hook, "agent", NULL));
    json_set_string(params, "share", json_string(delivery->hook, "share", NULL));
    return 0;
}

/* Deliveries that join have the same id, and any other has its body's. */
static char *make_job_id(const struct hook_delivery *delivery,
                         const struct service_call *submission, struct error *err)
{
    const char *name = delivery->hook->string;
    if (!json_get(delivery->hook, "join"))
        return xformat("%s-%.16s", name, delivery->digest.text);
    cJSON *shared = cJSON_CreateObject();
    json_set_string(shared, "project", json_string(submission->params, "project", NULL));
    json_set_string(shared, "ref", json_string(submission->params, "ref", NULL));
    json_set(shared, "publish", cJSON_Duplicate(submission->publish, true));
    int result = fill(delivery->payload, delivery->hook, "join", shared, err);
    char *text = json_text(shared);
    struct hash hash = hash_of(text, strlen(text));
    free(text);
    cJSON_Delete(shared);
    return result < 0 ? NULL : xformat("%s-%.16s", name, hash_hex(&hash).text);
}

/* For a submission whose job is already there with another task. Sets *ignored if this task is not
 * sent to it. */
static int join(const struct hook_delivery *delivery, struct service_call *submission,
                const char *key, const char **ignored, struct error *err)
{
    cJSON *job = NULL;
    if (store_summary(submission->store, key, &job, err) < 0 || !job)
        return -1;
    bool is_cancelled = job_status_get(job) == JOB_CANCELLED;
    cJSON_Delete(job);
    if (is_cancelled) {
        *ignored = "the job that it would join was cancelled";
        return 0;
    }
    int sent = delivery_join(submission->store, delivery->hook->string, submission->caller.user,
                             key, json_string(submission->params, "task", ""), err);
    *ignored = sent ? NULL : REPEATED;
    submission->wakes_jobs = sent > 0;
    return MIN(sent, 0);
}

/* The job's id comes from the payload, so two deliveries at once, or a crash before the delivery is
 * recorded, still make one job. A refused delivery is not recorded, so it can be sent again. */
static int submit(const struct hook_delivery *delivery, struct service_call *submission,
                  struct error *err)
{
    const char *user = json_string(delivery->hook, "user", ""), *name = delivery->hook->string;
    if (users_get_configured(submission->store, "the hook's", user, &submission->caller, err) < 0)
        return -1;
    char *id = make_job_id(delivery, submission, err);
    if (!id)
        return -1;
    char *key = job_key_for_user(submission->caller.account, id);
    free(id);
    json_set_string(submission->params, "id", job_id_of(key));
    int result = service_run(submission, err);
    const char *ignored = submission->created ? NULL : REPEATED;
    if (result < 0 && err->kind == ERR_CONFLICT && json_get(delivery->hook, "join"))
        result = join(delivery, submission, key, &ignored, err);
    delivery->call->service.created = submission->created;
    delivery->call->service.wakes_jobs = submission->wakes_jobs;
    if (result == 0)
        result = delivery_record(submission->store, name, delivery->id, delivery->digest.text, user,
                                 key, err);
    if (result == 0)
        reply(delivery, job_id_of(key), ignored);
    free(key);
    return result;
}

static int start_job(const struct hook_delivery *delivery, struct error *err)
{
    cJSON *publish = cJSON_Duplicate(json_get(delivery->hook, "publish"), true);
    struct service_call submission = {.operation = OP_SUBMIT,
                                      .store = delivery->call->service.store,
                                      .config = delivery->call->service.config,
                                      .params = cJSON_CreateObject(),
                                      .publish = publish};
    int result = fill_request(delivery, submission.params, publish, err);
    const char *project = json_string(submission.params, "project", NULL);
    if (result == 0 && config_entry(submission.config, "projects", project))
        result = submit(delivery, &submission, err);
    else if (result == 0)
        reply(delivery, NULL, "no such project is configured");
    service_call_release(&submission);
    cJSON_Delete(publish);
    return result;
}

static int deliver(const struct hook_delivery *delivery, struct error *err)
{
    char *reason = reason_to_ignore(delivery), *earlier_job = NULL;
    if (reason) {
        reply(delivery, NULL, reason);
        free(reason);
        return 0;
    }
    if (delivery_find(delivery->call->service.store, delivery->hook->string, delivery->id,
                      delivery->digest.text, &earlier_job, err) < 0)
        return -1;
    if (!earlier_job)
        return start_job(delivery, err);
    reply(delivery, earlier_job, REPEATED);
    free(earlier_job);
    return 0;
}

/* The delivery only says where to look, so it need not be checked for being a repeat. */
static int deliver_hint(const struct hook_delivery *delivery, struct error *err)
{
    const struct service_call *service = &delivery->call->service;
    const struct forge_kind *kind = forge_kind_of_delivery(&delivery->call->headers);
    struct forge_hint hint = {0};
    kind->read_hint(or_empty(header(delivery, kind->event_header)), delivery->payload, &hint);
    int taken = issues_take_hint(service->store, service->config, delivery->hook, kind, &hint, err);
    if (taken < 0)
        return -1;
    if (hint.subject == FORGE_OTHER)
        reply(delivery, NULL, "another event");
    else
        reply(delivery, NULL, taken ? NULL : "the hook follows no such repository or commit");
    return 0;
}

static int take(struct hook_delivery *delivery, struct error *err)
{
    if (authenticate(delivery, err) < 0 || read_delivery(delivery, err) < 0)
        return -1;
    return hook_follows_issues(delivery->hook) ? deliver_hint(delivery, err)
                                               : deliver(delivery, err);
}

/* Tells a `reins check` that waits for a test delivery whether the signature was right. */
static void record_for_check(const struct hook_delivery *delivery)
{
    const struct forge_kind *kind = forge_kind_of_delivery(&delivery->call->headers);
    struct forge_hint hint = {0};
    struct error err;
    bool is_refused = delivery->call->status == 401;
    if (delivery->payload)
        kind->read_hint(or_empty(header(delivery, kind->event_header)), delivery->payload, &hint);
    if (delivery->hook && (is_refused || hint.repo) &&
        hook_test_record(delivery->call->service.store, delivery->hook->string, hint.repo,
                         is_refused ? HOOK_TEST_REFUSED : HOOK_TEST_ACCEPTED, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot record a delivery for `reins check`");
}

void api_declare_hook_metrics(const struct config *config)
{
    const cJSON *hook;
    metric_declare(&deliveries, UNKNOWN_HOOK, "bad_signature");
    cJSON_ArrayForEach(hook, json_get(config->root, "hooks"))
        metric_declare(&deliveries, hook->string);
}

static void count_delivery(const struct hook_delivery *delivery, bool is_taken)
{
    const char *refusal = delivery->call->status == 401 ? "bad_signature" : "failed";
    metric_count(&deliveries, delivery->hook ? delivery->hook->string : UNKNOWN_HOOK,
                 is_taken ? "accepted" : refusal);
}

int api_serve_hook(struct api_call *call, struct error *err)
{
    struct hook_delivery delivery = {
        .call = call, .hook = config_entry(call->service.config, "hooks", call->path_parameter)};
    bool is_taken = take(&delivery, err) == 0;
    if (!is_taken)
        log_failure(LOG_WARN, err, "refused a delivery to the hook %.100s", call->path_parameter);
    count_delivery(&delivery, is_taken);
    record_for_check(&delivery);
    cJSON_Delete(delivery.payload);
    return is_taken ? 0 : -1;
}
