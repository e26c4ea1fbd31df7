#include "store/groups.h"

#include "actors/service/internal.h"
#include "base/schema.h"

static const char *const sections[] = {"projects", "agents"};

/* Adds the groups that the config names, so that one with no members yet is listed too. */
static void add_configured(const struct config *config, struct list *names)
{
    const cJSON *entry, *group;
    for (size_t i = 0; i < COUNT(sections); i++)
        cJSON_ArrayForEach(entry, json_get(config->root, sections[i]))
            cJSON_ArrayForEach(group, json_get(entry, "groups"))
                list_add_once(names, group->valuestring);
}

static cJSON *entries_open_to(const cJSON *section, const char *name)
{
    cJSON *names = cJSON_CreateArray();
    const cJSON *entry, *group;
    cJSON_ArrayForEach(entry, section)
        cJSON_ArrayForEach(group, json_get(entry, "groups"))
            if (streq(group->valuestring, name))
                cJSON_AddItemToArray(names, cJSON_CreateString(entry->string));
    return names;
}

static void describe(cJSON *group, const char *name, cJSON *members_by_group)
{
    cJSON *members = cJSON_DetachItemFromObjectCaseSensitive(members_by_group, name);
    json_set_string(group, "name", name);
    json_set(group, "members", members ? members : cJSON_CreateArray());
}

int op_list_groups(struct service_call *call, struct error *err)
{
    cJSON *members = cJSON_CreateObject();
    cJSON *groups = json_set(call->reply, "groups", cJSON_CreateArray());
    struct list names = {0};
    int result = groups_list(call->store, members, err);
    schema_keys(members, &names);
    add_configured(call->config, &names);
    list_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        cJSON *group = json_push(groups);
        describe(group, names.items[i], members);
        for (size_t j = 0; j < COUNT(sections); j++)
            json_set(group, sections[j],
                     entries_open_to(json_get(call->config->root, sections[j]), names.items[i]));
    }
    list_release(&names);
    cJSON_Delete(members);
    return result;
}

int op_change_group(struct service_call *call, struct error *err)
{
    struct group_change change = {.group = json_string(call->params, "name", "")};
    cJSON *members = cJSON_CreateObject();
    json_strings(json_get(call->params, "add"), &change.add);
    json_strings(json_get(call->params, "remove"), &change.remove);
    bool is_changed = groups_check_name(call->store, change.group, err) == 0 &&
                      groups_change(call->store, call->caller.user, &change, err) == 0 &&
                      groups_list(call->store, members, err) == 0;
    describe(call->reply, change.group, members);
    cJSON_Delete(members);
    list_release(&change.add);
    list_release(&change.remove);
    return is_changed ? 0 : -1;
}
