#include "store/job/settings.h"

bool settings_apply(struct job_spec *spec, const cJSON *change)
{
    const cJSON *tools = json_get(change, "tools");
    if (!spec->settings)
        spec->settings = cJSON_CreateObject();
    if (streq(json_string(change, "detach", NULL), or_empty(settings_attached(spec))))
        settings_detach(spec);
    if (json_get(change, "attach"))
        json_set_string(spec->settings, "attached", json_string(change, "attach", ""));
    if (json_get(change, "mode"))
        json_set_string(spec->settings, "mode", json_string(change, "mode", ""));
    if (json_get(change, "definition")) {
        cJSON_Delete(spec->definition);
        spec->definition = cJSON_Duplicate(json_get(change, "definition"), true);
    }
    if (!tools || (settings_tools(spec) && json_equal(tools, settings_tools(spec))))
        return false;
    json_set(spec->settings, "tools", cJSON_Duplicate(tools, true));
    return true;
}

void settings_detach(struct job_spec *spec)
{
    cJSON_DeleteItemFromObjectCaseSensitive(spec->settings, "attached");
}

const char *settings_attached(const struct job_spec *spec)
{
    return json_string(spec->settings, "attached", NULL);
}

bool settings_is_plan_mode(const struct job_spec *spec)
{
    return streq(json_string(spec->settings, "mode", NULL), "plan");
}

const cJSON *settings_tools(const struct job_spec *spec)
{
    return json_get(spec->settings, "tools");
}
