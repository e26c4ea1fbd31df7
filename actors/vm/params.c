#include "actors/vm/params.h"

#include "config/secret_cache.h"
#include "vm/drivers/local/toolchains.h"

struct vm_spec vm_params_spec(const cJSON *params, const char *state, const atomic_bool *cancelled)
{
    struct vm_spec spec = {.settings = json_get(params, "settings"),
                           .state = state,
                           .project = json_string(params, "project", NULL),
                           .start = json_string(params, "start", ""),
                           .hide = json_string(params, "hide", ""),
                           .withheld = json_get(params, "withheld"),
                           .list_secrets = secrets_list_forms,
                           .personal = json_bool(params, "personal", false),
                           .epoch = (uint32_t)json_count(params, "epoch", UINT32_MAX),
                           .cancelled = cancelled};
    json_strings(json_get(params, "dependencies"), &spec.dependencies);
    return spec;
}

cJSON *vm_params_repositories(const cJSON *params)
{
    const cJSON *repositories = json_get(params, "repositories");
    return cJSON_GetArraySize(repositories) ? cJSON_Duplicate(repositories, true)
                                            : json_parse_text("[{}]");
}

struct hash_text vm_params_fingerprint(const cJSON *params, const char *const *included,
                                       const char *const *excluded)
{
    struct buf text = {0};
    cJSON *all = cJSON_Duplicate(json_get(params, "settings"), true);
    for (; *excluded; excluded++)
        cJSON_DeleteItemFromObjectCaseSensitive(all, *excluded);
    for (; *included; included++)
        json_set(all, *included, cJSON_Duplicate(json_get(params, *included), true));
    json_print(&text, all);
    struct hash hash = hash_of(text.data, text.size);
    cJSON_Delete(all);
    buf_release(&text);
    return hash_hex(&hash);
}

void vm_params_list_visible(const cJSON *params, const char *state, struct list *visible)
{
    struct vm_spec spec = vm_params_spec(params, state, NULL);
    struct toolchains tools;
    if (spec.personal && driver_for(spec.settings) == &local_driver) {
        toolchains_find(&spec, &tools);
        list_extend(visible, &tools.shown);
        list_extend(visible, &spec.dependencies);
        toolchains_release(&tools);
    }
    list_release(&spec.dependencies);
}
