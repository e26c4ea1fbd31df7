/* A webhook that starts a job. The job goes the way of any other, as the hook's user. */
#include "actors/publish/webhook_payload.h"
#include "actors/publish/webhook_signature.h"
#include "actors/service/handlers.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "store/webhooks.h"

#define MAX_DELIVERY_ID 200

struct delivery {
    struct api_call *call;
    const cJSON *hook;
    const char *id; /* or NULL */
    struct hash_text digest;
};

/* An unknown hook is answered as a wrong signature is. */
static int authenticate(const struct delivery *d, struct error *err)
{
    struct api_call *call = d->call;
    const char *given = map_get(&call->headers, "x-hub-signature-256");
    char *secret = NULL;
    if (d->hook && given &&
        !(secret = secrets_read(json_get(d->hook, "secret"), call->cancelled, err)))
        return error_set(err, ERR_UNAVAILABLE, "The operator must mend its source.",
                         "the hook's secret cannot be read");
    bool holds =
        secret && webhook_signature_is_valid(given, secret, buf_text(&call->body), call->body.size);
    free(secret);
    if (holds)
        return 0;
    call->status = 401;
    return error_set(err, ERR_DENIED, "Check the hook's name and its secret.",
                     "X-Hub-Signature-256 is missing or wrong");
}

static const char *header(const struct delivery *d, const char *name)
{
    return map_get(&d->call->headers, name);
}

static bool is_other_event(const struct delivery *d)
{
    const char *wanted = json_string(d->hook, "event", NULL);
    return wanted && !streq(wanted, header(d, "x-github-event"));
}

/* Why the delivery is not meant for this hook, or NULL. */
static char *reason_to_ignore(const struct delivery *d)
{
    const cJSON *payload = d->call->json, *condition;
    if (streq(header(d, "x-github-event"), "ping") || json_get(payload, "zen"))
        return xstrdup("a ping");
    if (is_other_event(d))
        return xstrdup("another event");
    cJSON_ArrayForEach(condition, json_get(d->hook, "when"))
        if (!webhook_payload_matches(payload, condition))
            return xformat("\"when\" does not match %s", condition->string);
    cJSON_ArrayForEach(condition, json_get(d->hook, "unless"))
        if (webhook_payload_matches(payload, condition))
            return xformat("\"unless\" matches %s", condition->string);
    if (!json_bool(d->hook, "forks", false) && webhook_payload_is_from_fork(payload))
        return xstrdup("it comes from a fork");
    return NULL;
}

static int answer(struct api_call *call, const char *job, const char *ignored)
{
    call->reply = cJSON_CreateObject();
    json_set_string(call->reply, "job", job);
    json_set_string(call->reply, "ignored", ignored);
    return 0;
}

static int fill(const cJSON *payload, const cJSON *from, const char *key, cJSON *to,
                struct error *err)
{
    const char *template = json_string(from, key, NULL);
    char *text = template ? webhook_payload_fill(payload, template, err) : NULL;
    if (text)
        json_set_string(to, key, text);
    free(text);
    return template && !text ? -1 : 0;
}

static int fill_request(const struct delivery *d, cJSON *request, struct error *err)
{
    static const char *const templates[] = {"project", "task", "ref"};
    const cJSON *payload = d->call->json, *publish = json_get(d->hook, "publish"), *setting;
    for (size_t i = 0; i < COUNT(templates); i++)
        if (fill(payload, d->hook, templates[i], request, err) < 0)
            return -1;
    cJSON *filled = json_set(request, "publish", cJSON_Duplicate(publish, true));
    cJSON_ArrayForEach(setting, publish)
        if (fill(payload, publish, setting->string, filled, err) < 0)
            return -1;
    json_set_string(request, "agent", json_string(d->hook, "agent", NULL));
    json_set_string(request, "share", json_string(d->hook, "share", NULL));
    return 0;
}

/* The job's id comes from the body, so two deliveries at once, or a crash before the note, still
 * make one job. A refused delivery is not noted, and can be sent again. */
static int submit(const struct delivery *d, struct api_call *inner, struct error *err)
{
    struct api_call *call = d->call;
    const char *user = json_string(d->hook, "user", "");
    int result = users_get(call->store, user, &inner->caller, err);
    char *key = xformat("@%s/%s-%.16s", result == 0 ? inner->caller.account : user, d->hook->string,
                        d->digest.text);
    json_set_string(inner->json, "id", job_id_of(key));
    if (result < 0 && err->kind == ERR_NOT_FOUND)
        error_fill(err, ERR_DENIED, "Make it with `reins user add`.",
                   "the hook's user \"%s\" does not exist", user);
    if (result == 0 && (result = route_submit(inner, err)) == 0)
        result = delivery_note(call->store, d->hook->string, d->id, d->digest.text, user, key, err);
    call->status = inner->status;
    call->wakes_jobs = inner->wakes_jobs;
    if (result == 0)
        answer(call, job_id_of(key), inner->status == 201 ? NULL : "a repeated delivery");
    free(key);
    return result;
}

static int start_job(const struct delivery *d, struct error *err)
{
    struct api_call *call = d->call;
    struct api_call inner = {
        .store = call->store, .config = call->config, .json = cJSON_CreateObject()};
    int result = fill_request(d, inner.json, err);
    if (result == 0)
        result = config_entry(call->config, "projects", json_string(inner.json, "project", NULL))
                     ? submit(d, &inner, err)
                     : answer(call, NULL, "no such project is configured");
    caller_release(&inner.caller);
    cJSON_Delete(inner.json);
    cJSON_Delete(inner.reply);
    return result;
}

static int read_delivery(struct delivery *d, struct error *err)
{
    struct api_call *call = d->call;
    struct hash hash = hash_of(buf_text(&call->body), call->body.size);
    d->digest = hash_hex(&hash);
    d->id = header(d, "x-github-delivery");
    if (d->id && (!*d->id || strlen(d->id) > MAX_DELIVERY_ID || !utf8_valid(d->id, strlen(d->id))))
        return error_set(err, ERR_USAGE, NULL, "X-GitHub-Delivery must be 1 to %d bytes of text",
                         MAX_DELIVERY_ID);
    call->json = json_parse(buf_text(&call->body), call->body.size);
    return cJSON_IsObject(call->json)
               ? 0
               : error_set(err, ERR_USAGE, "Set the webhook's content type to application/json.",
                           "the body is not a JSON object");
}

int route_hook(struct api_call *call, struct error *err)
{
    struct delivery d = {.call = call,
                         .hook = config_entry(call->config, "hooks", call->parameter)};
    char *earlier = NULL;
    if (authenticate(&d, err) < 0 || read_delivery(&d, err) < 0)
        return -1;
    char *reason = reason_to_ignore(&d);
    int result =
        reason ? answer(call, NULL, reason)
               : delivery_find(call->store, d.hook->string, d.id, d.digest.text, &earlier, err);
    if (!reason && result == 0)
        result = earlier ? answer(call, earlier, "a repeated delivery") : start_job(&d, err);
    free(earlier);
    free(reason);
    return result;
}
