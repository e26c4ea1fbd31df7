#include "base/clock.h"
#include "cli/commands/admin/token.h"
#include "cli/ui/table.h"
#include "store/users.h"

static const char *name_of(const struct arguments *arguments)
{
    return arguments->words.items[0];
}

static cJSON *name_params(const struct arguments *arguments)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "name", name_of(arguments));
    return params;
}

static cJSON *rights_params(const struct arguments *arguments)
{
    cJSON *params = name_params(arguments);
    json_set_bool(params, "admin", flag_text(arguments, "--admin"));
    json_set_strings(params, "groups", flag_list(arguments, "--group"));
    return params;
}

static int add(const struct arguments *arguments, struct error *err)
{
    char *folder = context_state_folder(arguments);
    bool had_store = store_is_in(folder);
    int code = token_make(arguments, OP_ADD_USER, rights_params(arguments), err);
    if (!had_store && store_is_in(folder))
        print_text(stderr, "reins: began a new store in %s\n", folder);
    free(folder);
    return code;
}

/* Returns the reply with a "user" added, or NULL. */
static cJSON *call_for_user(const struct arguments *arguments, enum operation operation,
                            cJSON *params, struct error *err)
{
    /* Through a server the name is a part of the path, where a slash would mean another route. */
    if (users_check_name(name_of(arguments), err) < 0) {
        cJSON_Delete(params);
        return NULL;
    }
    cJSON *reply = client_call(arguments->client, operation, params, err);
    if (reply)
        json_set_string(reply, "user", name_of(arguments));
    return reply;
}

static void print_set(const cJSON *reply)
{
    (void)reply;
    puts("The user has these groups and rights now.");
}

static int set(const struct arguments *arguments, struct error *err)
{
    cJSON *reply = call_for_user(arguments, OP_CHANGE_USER, rights_params(arguments), err);
    if (reply)
        json_set_string(reply, "changed", "groups");
    return client_print(arguments->client, reply, print_set);
}

static void print_disabled(const cJSON *reply)
{
    puts(json_bool(reply, "disabled", false)
             ? "Disabled, and their unfinished jobs are cancelled. Nothing of theirs is deleted."
             : "Enabled. Their tokens work again.");
}

static int set_disabled(const struct arguments *arguments, struct error *err)
{
    cJSON *params = name_params(arguments);
    json_set_bool(params, "disabled", arguments->command == &user_disable_command);
    return client_print(arguments->client, call_for_user(arguments, OP_CHANGE_USER, params, err),
                        print_disabled);
}

static int token(const struct arguments *arguments, struct error *err)
{
    const char *id = flag_text(arguments, "--revoke");
    if (users_check_name(name_of(arguments), err) < 0)
        return -1;
    if (id)
        return token_revoke(arguments->client, name_of(arguments), id, err);
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "user", name_of(arguments));
    return token_make(arguments, OP_ADD_TOKEN, params, err);
}

static void print_linked(const cJSON *reply)
{
    print_text(stdout, "Linked. Their tokens stop working on %s, unless they sign in by then.\n",
               table_time(json_number(reply, "sign_in_by", 0)).text);
}

static int link_user(const struct arguments *arguments, struct error *err)
{
    cJSON *params = name_params(arguments);
    json_set_string(params, "subject", arguments_word(arguments, 1));
    json_set_bool(params, "move", flag_text(arguments, "--move"));
    return client_print(arguments->client, call_for_user(arguments, OP_LINK_USER, params, err),
                        print_linked);
}

static void print_unlinked(const cJSON *reply)
{
    (void)reply;
    puts("Unlinked. Their tokens and the provider's groups are gone; `reins user token` makes a "
         "new token.");
}

static int unlink_user(const struct arguments *arguments, struct error *err)
{
    return client_print(arguments->client,
                        call_for_user(arguments, OP_UNLINK_USER, name_params(arguments), err),
                        print_unlinked);
}

static void print_removed(const cJSON *reply)
{
    print_text(stdout,
               "Removed, and their unfinished jobs are cancelled. Admins find their jobs, "
               "memories and spending under the name %s.\n",
               json_string(reply, "now_called", ""));
}

static int remove_user(const struct arguments *arguments, struct error *err)
{
    return client_print(arguments->client,
                        call_for_user(arguments, OP_REMOVE_USER, name_params(arguments), err),
                        print_removed);
}

static void add_row(struct table *table, const cJSON *user)
{
    struct buf tokens = {0};
    const cJSON *token;
    char *groups = table_names(json_get(user, "groups"));
    if (json_bool(user, "disabled", false))
        buf_puts(&tokens, "(the user is disabled)");
    cJSON_ArrayForEach(token, json_get(user, "tokens")) {
        buf_printf(&tokens, "%s%s", tokens.size ? ", " : "", json_string(token, "id", ""));
        double expires = json_number(token, "expires", 0);
        buf_printf(&tokens, " (%s %s)", expires > clock_wall() ? "until" : "expired",
                   table_time(expires).text);
    }
    table_row(table, json_string(user, "name", ""), json_bool(user, "admin", false) ? "yes" : "no",
              groups, tokens.size ? tokens.data : "-", NULL);
    free(groups);
    buf_release(&tokens);
}

static void print_identity(const cJSON *user)
{
    const cJSON *identity = json_get(user, "identity");
    const char *suspended = json_string(identity, "suspended", NULL);
    if (identity)
        print_text(stdout, "%s is the subject %s at %s%s%s.\n", json_string(user, "name", ""),
                   json_string(identity, "subject", ""), json_string(identity, "issuer", ""),
                   suspended ? ", and is suspended: " : "", or_empty(suspended));
}

static void print_table(const cJSON *reply)
{
    struct table table = {0};
    const cJSON *user;
    table_row(&table, "NAME", "ADMIN", "GROUPS", "TOKENS", NULL);
    cJSON_ArrayForEach(user, json_get(reply, "users"))
        add_row(&table, user);
    table_print(&table, "There are no users yet.");
    cJSON_ArrayForEach(user, json_get(reply, "users"))
        print_identity(user);
    cJSON_ArrayForEach(user, json_get(reply, "removed"))
        print_text(stdout, "%s was removed on %s.\n", json_string(user, "name", ""),
                   table_time(json_number(user, "removed", 0)).text);
}

static int list(const struct arguments *arguments, struct error *err)
{
    return client_print(arguments->client, client_call(arguments->client, OP_LIST_USERS, NULL, err),
                        print_table);
}

static const struct flag add_flags[] = {
    DAYS_FLAG,
    LABEL_FLAG,
    {"--group", "NAME", "a group that the user is in; may be repeated"},
    {"--admin", NULL, "the user sees and controls every job, and manages the users"},
    {0}};
static const struct flag token_flags[] = {
    DAYS_FLAG, LABEL_FLAG, {"--revoke", "ID", "revoke this token, or all, and make none"}, {0}};

const struct command user_add_command = {
    "user add", "NAME", "Add a user, and print their token", 1, 1, add_flags, add, ADMINISTERS};
const struct command user_set_command = {
    "user set", "NAME",     "Replace a user's groups and rights", 1, 1, add_flags + 2,
    set,        ADMINISTERS};
const struct command user_token_command = {
    "user token", "NAME",     "Print a new token, or revoke one", 1, 1, token_flags,
    token,        ADMINISTERS};
const struct command user_disable_command = {
    "user disable", "NAME",     "Lock a user out, and keep their work", 1, 1, NULL,
    set_disabled,   ADMINISTERS};
const struct command user_enable_command = {
    "user enable", "NAME", "Let a disabled user in again", 1, 1, NULL, set_disabled, ADMINISTERS};
static const struct flag link_flags[] = {
    {"--move", NULL, "take the account from the user who has it now, and revoke their tokens"},
    {0}};
const struct command user_link_command = {"user link",
                                          "NAME SUBJECT",
                                          "Let a user sign in with an account at the provider",
                                          2,
                                          2,
                                          link_flags,
                                          link_user,
                                          ADMINISTERS};
const struct command user_unlink_command = {
    "user unlink", "NAME",     "Undo a user's link to the provider", 1, 1, NULL,
    unlink_user,   ADMINISTERS};
const struct command user_rm_command = {
    "user rm", "NAME", "Remove a user and their tokens", 1, 1, NULL, remove_user, ADMINISTERS};
const struct command user_ls_command = {
    "user ls", "", "List the users and their tokens' ids", 0, 0, NULL, list, ADMINISTERS};
