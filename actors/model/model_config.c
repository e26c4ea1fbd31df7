#include "actors/model/model_config.h"

#include "actors/model/auth.h"
#include "actors/model/platform.h"

#define DEFAULT_STALL_S 300

enum model_api model_api_parse(const char *name)
{
    if (streq(name, "anthropic"))
        return MODEL_API_ANTHROPIC;
    if (streq(name, "responses"))
        return MODEL_API_RESPONSES;
    return streq(name, "replay") ? MODEL_API_REPLAY : MODEL_API_CHAT;
}

struct model_config model_config_parse(const cJSON *entry)
{
    struct model_config model = {
        .entry = entry,
        .name = entry->string,
        .id = json_string(entry, "model", ""),
        .api = model_api_parse(json_string(entry, "api", "")),
        .platform = platform_find(json_string(entry, "platform", "")),
        .url = json_string(entry, "url", NULL),
        .ca_file = json_string(entry, "ca", NULL),
        .api_version = json_string(entry, "api_version", NULL),
        .region = json_string(entry, "region", ""),
        .project = json_string(entry, "project", ""),
        .resource = json_string(entry, "resource", ""),
        .headers = json_get(entry, "headers"),
        .script_file = json_string(entry, "file", ""),
        .max_output = json_count(entry, "max_output", 0),
        .max_output_field = json_string(entry, "max_output_field", "max_completion_tokens"),
        .has_thinking = json_get(entry, "thinking") != NULL,
        .effort = json_string(entry, "thinking", NULL),
        .thinking_budget = json_count(entry, "thinking", 0),
        .accepts_images = json_bool(entry, "images", true),
        .echo_reasoning = json_bool(entry, "echo_reasoning", true),
        .stream_options = json_bool(entry, "stream_options", true),
        .caches_for_an_hour = streq(json_string(entry, "cache_ttl", "1h"), "1h"),
        .has_cache_write_price = json_get(json_get(entry, "price"), "cache_write") != NULL,
        .extra_body = json_get(entry, "body"),
        .stall_s = json_number(entry, "stall_s", DEFAULT_STALL_S),
        .retry_s = json_number(entry, "retry_s", -1),
    };
    model.family = model_family(model.id);
    model.context = json_count(entry, "context", model.family->context);
    model.auth = auth_find(entry, model.platform);
    if (model.auth)
        model.secret_source = json_get(entry, model.auth->setting);
    return model;
}

void model_config_betas(const struct model_config *model, struct list *betas)
{
    /* Header names are case-insensitive. cJSON_GetObjectItem is too, and json_get is not. */
    const char *rest = cJSON_GetStringValue(cJSON_GetObjectItem(model->headers, "anthropic-beta"));
    if (!rest)
        return;
    for (rest += strspn(rest, ", \t"); *rest; rest += strspn(rest, ", \t")) {
        char *name = xmemdup(rest, strcspn(rest, ", \t"));
        list_add_once(betas, name);
        rest += strlen(name);
        free(name);
    }
}
