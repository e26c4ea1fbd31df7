/* Derives audit entries from a job's events. The audit log outlives the job, so it keeps only the
 * size and the hash of what a person wrote. */
#include "base/text.h"
#include "store/audit.h"

#define MAX_FIELD_BYTES 1000

static void set_truncated(cJSON *data, const char *key, const char *text)
{
    struct buf shown = {0};
    if (!text)
        return;
    text_cap(&shown, text, strlen(text), MAX_FIELD_BYTES);
    json_set_string(data, key, buf_text(&shown));
    buf_release(&shown);
}

static void set_truncated_list(cJSON *data, const char *key, const cJSON *texts)
{
    struct list shown = {0};
    json_strings(texts, &shown);
    for (size_t i = 0; i < shown.count; i++) {
        struct buf text = {0};
        text_cap(&text, shown.items[i], strlen(shown.items[i]), MAX_FIELD_BYTES);
        string_set(&shown.items[i], buf_text(&text));
        buf_release(&text);
    }
    json_set_strings(data, key, &shown);
    list_release(&shown);
}

/* Returns a new object with shortened copies of the members in the space-separated list `names`. */
static cJSON *pick(const cJSON *from, const char *names)
{
    cJSON *data = cJSON_CreateObject();
    struct list keys = {0};
    list_split(&keys, names, ' ');
    for (size_t i = 0; i < keys.count; i++) {
        const cJSON *value = json_get(from, keys.items[i]);
        if (cJSON_IsString(value))
            set_truncated(data, keys.items[i], value->valuestring);
        else if (cJSON_IsNumber(value) || cJSON_IsBool(value))
            json_set(data, keys.items[i], cJSON_Duplicate(value, false));
        else if (cJSON_IsArray(value))
            set_truncated_list(data, keys.items[i], value);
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
    set_truncated(data, "tool", json_string(as_run, "name", ""));
    set_truncated(data, "call", json_string(call, "id", ""));
    cJSON_Delete(arguments);
    return audit_with_digest(data, text);
}

static void audit_calls(struct store *store, struct connection *writing, const char *job,
                        const char *text)
{
    cJSON *reply = json_parse_text(text);
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (streq(json_string(part, "type", ""), "call"))
            audit_write(store, writing, job, AUDIT_MODEL, "call", describe_call(part));
    cJSON_Delete(reply);
}

static void add_pull_requests(cJSON *data, const cJSON *pulls)
{
    const cJSON *pull;
    cJSON *picked = json_set(data, "pull_requests", cJSON_CreateArray());
    cJSON_ArrayForEach(pull, pulls)
        cJSON_AddItemToArray(picked, pick(pull, "url repo branch base commit error"));
}

static const struct event_rule {
    enum event_type type;
    const char *copied_keys;
    const char *who, *who_key; /* a fixed name, or else the member that names the user */
    const char *hashed_key;
} event_rules[] = {
    {EVENT_START, "agent model project repo ref attempt", .who_key = "owner", .hashed_key = "task"},
    {EVENT_FORK, "from turn", .who_key = "owner"},
    {EVENT_REWIND, "before", .who_key = "by"},
    {EVENT_DECISION, "call tool then kind rule reason", .who = AUDIT_POLICY},
    {EVENT_ANSWER, "call kind approved reason", .who_key = "by"},
    {EVENT_CHECK, "commands passed", .who = AUDIT_REINS},
    {EVENT_VERDICT, "result iteration", .who = AUDIT_REINS},
    {EVENT_TRIED, "kept status commands", .who = AUDIT_REINS},
    {EVENT_PUBLISH, "url repo branch base commit workflows error", .who_key = "by"},
    {EVENT_END, "status", .who = AUDIT_REINS},
};

void audit_event(struct store *store, struct connection *writing, const char *job,
                 const struct event *event)
{
    if (event->type == EVENT_REPLY)
        audit_calls(store, writing, job, event->data);
    for (const struct event_rule *rule = event_rules; rule < event_rules + COUNT(event_rules);
         rule++) {
        if (event->type != rule->type)
            continue;
        cJSON *from = json_parse_text(event->data), *data = pick(from, rule->copied_keys);
        if (json_get(from, "requested_by"))
            json_set(data, "requested_by",
                     pick(json_get(from, "requested_by"), "login name email"));
        if (cJSON_GetArraySize(json_get(from, "pull_requests")) > 1)
            add_pull_requests(data, json_get(from, "pull_requests"));
        if (rule->hashed_key)
            audit_with_digest(data, json_string(from, rule->hashed_key, ""));
        audit_write(store, writing, job,
                    rule->who ? rule->who : json_string(from, rule->who_key, NULL),
                    event_type_name(rule->type), data);
        cJSON_Delete(from);
    }
}
