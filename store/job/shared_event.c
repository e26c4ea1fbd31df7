#include "store/job/shared_event.h"

#include "store/memory/view.h"

bool job_belongs_to(const char *key, const char *account)
{
    char *own = job_account_of(key);
    bool belongs = own ? streq(own, account) : !account;
    free(own);
    return belongs;
}

/* A "rewind" event has results within the entries that it brings back. */
static void hide_recalled(cJSON *value)
{
    cJSON *member;
    if (cJSON_IsObject(value) && json_get(value, "recalled"))
        json_set_string(value, "text", "[What recall found is shown only to the job's owner.]");
    cJSON_ArrayForEach(member, value)
        hide_recalled(member);
}

char *shared_event_data(const struct event *event)
{
    bool is_prompt = event->type == EVENT_PROMPT;
    bool has_results = event->type == EVENT_RESULT || event->type == EVENT_REWIND;
    if (!is_prompt && !(has_results && strstr(event->data, "\"recalled\"")))
        return NULL;
    cJSON *data = json_parse_text(event->data);
    if (is_prompt) {
        char *system = prompt_without_memory_names(json_string(data, "system", ""));
        json_set_string(data, "system", system);
        free(system);
    } else {
        hide_recalled(data);
    }
    char *text = json_text(data);
    cJSON_Delete(data);
    return text;
}

char *prompt_without_memory_names(const char *system)
{
    struct buf out = {0};
    for (size_t size; *system; system += size) {
        size = strcspn(system, "\n");
        size += system[size] == '\n';
        if (!starts_with(system, "- " MEMORIES "/") && !starts_with(system, "- " MNT_MEMORY "/"))
            buf_add(&out, system, size);
    }
    return buf_detach(&out);
}
