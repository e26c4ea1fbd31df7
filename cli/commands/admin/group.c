#include "cli/client/client.h"
#include "cli/ui/table.h"
#include "store/groups.h"

static void add_row(struct table *table, const cJSON *group)
{
    char *projects = table_names(json_get(group, "projects"));
    char *agents = table_names(json_get(group, "agents"));
    char *members = table_names(json_get(group, "members"));
    table_row(table, json_string(group, "name", ""), projects, agents, members, NULL);
    free(projects);
    free(agents);
    free(members);
}

static void print_table(const cJSON *reply)
{
    struct table table = {0};
    const cJSON *group;
    table_row(&table, "NAME", "PROJECTS", "AGENTS", "MEMBERS", NULL);
    cJSON_ArrayForEach(group, json_get(reply, "groups"))
        add_row(&table, group);
    table_print(&table, "There are no groups yet.");
}

static int list(const struct arguments *arguments, struct error *err)
{
    return client_print(arguments->client,
                        client_call(arguments->client, OP_LIST_GROUPS, NULL, err), print_table);
}

static void print_members(const cJSON *reply)
{
    char *members = table_names(json_get(reply, "members"));
    print_text(stdout, "Members of %s: %s\n", json_string(reply, "name", ""), members);
    free(members);
}

static int change(const struct arguments *arguments, struct error *err)
{
    const struct list *words = &arguments->words;
    if (!groups_name_is_valid(words->items[0]))
        return error_set(err, ERR_USAGE, NULL, "\"%.100s\" cannot be a name", words->items[0]);
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "name", words->items[0]);
    json_set_strings(params, arguments->command == &group_add_command ? "add" : "remove",
                     &(struct list){words->items + 1, words->count - 1});
    return client_print(arguments->client,
                        client_call(arguments->client, OP_CHANGE_GROUP, params, err),
                        print_members);
}

const struct command group_ls_command = {
    "group ls", "", "List the groups and their members", 0, 0, NULL, list, ADMINISTERS};
const struct command group_add_command = {
    "group add", "GROUP USER...", "Add users to a group", 2, SIZE_MAX, NULL, change, ADMINISTERS};
const struct command group_rm_command = {"group rm", "GROUP USER...", "Take users out of a group",
                                         2,          SIZE_MAX,        NULL,
                                         change,     ADMINISTERS};
