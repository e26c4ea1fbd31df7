/* Validates an entry of "tools". */
#include "base/schema.h"
#include "config/tool_kinds.h"
#include "config/validate/config.h"

#define MAX_NAME 64

/* The kinds of tool that exist only through a config entry. The others are built in. */
static const struct configured_kind {
    const char *name;
    const char *keys; /* the kind's own keys, each with a space before and after it */
    int (*check)(const struct config *config, const cJSON *tool, struct error *err);
} configured_kinds[] = {
    {"command", " run parameters vm ", rule_check_command},
    {"http", " url method parameters headers body secret redirect_hosts ca read_only ",
     rule_check_http},
    {"sql", " sqlite postgresql statement parameters role password passwords read_only max_rows ",
     rule_check_sql},
    {"ci", "", NULL},
    {"mcp", " command env folder vm url headers secret ca allow read_only start_s ",
     rule_check_mcp},
};

static const struct configured_kind *find_configured(const char *name)
{
    for (size_t i = 0; i < COUNT(configured_kinds); i++)
        if (streq(configured_kinds[i].name, name))
            return &configured_kinds[i];
    return NULL;
}

#define NAME_OF(kind, needs_workspace) #kind,
static const char *const kind_names[] = {TOOL_KINDS(NAME_OF)};

void config_built_in_tools(struct list *kinds)
{
    for (size_t i = 0; i < COUNT(kind_names); i++)
        if (!find_configured(kind_names[i]))
            list_add(kinds, kind_names[i]);
}

static int check_kind(const char *kind, struct error *err)
{
    struct list known = {0};
    for (size_t i = 0; i < COUNT(kind_names); i++)
        list_add(&known, kind_names[i]);
    bool is_known = list_has(&known, kind);
    if (!is_known)
        schema_unknown(err, "kind", kind, &known);
    list_release(&known);
    return is_known ? 0 : rule_at_key(err, "kind");
}

static bool is_built_in(const char *name)
{
    struct list kinds = {0};
    config_built_in_tools(&kinds);
    bool found = list_has(&kinds, name);
    list_release(&kinds);
    return found;
}

static bool is_plain_name(const char *name)
{
    size_t size = strspn(name, LETTERS "-");
    return size && size <= MAX_NAME && !name[size];
}

static int check_name(const struct config *config, const cJSON *tool, struct error *err)
{
    const char *name = tool->string, *kind = json_string(tool, "kind", name);
    const cJSON *other;
    if (!is_plain_name(name))
        return error_set(err, ERR_USAGE, "Use up to 64 letters, digits, hyphens and underscores.",
                         ": a model cannot call a tool of this name");
    if (!is_built_in(name) && rule_needs(tool, "kind", err) < 0)
        return -1;
    if (check_kind(kind, err) < 0)
        return -1;
    /* Configs had their own "web_fetch" before there was a built-in one. */
    if (find_configured(kind) && is_built_in(name) && !streq(name, "web_fetch"))
        return error_set(err, ERR_USAGE, "Give it another.", ": a built-in tool has this name");
    cJSON_ArrayForEach(other, json_get(config->root, "tools"))
        if (streq(json_string(other, "kind", ""), "mcp") && starts_with(name, other->string) &&
            starts_with(name + strlen(other->string), "__"))
            return error_set(err, ERR_USAGE, "Give it another.",
                             ": this name is reserved for the tools of the MCP server \"%s\"",
                             other->string);
    return 0;
}

static int check_keys(const cJSON *tool, const char *own_keys, struct error *err)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, tool) {
        char *word = xformat(" %s ", member->string);
        bool is_allowed =
            strstr(" kind description timeout_s max_bytes ", word) || strstr(own_keys, word);
        free(word);
        if (!is_allowed)
            return error_set(err, ERR_USAGE, "Remove it, or change the \"kind\".",
                             ".%s: this is not for a tool of the kind %s", member->string,
                             json_string(tool, "kind", tool->string));
    }
    return 0;
}

static int check_parameters(const cJSON *parameters, bool is_top, struct error *err);

static int check_schema(const cJSON *schema, bool is_top, struct error *err)
{
    static const char *const type_keys[][2] = {{"enum", "string"},
                                               {"minLength", "string"},
                                               {"minimum", "integer or number"},
                                               {"maximum", "integer or number"},
                                               {"items", "array"},
                                               {"minItems", "array"},
                                               {"properties", "object"},
                                               {"required", "object"},
                                               {"additionalProperties", "object"}};
    const char *type = json_string(schema, "type", "");
    const cJSON *name, *fallback = json_get(schema, "default");
    for (size_t i = 0; i < COUNT(type_keys); i++)
        if (json_get(schema, type_keys[i][0]) && !strstr(type_keys[i][1], type))
            return error_set(err, ERR_USAGE, "Remove it, or change the \"type\".",
                             "\"%s\" is for the type %s, not %s", type_keys[i][0], type_keys[i][1],
                             type);
    if (!is_top && (fallback || json_get(schema, "optional")))
        return error_set(err, ERR_USAGE, "List an object's needed members in \"required\".",
                         "\"optional\" and \"default\" are for whole parameters");
    cJSON_ArrayForEach(name, json_get(schema, "required"))
        if (!json_get(json_get(schema, "properties"), name->valuestring))
            return error_set(err, ERR_USAGE, "Add it there.",
                             "\"%.100s\" is required, but not among the \"properties\"",
                             name->valuestring);
    if (fallback && schema_check(schema, fallback, err) < 0) {
        error_context(err, "default");
        return -1;
    }
    if (!streq(type, "array"))
        return check_parameters(json_get(schema, "properties"), false, err);
    if (!json_get(schema, "items"))
        return error_set(err, ERR_USAGE, "Add \"items\", such as {\"type\": \"string\"}.",
                         "providers refuse an array that does not say what it holds");
    return check_schema(json_get(schema, "items"), false, err);
}

static int check_parameters(const cJSON *parameters, bool is_top, struct error *err)
{
    const cJSON *parameter;
    cJSON_ArrayForEach(parameter, parameters) {
        if (!is_plain_name(parameter->string))
            return error_set(err, ERR_USAGE,
                             "Use up to 64 letters, digits, hyphens and underscores.",
                             "providers refuse the name \"%.100s\"", parameter->string);
        if (check_schema(parameter, is_top, err) < 0) {
            error_context(err, "%s", parameter->string);
            return -1;
        }
    }
    return 0;
}

int config_check_tool(const struct config *config, const cJSON *tool, struct error *err)
{
    const struct configured_kind *kind = find_configured(json_string(tool, "kind", ""));
    bool is_task = streq(json_string(tool, "kind", tool->string), "task");
    const char *keys = is_task ? " agents depth " : " vm max_timeout_s ";
    if (kind)
        keys = kind->keys;
    if (check_name(config, tool, err) < 0 || check_keys(tool, keys, err) < 0)
        return -1;
    if (check_parameters(json_get(tool, "parameters"), true, err) < 0)
        return rule_at_key(err, "parameters");
    if (kind && kind->check && kind->check(config, tool, err) < 0)
        return -1;
    return rule_refers(config, tool, "vm", "vms", err);
}
