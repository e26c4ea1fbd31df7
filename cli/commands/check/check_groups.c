/* The groups and users that the config names. A misspelt one silently grants or limits nothing. */
#include "cli/commands/check/checker.h"
#include "store/users.h"

struct names {
    const struct checker *checker;
    struct list users, groups; /* those that exist */
    struct map named_groups;   /* each to the first key of the config that names it */
};

static void note_group(struct names *names, const char *group, const char *key)
{
    if (group && !map_get(&names->named_groups, group))
        map_put(&names->named_groups, group, xstrdup(key));
}

/* `entry` is an agent, a project or a rule of a policy. */
static void note_groups_in(struct names *names, const cJSON *entry, const char *key)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(entry, "groups"))
        note_group(names, item->valuestring, key);
    note_group(names, json_string(entry, "approvers", NULL), key);
}

static void note_section(struct names *names, const cJSON *section)
{
    const cJSON *entry, *rule;
    cJSON_ArrayForEach(entry, section) {
        char *key = xformat("%s.%s", section->string, entry->string);
        note_groups_in(names, entry, key);
        cJSON_ArrayForEach(rule, json_get(entry, "policy"))
            note_groups_in(names, rule, key);
        free(key);
    }
}

static void note_named_groups(struct names *names, const cJSON *root)
{
    const cJSON *item;
    note_section(names, json_get(root, "agents"));
    note_section(names, json_get(root, "projects"));
    cJSON_ArrayForEach(item, json_get(root, "policy"))
        note_groups_in(names, item, "policy");
    cJSON_ArrayForEach(item, json_get(root, "memory"))
        note_group(names, item->string, "memory");
    cJSON_ArrayForEach(item, json_get(json_get(root, "server"), "groups"))
        note_group(names, item->string, "server.groups");
}

static int read_existing(struct names *names, struct error *err)
{
    cJSON *users = cJSON_CreateArray(), *user, *group;
    int result = users_list(names->checker->store, NULL, users, err);
    cJSON_ArrayForEach(user, users) {
        list_add(&names->users, json_string(user, "name", ""));
        cJSON_ArrayForEach(group, json_get(user, "groups"))
            list_add_once(&names->groups, group->valuestring);
    }
    cJSON_Delete(users);
    list_sort(&names->groups);
    return result;
}

/* With sign-on, a user and their groups are known only once they have signed in. And a config that
 * a server shares with people's own machines names groups that mean nothing there. */
static void report_missing(const struct names *names, const char *what, const char *name,
                           const struct error *err)
{
    const cJSON *server = json_get(names->checker->config->root, "server");
    const char *excuse = NULL;
    if (json_get(server, "oidc"))
        excuse = "unless somebody has yet to sign in, check its spelling against the provider's";
    else if (!server && !names->users.count)
        excuse = "this store has no users";
    char *detail = xformat("%s; %s", err->cause, or_empty(excuse));
    names->checker->report(names->checker->context, what, name, detail, true, excuse ? NULL : err);
    free(detail);
}

static void check_group(const struct names *names, const char *group)
{
    struct error err;
    struct buf known = {0};
    if (list_has(&names->groups, group)) {
        checker_report(names->checker, "group", group, "it has members", 0, NULL);
        return;
    }
    error_fill(&err, ERR_USAGE, NULL, "%s names it, but nobody is in it",
               (const char *)map_get(&names->named_groups, group));
    list_join(&known, &names->groups, 10);
    error_remedy(&err, "Correct the name, or give a user that group. Groups in use: %s.",
                 known.size ? known.data : "none");
    report_missing(names, "group", group, &err);
    buf_release(&known);
}

static void check_names(struct names *names)
{
    const cJSON *root = names->checker->config->root, *user;
    struct list groups = {0};
    struct error err;
    note_named_groups(names, root);
    MAP_EACH(item, &names->named_groups)
        list_add(&groups, item->key);
    list_sort(&groups);
    for (size_t i = 0; i < groups.count; i++)
        check_group(names, groups.items[i]);
    error_fill(&err, ERR_USAGE, "Correct the name, or make it with `reins user add`.",
               "server.users names it, but it does not exist");
    cJSON_ArrayForEach(user, json_get(json_get(root, "server"), "users"))
        if (!list_has(&names->users, user->string))
            report_missing(names, "user", user->string, &err);
    list_release(&groups);
}

void check_groups(const struct checker *checker)
{
    struct names names = {.checker = checker};
    struct error err;
    if (!checker->knows_users)
        return;
    if (read_existing(&names, &err) < 0)
        checker_report(checker, "store", "users", NULL, -1, &err);
    else
        check_names(&names);
    list_release(&names.users);
    list_release(&names.groups);
    map_release(&names.named_groups, free);
}
