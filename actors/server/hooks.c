/* An incoming webhook that starts a job. The job is submitted like any other, as the hook's user.
 */
#include "actors/publish/webhook_payload.h"
#include "actors/server/api.h"
#include "actors/service/issues/issues.h"
#include "base/log.h"
#include "base/text.h"
#include "config/issue_hooks.h"
#include "config/secret_cache.h"
#include "store/webhooks.h"

#define MAX_DELIVERY_ID 200
#define REPEATED "a repeated delivery"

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
    if (delivery->hook && header(delivery, kind->signature_header)) {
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
                     "X-Hub-Signature-256 is missing or wrong");
}

static int read_delivery(struct hook_delivery *delivery, struct error *err)
{
    const struct buf *body = &delivery->call->service.data;
    const char *id = header(delivery, "x-github-delivery");
    struct hash hash = hash_of(buf_text(body), body->size);
    if (id && (!*id || strlen(id) > MAX_DELIVERY_ID || !utf8_valid(id, strlen(id))))
        return error_set(err, ERR_USAGE, NULL, "X-GitHub-Delivery must be 1 to %d bytes of text",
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
    const char *event = header(delivery, "x-github-event");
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

/* The job's id comes from the body, so two deliveries at once, or a crash before the delivery is
 * recorded, still make one job. A refused delivery is not recorded, so it can be sent again. */
static int submit(const struct hook_delivery *delivery, struct service_call *submission,
                  struct error *err)
{
    const char *user = json_string(delivery->hook, "user", ""), *name = delivery->hook->string;
    if (users_get(submission->store, user, &submission->caller, err) < 0) {
        if (err->kind == ERR_NOT_FOUND)
            error_fill(err, ERR_DENIED, "Make it with `reins user add`.",
                       "the hook's user \"%s\" does not exist", user);
        return -1;
    }
    char *id = xformat("%s-%.16s", name, delivery->digest.text);
    char *key = job_key_for_user(submission->caller.account, id);
    free(id);
    json_set_string(submission->params, "id", job_id_of(key));
    int result = service_run(submission, err);
    delivery->call->service.created = submission->created;
    delivery->call->service.wakes_jobs = submission->wakes_jobs;
    if (result == 0)
        result = delivery_record(submission->store, name, delivery->id, delivery->digest.text, user,
                                 key, err);
    if (result == 0)
        reply(delivery, job_id_of(key), submission->created ? NULL : REPEATED);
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

int api_serve_hook(struct api_call *call, struct error *err)
{
    struct hook_delivery delivery = {
        .call = call, .hook = config_entry(call->service.config, "hooks", call->path_parameter)};
    bool is_taken = take(&delivery, err) == 0;
    if (!is_taken)
        log_failure(LOG_WARN, err, "refused a delivery to the hook %.100s", call->path_parameter);
    cJSON_Delete(delivery.payload);
    return is_taken ? 0 : -1;
}
