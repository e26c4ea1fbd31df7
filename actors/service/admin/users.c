#include "actors/service/admin/tokens.h"
#include "actors/service/internal.h"
#include "store/groups.h"
#include "store/identities.h"

static void attach_tokens(cJSON *users, cJSON *tokens)
{
    struct map lists = {0};
    cJSON *user;
    cJSON_ArrayForEach(user, users)
        map_put(&lists, json_string(user, "name", ""),
                json_set(user, "tokens", cJSON_CreateArray()));
    while (tokens->child) {
        cJSON *token = cJSON_DetachItemViaPointer(tokens, tokens->child);
        if (!cJSON_AddItemToArray(map_get(&lists, json_string(token, "user", "")), token))
            cJSON_Delete(token); /* its user was added between the two queries */
    }
    map_release(&lists, NULL);
}

int op_list_users(struct service_call *call, struct error *err)
{
    cJSON *users = json_set(call->reply, "users", cJSON_CreateArray());
    cJSON *removed = json_set(call->reply, "removed", cJSON_CreateArray());
    cJSON *tokens = cJSON_CreateArray();
    bool is_read = users_list(call->store, NULL, users, err) == 0 &&
                   identities_attach(call->store, users, err) == 0 &&
                   users_list_removed(call->store, removed, err) == 0 &&
                   tokens_list(call->store, NULL, tokens, err) == 0;
    attach_tokens(users, tokens);
    cJSON_Delete(tokens);
    return is_read ? 0 : -1;
}

static int read_groups(const struct service_call *call, struct list *groups, struct error *err)
{
    json_strings(json_get(call->params, "groups"), groups);
    for (size_t i = 0; i < groups->count; i++)
        if (groups_check_name(call->store, groups->items[i], err) < 0)
            return -1;
    return 0;
}

int op_add_user(struct service_call *call, struct error *err)
{
    struct caller person = {.user = xstrdup(json_string(call->params, "name", "")),
                            .admin = json_bool(call->params, "admin", false)};
    struct new_token token = {.user = person.user};
    call->created = call_read_new_token(call, &token, err) == 0 &&
                    read_groups(call, &person.groups, err) == 0 &&
                    users_check_name(person.user, err) == 0 &&
                    users_add(call->store, call->caller.user, &person, err) == 0 &&
                    tokens_add(call->store, call->caller.user, &token, call->reply, err) == 0;
    caller_release(&person);
    return call->created ? 0 : -1;
}

static int reply_with_user(struct service_call *call, const char *name, struct error *err)
{
    cJSON *users = cJSON_CreateArray();
    int result = users_list(call->store, name, users, err);
    json_merge(call->reply, users->child);
    cJSON_Delete(users);
    return result;
}

int op_change_user(struct service_call *call, struct error *err)
{
    bool admin = json_bool(call->params, "admin", false);
    bool disabled = json_bool(call->params, "disabled", false);
    struct list groups = {0};
    struct user_change change = {.user = json_string(call->params, "name", ""),
                                 .admin = json_get(call->params, "admin") ? &admin : NULL,
                                 .disabled = json_get(call->params, "disabled") ? &disabled : NULL,
                                 .groups = json_get(call->params, "groups") ? &groups : NULL};
    bool is_changed = read_groups(call, &groups, err) == 0 &&
                      users_change(call->store, call->caller.user, &change, err) == 0;
    list_release(&groups);
    call->wakes_jobs = is_changed && disabled;
    return is_changed ? reply_with_user(call, change.user, err) : -1;
}

int op_remove_user(struct service_call *call, struct error *err)
{
    const char *name = json_string(call->params, "name", "");
    char *now_called = NULL;
    int result = users_remove(call->store, call->caller.user, name, &now_called, err);
    json_set_string(call->reply, "removed", name);
    json_set_string(call->reply, "now_called", now_called);
    call->wakes_jobs = result == 0;
    free(now_called);
    return result;
}
