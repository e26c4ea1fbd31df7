/* Checks a caller's change to a job's settings; see store/job/settings.h. */
#include "actors/service/internal.h"
#include "base/embed.h"
#include "base/schema.h"

#define MAX_SETTINGS_BYTES MIB
#define MAX_CLIENT_TOOLS 100
#define MAX_NAME 64
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

EMBED(embedded_settings_schema, "actors/service/settings_schema.json");
EMBED(embedded_session_tools, "actors/service/session_tools.json");

int settings_check_name(const char *name, const char *what, struct error *err)
{
    if (strlen(name) <= MAX_NAME && !name[strspn(name, NAME_CHARACTERS)])
        return 0;
    return error_set(err, ERR_USAGE, "Use up to 64 letters, digits, - and _.",
                     "\"%.100s\" cannot be %s", name, what);
}

static int check_tools(const cJSON *tools, struct error *err)
{
    struct map names = {0};
    const cJSON *tool;
    int result = 0;
    if (cJSON_GetArraySize(tools) > MAX_CLIENT_TOOLS)
        return error_set(err, ERR_USAGE, "Leave some out.", "a client may give a job %d tools",
                         MAX_CLIENT_TOOLS);
    for (tool = tools ? tools->child : NULL; tool && result == 0; tool = tool->next) {
        const char *name = json_string(tool, "name", "");
        result = settings_check_name(name, "a tool's name", err);
        if (result == 0 &&
            (!map_add(&names, name) || streq(name, ASK_TOOL) || streq(name, PROPOSE_PLAN_TOOL)))
            result = error_set(err, ERR_USAGE, "Rename one.", "two tools are named \"%s\"", name);
    }
    map_release(&names, NULL);
    return result;
}

static int check(const cJSON *given, struct error *err)
{
    cJSON *schema = json_parse_text(embedded_settings_schema);
    char *text = json_text(given);
    int result = strlen(text) > MAX_SETTINGS_BYTES
                     ? error_set(err, ERR_USAGE, "Give fewer tools.", "they are larger than 1 MiB")
                     : schema_check_arguments(schema, given, err);
    cJSON_Delete(schema);
    free(text);
    if (result < 0 ||
        settings_check_name(json_string(given, "attach", ""), "a session's id", err) < 0)
        return -1;
    if (json_get(given, "tools") && !json_get(given, "attach"))
        return error_set(err, ERR_USAGE, NULL, "\"tools\" needs \"attach\"");
    return check_tools(json_get(given, "tools"), err);
}

cJSON *settings_change_make(const cJSON *given, struct error *err)
{
    const cJSON *tool;
    if (check(given, err) < 0) {
        error_context(err, "the settings");
        return NULL;
    }
    cJSON *change = cJSON_Duplicate(given, true);
    if (!json_get(given, "attach"))
        return change;
    cJSON *tools = json_set(change, "tools", json_parse_text(embedded_session_tools));
    cJSON_ArrayForEach(tool, json_get(given, "tools"))
        cJSON_AddItemToArray(tools, cJSON_Duplicate(tool, true));
    return change;
}
