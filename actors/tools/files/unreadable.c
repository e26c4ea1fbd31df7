#include "actors/tools/files/unreadable.h"

#include <fnmatch.h>

static bool glob_matches(const char *pattern, const char *text)
{
    return !pattern || fnmatch(pattern, text, 0) == 0;
}

static const char *file_path_pattern(const cJSON *rule)
{
    return json_string(json_get(rule, "arguments"), "file_path", NULL);
}

/* A rule that tests other arguments restricts only some calls on a file, so it does not hide the
 * file. */
static bool is_about_files(const cJSON *rule)
{
    return cJSON_GetArraySize(json_get(rule, "arguments")) == (file_path_pattern(rule) != NULL);
}

static bool names_files(const cJSON *rule)
{
    return json_get(rule, "path") || json_get(rule, "match") || file_path_pattern(rule);
}

static bool is_for_tool(const cJSON *rule, const char *tool)
{
    return glob_matches(json_string(rule, "tool", NULL), tool);
}

static bool covers_folder(const struct ignore *rule, const char *folder)
{
    char *inside = xformat("%s/", folder);
    bool covers = *folder && (ignore_covers(rule, folder) || ignore_covers(rule, inside));
    free(inside);
    return covers;
}

static void add_rule(struct unreadable *unreadable, const cJSON *rule, const char *checked_path)
{
    struct unreadable_rule *added = PUSH(unreadable->rules, unreadable->count);
    const char *path = json_string(rule, "path", ""), *then = json_string(rule, "then", "");
    *added = (struct unreadable_rule){.rule = rule, .allows = streq(then, "allow")};
    ignore_add(&added->path, "", path + starts_with(path, "./"));
    if (!streq(then, "deny"))
        added->allows |=
            !names_files(rule) || (checked_path && is_for_tool(rule, unreadable->tool) &&
                                   covers_folder(&added->path, checked_path));
}

int unreadable_init(struct unreadable *unreadable, const cJSON *policy, const char *tool,
                    const char *checked_path, struct store *store, const char *owner,
                    struct error *err)
{
    struct caller caller = {0};
    const cJSON *rule;
    *unreadable = (struct unreadable){.tool = tool};
    if (cJSON_GetArraySize(policy) && owner && users_get(store, owner, &caller, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;
    cJSON_ArrayForEach(rule, policy)
        if (is_about_files(rule) &&
            caller_is_among(&(struct caller){.groups = caller.groups}, json_get(rule, "groups")))
            add_rule(unreadable, rule, checked_path);
    caller_release(&caller);
    return 0;
}

static bool matches(const struct unreadable_rule *entry, const char *path)
{
    return (!entry->path.count || ignore_covers(&entry->path, path)) &&
           glob_matches(json_string(entry->rule, "match", NULL), path) &&
           glob_matches(file_path_pattern(entry->rule), path);
}

/* A rule that names no files is about the tool and hides nothing, unless it follows a list of
 * allowed paths. */
static bool refuses(const struct unreadable *unreadable, const char *tool, const char *path)
{
    bool is_read = streq(tool, "read"), has_allowed_paths = false;
    for (size_t i = 0; i < unreadable->count; i++) {
        const struct unreadable_rule *entry = &unreadable->rules[i];
        if (!is_for_tool(entry->rule, tool) ||
            (!is_read && (json_get(entry->rule, "match") || file_path_pattern(entry->rule))))
            continue;
        if (matches(entry, path))
            return !entry->allows && (has_allowed_paths || names_files(entry->rule));
        has_allowed_paths |= entry->allows && json_get(entry->rule, "path");
    }
    return false;
}

bool unreadable_covers(const struct unreadable *unreadable, const char *path)
{
    path += *path == '/';
    return refuses(unreadable, "read", path) || refuses(unreadable, unreadable->tool, path);
}

void unreadable_release(struct unreadable *unreadable)
{
    for (size_t i = 0; i < unreadable->count; i++)
        ignore_release(&unreadable->rules[i].path);
    free(unreadable->rules);
    *unreadable = (struct unreadable){0};
}
