#include "actors/tools/arguments.h"

#include <pthread.h>
#include <strings.h>

#include "actors/tools/tool.h"
#include "base/embed.h"
#include "base/map.h"
#include "base/schema.h"

EMBED(embedded_aliases, "actors/tools/aliases.json");

/* Each key costs a pass over the object, on the event loop. Unknown keys past this are still
 * refused. */
#define MAX_NORMALIZED_KEYS 100

static cJSON *all_aliases;

static void parse_aliases(void)
{
    all_aliases = json_parse_text(embedded_aliases);
}

static const cJSON *aliases_of(const cJSON *settings)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_aliases);
    return json_get(all_aliases, json_string(settings, "kind", ""));
}

/* Returns the arguments that another name of the tool implies. Letter case is ignored. */
static const cJSON *implied_by(const cJSON *settings, const char *name)
{
    return cJSON_GetObjectItem(json_get(aliases_of(settings), "names"), name);
}

static bool is_of_kind_called(const cJSON *settings, const char *name)
{
    return aliases_of(settings) &&
           (!strcasecmp(json_string(settings, "kind", ""), name) || implied_by(settings, name));
}

const cJSON *tool_find(const cJSON *tools, const char *name)
{
    const cJSON *tool, *canonical = NULL, *any = NULL;
    size_t count = 0;
    cJSON_ArrayForEach(tool, tools)
        if (streq(json_string(tool, "name", ""), name))
            return tool;
    cJSON_ArrayForEach(tool, tools) {
        if (!is_of_kind_called(tool, name))
            continue;
        if (streq(json_string(tool, "name", ""), json_string(tool, "kind", "")))
            canonical = tool;
        any = tool;
        count++;
    }
    if (canonical)
        return canonical;
    return count == 1 ? any : NULL;
}

void tool_explain_unknown(const cJSON *tools, const char *name, struct error *err)
{
    struct list known = {0}, alternatives = {0};
    const cJSON *tool;
    cJSON_ArrayForEach(tool, tools) {
        const char *kind = json_string(tool, "kind", "");
        bool replaces_patch =
            streq(name, "apply_patch") && (streq(kind, "edit") || streq(kind, "write"));
        bool replaces_edit =
            streq(kind, "apply_patch") && (strcasestr(name, "edit") || !strcasecmp(name, "write"));
        if (!json_bool(tool, "unlisted", false))
            list_add(&known, json_string(tool, "name", ""));
        if (is_of_kind_called(tool, name) || replaces_patch || replaces_edit)
            list_add(&alternatives, json_string(tool, "name", ""));
    }
    if (known.count)
        schema_unknown(err, "tool", name, &known);
    else
        error_fill(err, ERR_USAGE, NULL, "unknown tool: this job has none");
    if (alternatives.count) {
        struct buf names = {0};
        list_join(&names, &alternatives, 30);
        error_remedy(err, "For that, this job has: %s.", names.data);
        buf_release(&names);
    }
    list_release(&known);
    list_release(&alternatives);
}

cJSON *tool_parse_arguments(const cJSON *settings, const cJSON *call)
{
    const char *name = json_string(call, "name", "");
    cJSON *arguments = json_parse_text(json_string(call, "arguments", "{}"));
    const cJSON *implied;
    if (!cJSON_IsObject(arguments) || streq(name, json_string(settings, "name", "")))
        return arguments;
    const cJSON *all_implied = implied_by(settings, name);
    cJSON_ArrayForEach(implied, all_implied)
        if (!json_get(arguments, implied->string))
            json_set(arguments, implied->string, cJSON_Duplicate(implied, true));
    return arguments;
}

void tool_close_schema(cJSON *schema)
{
    cJSON *property;
    if (!schema)
        return;
    if (json_get(schema, "properties") && !json_get(schema, "additionalProperties"))
        json_set_bool(schema, "additionalProperties", false);
    cJSON_ArrayForEach(property, json_get(schema, "properties"))
        tool_close_schema(property);
    tool_close_schema(json_get(schema, "items"));
}

int tool_imply_argument(cJSON *arguments, const char *name, cJSON *value, const char *source,
                        struct error *err)
{
    const cJSON *given = json_get(arguments, name);
    if (!given) {
        json_set(arguments, name, value);
        return 0;
    }
    bool agrees = json_equal(given, value);
    cJSON_Delete(value);
    if (agrees)
        return 0;
    return error_set(err, ERR_USAGE, "Give one of them.", "\"%s\" and \"%s\" disagree", source,
                     name);
}

/* Models often send a number, a boolean or a list as a string, where the meaning is clear. */
static void unquote(cJSON *object, const char *name, const cJSON *schema)
{
    const char *text = json_string(object, name, NULL);
    cJSON *value = text && !streq(json_string(schema, "type", "string"), "string")
                       ? json_parse_text(text)
                       : NULL;
    if (value)
        json_set(object, name, value);
}

static bool list_has_value(const cJSON *list, const cJSON *value)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, list)
        if (json_equal(item, value))
            return true;
    return false;
}

static int refuse_value(const cJSON *member, struct error *err)
{
    char *text = json_text(member);
    error_fill(err, ERR_USAGE, "Leave it out.", "\"%s\": %.100s is not supported here",
               member->string, text);
    free(text);
    return -1;
}

static bool has_no_effect(const cJSON *member, const cJSON *aliases)
{
    cJSON name = {.type = cJSON_String, .valuestring = member->string};
    return streq(member->string, "description") || cJSON_IsNull(member) ||
           list_has_value(json_get(aliases, "ignored"), &name) ||
           list_has_value(json_get(json_get(aliases, "only"), member->string), member);
}

/* An unknown argument is left in place, so that the schema check refuses it. */
static int normalize_undeclared(cJSON *object, cJSON *member, const cJSON *properties,
                                const cJSON *aliases, struct error *err)
{
    const cJSON *alias = json_get(json_get(aliases, "aliases"), member->string);
    if (has_no_effect(member, aliases)) {
        cJSON_Delete(cJSON_DetachItemViaPointer(object, member));
        return 0;
    }
    if (json_get(json_get(aliases, "only"), member->string))
        return refuse_value(member, err);
    if (!alias || !json_get(properties, alias->valuestring))
        return 0;
    return tool_imply_argument(object, alias->valuestring,
                               cJSON_DetachItemViaPointer(object, member), alias->string, err);
}

static int normalize(cJSON *value, const cJSON *schema, const cJSON *aliases, struct error *err)
{
    const cJSON *properties = json_get(schema, "properties"), *rule;
    cJSON *item;
    if (cJSON_IsArray(value) && json_get(schema, "items")) {
        cJSON_ArrayForEach(item, value)
            if (normalize(item, json_get(schema, "items"), aliases, err) < 0)
                return -1;
    }
    if (!cJSON_IsObject(value) || !cJSON_IsFalse(json_get(schema, "additionalProperties")))
        return 0;
    struct list names = {0};
    int result = 0;
    schema_keys(value, &names);
    for (size_t i = 0; result == 0 && i < MIN(names.count, MAX_NORMALIZED_KEYS); i++) {
        item = cJSON_GetObjectItemCaseSensitive(value, names.items[i]);
        if (item && !json_get(properties, names.items[i]))
            result = normalize_undeclared(value, item, properties, aliases, err);
    }
    list_release(&names);
    cJSON_ArrayForEach(rule, properties) {
        unquote(value, rule->string, rule);
        if (result == 0)
            result = normalize(json_get(value, rule->string), rule, aliases, err);
    }
    return result;
}

static void fill_in_defaults(cJSON *arguments, const cJSON *settings)
{
    const cJSON *parameter;
    cJSON_ArrayForEach(parameter, json_get(settings, "parameters"))
        if (json_get(parameter, "default") && !json_get(arguments, parameter->string))
            json_set(arguments, parameter->string,
                     cJSON_Duplicate(json_get(parameter, "default"), true));
}

static int normalize_and_check(const cJSON *settings, const cJSON *schema, cJSON *arguments,
                               struct error *err)
{
    const struct tool_kind *kind = tool_kind_of(settings);
    const cJSON *rule;
    /* Only its server knows what an MCP tool's arguments mean, so they get no aliases. */
    if (kind == &mcp_tool) {
        cJSON_ArrayForEach(rule, json_get(schema, "properties"))
            unquote(arguments, rule->string, rule);
    } else if (normalize(arguments, schema, aliases_of(settings), err) < 0) {
        return -1;
    }
    fill_in_defaults(arguments, settings);
    int result = kind->normalize ? kind->normalize(arguments, settings, err) : 0;
    /* If both steps fail, the schema's error wins, since an unknown name is the likelier cause. */
    return schema_check_arguments(schema, arguments, err) < 0 ? -1 : result;
}

static cJSON *make_schema(const cJSON *settings)
{
    cJSON *definition = tool_definition(settings);
    cJSON *schema = cJSON_DetachItemFromObjectCaseSensitive(definition, "parameters");
    if (schema && tool_kind_of(settings) != &mcp_tool) {
        json_merge(json_get(schema, "properties"), json_get(aliases_of(settings), "properties"));
        tool_close_schema(schema);
    }
    cJSON_Delete(definition);
    return schema;
}

/* Returns NULL if the kind's parameters depend on the settings. Those of the other kinds differ
 * only in their descriptions, so each schema is made once. */
static const cJSON *shared_schema(const cJSON *settings)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map schemas;
    const struct tool_kind *kind = tool_kind_of(settings);
    if (kind->define)
        return NULL;
    pthread_mutex_lock(&lock);
    if (!map_get(&schemas, kind->name))
        map_put(&schemas, kind->name, make_schema(settings));
    const cJSON *schema = map_get(&schemas, kind->name);
    pthread_mutex_unlock(&lock);
    return schema;
}

int tool_check_arguments(const cJSON *settings, const cJSON *schema, cJSON *arguments,
                         struct error *err)
{
    if (!schema)
        schema = shared_schema(settings);
    cJSON *own = schema ? NULL : make_schema(settings);
    int result = normalize_and_check(settings, schema ? schema : own, arguments, err);
    if (result < 0)
        error_context(err, "wrong arguments");
    cJSON_Delete(own);
    return result;
}
