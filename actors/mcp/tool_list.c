#include "actors/mcp/tool_list.h"

#include <fnmatch.h>

#include "actors/mcp/mcp.h"
#include "base/schema.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/validate/config.h"

#define MAX_NAME 64
#define MAX_DEPTH 32
#define MAX_DEFINITION (64 * KIB)
#define EXCLUDE_REMEDY "Leave it out, by naming the others in the entry's \"allow\"."

bool mcp_tool_list_allows(const cJSON *settings, const char *tool)
{
    const cJSON *pattern, *own = json_get(json_get(settings, "each_tool"), tool);
    if (mcp_is_users_server(settings))
        return json_bool(own, "enabled", json_bool(settings, "enabled", true));
    cJSON_ArrayForEach(pattern, json_get(settings, "allow"))
        if (fnmatch(pattern->valuestring, tool, 0) == 0)
            return true;
    return !json_get(settings, "allow");
}

static bool is_made_of(const char *name, const char *characters)
{
    size_t size = strspn(name, characters);
    return size && size <= MAX_NAME && !name[size];
}

static int normalize_schema(cJSON *schema, int depth, struct error *err);

static int normalize_each(const cJSON *schemas, int depth, struct error *err)
{
    cJSON *schema;
    cJSON_ArrayForEach(schema, schemas)
        if (normalize_schema(schema, depth, err) < 0)
            return -1;
    return 0;
}

static int normalize_schema(cJSON *schema, int depth, struct error *err)
{
    static const char *const many[] = {"properties", "$defs", "definitions", "patternProperties",
                                       "anyOf",      "oneOf", "allOf",       "prefixItems"};
    static const char *const single[] = {"items", "additionalProperties", "not"};
    const cJSON *properties = json_get(schema, "properties"), *item;
    const char *type = json_string(schema, "type", "null");
    if (depth > MAX_DEPTH)
        return error_set(err, ERR_FAILED, NULL, "its schema is more than %d deep", MAX_DEPTH);
    if ((!cJSON_IsObject(schema) && !cJSON_IsBool(schema)) ||
        (properties && !cJSON_IsObject(properties)) ||
        fnmatch("@(string|integer|number|boolean|array|object|null)", type, FNM_EXTMATCH))
        return error_set(err, ERR_FAILED, NULL, "its schema is not a JSON Schema");
    cJSON_ArrayForEach(item, json_get(schema, "required"))
        if (!cJSON_IsString(item))
            return error_set(err, ERR_FAILED, NULL,
                             "its schema's \"required\" is not a list of names");
    if (*json_string(schema, "$ref", "#") != '#')
        return error_set(err, ERR_FAILED, NULL, "its schema refers to another document");
    if (!is_made_of(json_string(schema, "x-mcp-header", "x"), LETTERS "!#$%&'*+-.^`|~"))
        return error_set(err, ERR_FAILED, NULL, "its \"x-mcp-header\" is not a header's name");
    /* An empty "items" changes nothing, and some providers require it. */
    if (streq(type, "array") && !json_get(schema, "items"))
        json_set(schema, "items", cJSON_CreateObject());
    for (size_t i = 0; i < COUNT(many); i++)
        if (normalize_each(json_get(schema, many[i]), depth + 1, err) < 0)
            return -1;
    for (size_t i = 0; i < COUNT(single); i++)
        if (cJSON_IsObject(json_get(schema, single[i])) &&
            normalize_schema(json_get(schema, single[i]), depth + 1, err) < 0)
            return -1;
    return 0;
}

static int normalize_top_level(cJSON *schema, struct error *err)
{
    static const char *const refused[] = {"anyOf", "oneOf", "allOf", "enum", "not"};
    const cJSON *property;
    if (!streq(json_string(schema, "type", ""), "object"))
        return error_set(err, ERR_FAILED, NULL, "its \"inputSchema\" is not that of an object");
    for (size_t i = 0; i < COUNT(refused); i++)
        if (json_get(schema, refused[i]))
            return error_set(err, ERR_FAILED, NULL,
                             "providers refuse \"%s\" at the top of a schema", refused[i]);
    if (!json_get(schema, "properties"))
        json_set(schema, "properties", cJSON_CreateObject());
    if (normalize_schema(schema, 0, err) < 0)
        return -1;
    cJSON_ArrayForEach(property, json_get(schema, "properties"))
        if (!is_made_of(property->string, LETTERS "-."))
            return error_set(err, ERR_FAILED, NULL,
                             "providers refuse a parameter of the name \"%.100s\"",
                             property->string);
    return 0;
}

/* The prefix keeps a user's server from passing for the operator's in a policy's rules. A user
 * cannot rename a server's tools, so a name that providers would refuse is made to fit. */
static char *name_for_user(const char *server, const char *tool)
{
    char *name = xformat("mcp__%s__%s", server, tool);
    struct hash hash = hash_of(name, strlen(name));
    if (is_made_of(name, LETTERS "-"))
        return name;
    for (char *at = name; *(at += strspn(at, LETTERS "-"));)
        *at = '_';
    char *fitted = xformat("%.55s_%.8s", name, hash_hex(&hash).text);
    free(name);
    return fitted;
}

static int name_offer(cJSON *offer, const cJSON *offers, const cJSON *settings, struct error *err)
{
    const cJSON *other;
    const char *server = json_string(offer, "server", ""), *tool = json_string(offer, "tool", "");
    char *made = mcp_is_users_server(settings) ? name_for_user(server, tool)
                                               : xformat("%s__%s", server, tool);
    for (char *at = made; (at = strpbrk(at, "./"));)
        *at = '_';
    json_set_string(offer, "name", made);
    free(made);
    const char *name = json_string(offer, "name", "");
    if (!is_made_of(name, LETTERS "-"))
        return error_set(err, ERR_FAILED, NULL,
                         "providers take up to 64 letters, digits, hyphens and underscores for a "
                         "name, and so refuse \"%.200s\"",
                         name);
    cJSON_ArrayForEach(other, offers)
        if (other != offer && streq(name, json_string(other, "name", "")))
            return error_set(err, ERR_FAILED, NULL, "it would be called %s, as \"%s\" of \"%s\" is",
                             name, json_string(other, "tool", ""),
                             json_string(other, "server", ""));
    return 0;
}

static int add_offer(cJSON *offers, const cJSON *settings, const cJSON *listed, struct error *err)
{
    const char *own = json_string(settings, "description", "");
    char *text = json_text(listed);
    size_t size = strlen(text);
    secrets_redact(text, size);
    cJSON *tool = json_parse(text, size), *offer = json_push(offers);
    char *description =
        xformat("%s%s%s", own, *own ? "\n" : "",
                json_string(tool, "description",
                            json_string(tool, "title", json_string(tool, "name", ""))));
    json_set_string(offer, "server", json_string(settings, "name", ""));
    json_set_string(offer, "tool", json_string(tool, "name", ""));
    json_set_string(offer, "description", description);
    json_set(offer, "schema", cJSON_Duplicate(json_get(tool, "inputSchema"), true));
    json_set_bool(offer, "only_reads",
                  json_bool(json_get(tool, "annotations"), "readOnlyHint", false));
    cJSON_Delete(tool);
    free(description);
    free(text);
    if (size > MAX_DEFINITION)
        return error_set(err, ERR_FAILED, NULL, "its definition is larger than 64 KiB");
    return name_offer(offer, offers, settings, err) < 0
               ? -1
               : normalize_top_level(json_get(offer, "schema"), err);
}

static int add_named(cJSON *offers, const cJSON *settings, const cJSON *listed, const char *name,
                     struct error *err)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, listed) {
        if (streq(json_string(tool, "name", ""), name) &&
            add_offer(offers, settings, tool, err) < 0) {
            error_context(err, "the tool \"%.130s\"", name);
            error_remedy(err, EXCLUDE_REMEDY);
            return -1;
        }
    }
    return 0;
}

static int choose(struct list *chosen, const cJSON *settings, const cJSON *listed,
                  struct error *err)
{
    struct list all = {0};
    const cJSON *item;
    int result = 0;
    cJSON_ArrayForEach(item, listed) {
        const char *name = json_string(item, "name", "");
        list_add(&all, name);
        if (mcp_tool_list_allows(settings, name))
            list_add(chosen, name);
    }
    cJSON_ArrayForEach(item, json_get(settings, "allow"))
        if (result == 0 && !strpbrk(item->valuestring, "*?[") && !list_has(&all, item->valuestring))
            result = schema_unknown(err, "tool in \"allow\":", item->valuestring, &all);
    if (list_has(chosen, ""))
        result = error_set(err, ERR_FAILED, EXCLUDE_REMEDY, "it lists a tool with no name");
    if (!chosen->count && result == 0)
        result = error_set(err, ERR_FAILED, "Check the entry's \"allow\", or take the entry out.",
                           "it has no tool to offer");
    if (chosen->count > MAX_MCP_OFFERED)
        result =
            error_set(err, ERR_FAILED, "Name those that the agent needs in \"allow\".",
                      "it has %zu tools, and providers take %d", chosen->count, MAX_MCP_OFFERED);
    list_release(&all);
    list_sort(chosen);
    return result;
}

static int offer_all(cJSON *offers, const cJSON *settings, const cJSON *listed, struct error *err)
{
    struct list chosen = {0};
    int result = choose(&chosen, settings, listed, err);
    for (size_t i = 0; result == 0 && i < chosen.count; i++)
        result = add_named(offers, settings, listed, chosen.items[i], err);
    list_release(&chosen);
    return result;
}

static int offer_usable(cJSON *offers, const cJSON *settings, const cJSON *listed,
                        struct error *err)
{
    const cJSON *tool;
    int result = 0, count = 0;
    cJSON_ArrayForEach(tool, listed) {
        const char *name = json_string(tool, "name", "");
        if (!mcp_tool_list_allows(settings, name))
            continue;
        if (++count > MAX_MCP_OFFERED)
            return error_set(err, ERR_FAILED, "Enable only those that the agent needs.",
                             "only its first %d tools are offered", MAX_MCP_OFFERED);
        if (add_offer(offers, settings, tool, err) == 0)
            continue;
        cJSON_DeleteItemFromArray(offers, cJSON_GetArraySize(offers) - 1);
        error_context(err, "the tool \"%.130s\" is left out", name);
        result = -1;
    }
    return result;
}

int mcp_tool_list_offer(cJSON *offers, const cJSON *settings, const cJSON *listed,
                        struct error *err)
{
    int result = mcp_is_users_server(settings) ? offer_usable(offers, settings, listed, err)
                                               : offer_all(offers, settings, listed, err);
    if (result == 0)
        return 0;
    err->kind = ERR_FAILED;
    secrets_redact(err->cause, strlen(err->cause));
    secrets_redact(err->remedy, strlen(err->remedy));
    error_context(err, "the MCP server \"%s\"", json_string(settings, "name", ""));
    return -1;
}

static void copy_members(cJSON *checkable, const cJSON *schema)
{
    const cJSON *item;
    cJSON *properties = json_set(checkable, "properties", cJSON_CreateObject());
    cJSON *required = json_set(checkable, "required", cJSON_CreateArray());
    cJSON_ArrayForEach(item, json_get(schema, "properties"))
        json_set(properties, item->string, mcp_tool_list_checkable_schema(item));
    /* schema_check treats null as absent, so a member that may be null cannot be required. */
    cJSON_ArrayForEach(item, json_get(schema, "required"))
        if (!streq(json_string(json_get(properties, item->valuestring), "type", "null"), "null"))
            cJSON_AddItemToArray(required, cJSON_Duplicate(item, false));
    if (cJSON_IsFalse(json_get(schema, "additionalProperties")) &&
        !json_get(schema, "patternProperties"))
        json_set_bool(checkable, "additionalProperties", false);
}

cJSON *mcp_tool_list_checkable_schema(const cJSON *schema)
{
    static const char *const kept[] = {"type",    "enum",    "minItems",        "minLength",
                                       "minimum", "maximum", "exclusiveMinimum"};
    cJSON *checkable = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(kept); i++)
        if (json_get(schema, kept[i]))
            json_set(checkable, kept[i], cJSON_Duplicate(json_get(schema, kept[i]), true));
    if (cJSON_IsObject(json_get(schema, "items")) && !json_get(schema, "prefixItems"))
        json_set(checkable, "items", mcp_tool_list_checkable_schema(json_get(schema, "items")));
    if (streq(json_string(schema, "type", ""), "object"))
        copy_members(checkable, schema);
    return checkable;
}
