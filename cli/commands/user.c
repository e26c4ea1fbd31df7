#include <stdio.h>

#include "base/clock.h"
#include "cli/context.h"
#include "cli/ui/table.h"
#include "store/users.h"

typedef int user_function(struct store *store, const struct arguments *arguments,
                          struct error *err);

static const char *name_of(const struct arguments *arguments)
{
    return arguments->words.items[0];
}

static int read_expiry(const struct arguments *arguments, double *expires, struct error *err)
{
    double days = DEFAULT_TOKEN_DAYS;
    int result = flag_number(arguments, "--days", false, 36500, &days, err);
    *expires = clock_wall() + days * 86400;
    return result;
}

/* Prints `text` for a person, or with --json the user and `key` set to `value`. */
static int report(const struct arguments *arguments, const char *key, const char *value,
                  const char *text)
{
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "user", name_of(arguments));
    json_set_string(result, key, value);
    if (wants_json(arguments))
        print_json(result);
    else
        puts(text);
    cJSON_Delete(result);
    return EXIT_DONE;
}

static int issue_token(struct store *store, const struct arguments *arguments, struct error *err)
{
    double expires;
    if (read_expiry(arguments, &expires, err) < 0)
        return -1;
    char *token = users_new_token(store, name_of(arguments), expires, err);
    int code = token ? report(arguments, "token", token, token) : -1;
    free(token);
    return code;
}

static int put(struct store *store, const struct arguments *arguments, bool is_new,
               struct error *err)
{
    struct caller person = {.user = arguments->words.items[0],
                            .admin = flag_text(arguments, "--admin"),
                            .groups = *flag_list(arguments, "--group")};
    for (size_t i = 0; i < person.groups.count; i++)
        if (users_check_name(person.groups.items[i], true, err) < 0)
            return -1;
    if (users_check_name(person.user, false, err) < 0)
        return -1;
    return users_put(store, &person, is_new, err);
}

static int add(struct store *store, const struct arguments *arguments, struct error *err)
{
    double expires;
    if (read_expiry(arguments, &expires, err) < 0 || put(store, arguments, true, err) < 0)
        return -1;
    return issue_token(store, arguments, err);
}

static int set(struct store *store, const struct arguments *arguments, struct error *err)
{
    if (put(store, arguments, false, err) < 0)
        return -1;
    return report(arguments, "changed", "groups", "The user has these groups and rights now.");
}

static int token(struct store *store, const struct arguments *arguments, struct error *err)
{
    const char *id = flag_text(arguments, "--revoke");
    if (!id)
        return issue_token(store, arguments, err);
    if (users_revoke(store, name_of(arguments), streq(id, "all") ? NULL : id, err) < 0)
        return -1;
    return report(arguments, "revoked", id, "Revoked.");
}

static int remove_user(struct store *store, const struct arguments *arguments, struct error *err)
{
    char *now_called = NULL;
    int code = users_remove(store, name_of(arguments), &now_called, err);
    if (code == 0) {
        char *text = xformat("Removed, and their unfinished jobs are cancelled. Admins find their "
                             "jobs, memories and spending under the name %s.",
                             now_called);
        code = report(arguments, "removed", name_of(arguments), text);
        free(text);
    }
    free(now_called);
    return code;
}

static void add_row(struct table *table, const cJSON *user)
{
    struct list groups = {0};
    struct buf names = {0}, tokens = {0};
    const cJSON *token;
    json_strings(json_get(user, "groups"), &groups);
    list_join(&names, &groups, 20);
    cJSON_ArrayForEach(token, json_get(user, "tokens")) {
        buf_printf(&tokens, "%s%s", tokens.size ? ", " : "", json_string(token, "id", ""));
        double expires = json_number(token, "expires", 0);
        buf_printf(&tokens, " (%s %s)", expires > clock_wall() ? "until" : "expired",
                   table_time(expires).text);
    }
    table_row(table, json_string(user, "name", ""), json_bool(user, "admin", false) ? "yes" : "no",
              names.size ? names.data : "-", tokens.size ? tokens.data : "-", NULL);
    list_release(&groups);
    buf_release(&names);
    buf_release(&tokens);
}

static int list(struct store *store, const struct arguments *arguments, struct error *err)
{
    cJSON *root = cJSON_CreateObject(), *users = json_set(root, "users", cJSON_CreateArray()),
          *user;
    cJSON *removed = json_set(root, "removed", cJSON_CreateArray());
    int code = users_list(store, users, err) < 0 ? -1 : users_list_removed(store, removed, err);
    if (code == 0 && wants_json(arguments)) {
        print_json(root);
    } else if (code == 0) {
        struct table table = {0};
        table_row(&table, "NAME", "ADMIN", "GROUPS", "TOKENS", NULL);
        cJSON_ArrayForEach(user, users)
            add_row(&table, user);
        table_print(&table, "There are no users yet.");
        cJSON_ArrayForEach(user, removed)
            printf("%s was removed on %s.\n", json_string(user, "name", ""),
                   table_time(json_number(user, "removed", 0)).text);
    }
    cJSON_Delete(root);
    return code;
}

static int with_store(const struct arguments *arguments, user_function *act, struct error *err)
{
    struct context context = {.arguments = arguments};
    int code = context_open_store(&context, err);
    if (code == 0)
        code = act(context.services.store, arguments, err);
    if (code < 0 && (err->kind == ERR_NOT_FOUND || err->kind == ERR_CONFLICT))
        err->kind = ERR_USAGE;
    context_close(&context);
    return code;
}

static int run_add(const struct arguments *arguments, struct error *err)
{
    return with_store(arguments, add, err);
}

static int run_set(const struct arguments *arguments, struct error *err)
{
    return with_store(arguments, set, err);
}

static int run_token(const struct arguments *arguments, struct error *err)
{
    return with_store(arguments, token, err);
}

static int run_rm(const struct arguments *arguments, struct error *err)
{
    return with_store(arguments, remove_user, err);
}

static int run_ls(const struct arguments *arguments, struct error *err)
{
    return with_store(arguments, list, err);
}

#define DAYS_FLAG                                                                                  \
    {                                                                                              \
        "--days", "N", "the token expires after this long (default: 90)"                           \
    }
static const struct flag add_flags[] = {
    DAYS_FLAG,
    {"--group", "NAME", "a group that the user is in; may be repeated"},
    {"--admin", NULL, "the user sees and controls every job"},
    {0}};
static const struct flag token_flags[] = {
    DAYS_FLAG, {"--revoke", "ID", "revoke this token, or all, and make none"}, {0}};

const struct command user_add_command = {
    "user add", "NAME", "Add a user, and print their token", 1, 1, add_flags, .run = run_add};
const struct command user_set_command = {
    "user set", "NAME", "Replace a user's groups and rights", 1, 1, add_flags + 1, .run = run_set};
const struct command user_token_command = {
    "user token", "NAME", "Print a new token, or revoke one", 1, 1, token_flags, .run = run_token};
const struct command user_rm_command = {
    "user rm", "NAME", "Remove a user and their tokens", 1, 1, NULL, .run = run_rm};
const struct command user_ls_command = {
    "user ls", "", "List the users and their tokens' ids", 0, 0, NULL, .run = run_ls};
