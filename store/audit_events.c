/* What the audit keeps of a job's events. It outlives the job, so of a person's text it keeps only
 * the size and the hash. */
#include "base/text.h"
#include "store/audit.h"

#define MAX_SHOWN 1000

static void set_short(cJSON *data, const char *key, const char *text)
{
    struct buf shown = {0};
    if (!text)
        return;
    text_cap(&shown, text, strlen(text), MAX_SHOWN);
    json_set_string(data, key, buf_text(&shown));
    buf_release(&shown);
}

static void set_short_list(cJSON *data, const char *key, const cJSON *texts)
{
    struct list shown = {0};
    json_strings(texts, &shown);
    for (size_t i = 0; i < shown.count; i++) {
        struct buf text = {0};
        text_cap(&text, shown.items[i], strlen(shown.items[i]), MAX_SHOWN);
        string_set(&shown.items[i], buf_text(&text));
        buf_release(&text);
    }
    json_set_strings(data, key, &shown);
    list_release(&shown);
}

/* `names` has spaces between them. */
static cJSON *pick(const cJSON *from, const char *names)
{
    cJSON *data = cJSON_CreateObject();
    struct list keys = {0};
    list_split(&keys, names, ' ');
    for (size_t i = 0; i < keys.count; i++) {
        const cJSON *value = json_get(from, keys.items[i]);
        if (cJSON_IsString(value))
            set_short(data, keys.items[i], value->valuestring);
        else if (cJSON_IsNumber(value) || cJSON_IsBool(value))
            json_set(data, keys.items[i], cJSON_Duplicate(value, false));
        else if (cJSON_IsArray(value))
            set_short_list(data, keys.items[i], value);
    }
    list_release(&keys);
    return data;
}

cJSON *audit_with_digest(cJSON *data, const char *text)
{
    struct hash hash = hash_of(text, strlen(text));
    json_set_number(data, "bytes", (double)strlen(text));
    json_set_string(data, "sha256", hash_hex(&hash).text);
    return data;
}

static cJSON *describe_call(const cJSON *call)
{
    const char *text = json_string(call, "arguments", "");
    const cJSON *as_run = json_get(call, "normalized") ? json_get(call, "normalized") : call;
    cJSON *arguments = json_parse_text(json_string(as_run, "arguments", ""));
    cJSON *data = pick(arguments, "command workdir path file_path");
    set_short(data, "tool", json_string(as_run, "name", ""));
    set_short(data, "call", json_string(call, "id", ""));
    cJSON_Delete(arguments);
    return audit_with_digest(data, text);
}

static void derive_calls(struct store *store, struct connection *writing, const char *job,
                         const char *text)
{
    cJSON *reply = json_parse_text(text);
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (streq(json_string(part, "type", ""), "call"))
            audit_write(store, writing, job, AUDIT_MODEL, "call", describe_call(part));
    cJSON_Delete(reply);
}

static const struct derivation {
    enum event_type type;
    const char *kept;
    const char *who, *who_key; /* a fixed one, or the member that names a user */
    const char *digested;
} derivations[] = {
    {EVENT_START, "agent model project repo ref attempt", .who_key = "owner", .digested = "task"},
    {EVENT_FORK, "from turn", .who_key = "owner"},
    {EVENT_DECISION, "call tool then rule reason", .who = AUDIT_POLICY},
    {EVENT_ANSWER, "call approved reason", .who_key = "by"},
    {EVENT_CHECK, "commands passed", .who = AUDIT_REINS},
    {EVENT_TRIED, "kept status commands", .who = AUDIT_REINS},
    {EVENT_PUBLISH, "url repo branch base commit workflows", .who_key = "by"},
    {EVENT_END, "status", .who = AUDIT_REINS},
};

void audit_derive(struct store *store, struct connection *writing, const char *job,
                  const struct event *event)
{
    if (event->type == EVENT_REPLY)
        derive_calls(store, writing, job, event->data);
    for (const struct derivation *d = derivations; d < derivations + COUNT(derivations); d++) {
        if (event->type != d->type)
            continue;
        cJSON *from = json_parse_text(event->data), *data = pick(from, d->kept);
        if (d->digested)
            audit_with_digest(data, json_string(from, d->digested, ""));
        audit_write(store, writing, job, d->who ? d->who : json_string(from, d->who_key, NULL),
                    event_type_name(d->type), data);
        cJSON_Delete(from);
    }
}
