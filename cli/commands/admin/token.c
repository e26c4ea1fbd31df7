#include "cli/commands/admin/token.h"

#include "base/clock.h"
#include "cli/ui/table.h"
#include "store/tokens.h"

static void print_token(const cJSON *reply)
{
    print_member(reply, "token", "\n");
}

int token_make(const struct arguments *arguments, enum operation operation, cJSON *params,
               struct error *err)
{
    double days = 0;
    if (flag_number(arguments, "--days", false, MAX_TOKEN_DAYS, &days, err) < 0) {
        cJSON_Delete(params);
        return -1;
    }
    if (days)
        json_set_number(params, "days", days);
    flag_to_param(arguments, "--label", params);
    return client_print(arguments->client, client_call(arguments->client, operation, params, err),
                        print_token);
}

static void print_revoked(const cJSON *reply)
{
    (void)reply;
    puts("Revoked.");
}

int token_revoke(struct client *client, const char *user, const char *id, struct error *err)
{
    /* The id goes into a URL, which a proxy may log. */
    if (!*id || strlen(id) > strlen("01234567"))
        return error_set(err, ERR_USAGE, "`reins token ls` shows the tokens' ids.",
                         "a token is revoked by its id, which has 8 digits");
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "user", user);
    json_set_string(params, "token", id);
    return client_print(client, client_call(client, OP_REVOKE_TOKEN, params, err), print_revoked);
}

static int add(const struct arguments *arguments, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    flag_to_param(arguments, "--user", params);
    return token_make(arguments, OP_ADD_TOKEN, params, err);
}

static int revoke_one(const struct arguments *arguments, struct error *err)
{
    return token_revoke(arguments->client, flag_text(arguments, "--user"),
                        arguments_word(arguments, 0), err);
}

static void add_row(struct table *table, const cJSON *token)
{
    double expires = json_number(token, "expires", 0), used = json_number(token, "used", 0);
    struct table_time last_use = used ? table_time(used) : (struct table_time){"never"};
    char *until =
        xformat("%s%s", table_time(expires).text, expires > clock_wall() ? "" : " (expired)");
    table_row(table, json_string(token, "id", ""), json_string(token, "user", ""),
              table_time(json_number(token, "created", 0)).text, until,
              json_bool(token, "current", false) ? "now" : last_use.text,
              json_string(token, "label", ""), NULL);
    free(until);
}

static void print_table(const cJSON *reply)
{
    struct table table = {0};
    const cJSON *token;
    table_row(&table, "ID", "USER", "CREATED", "EXPIRES", "LAST USED", "LABEL", NULL);
    cJSON_ArrayForEach(token, json_get(reply, "tokens"))
        add_row(&table, token);
    table_print(&table, "There are no tokens.");
}

static int list(const struct arguments *arguments, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    flag_to_param(arguments, "--user", params);
    if (flag_text(arguments, "--all"))
        json_set_bool(params, "all", true);
    return client_print(arguments->client,
                        client_call(arguments->client, OP_LIST_TOKENS, params, err), print_table);
}

#define USER_FLAG                                                                                  \
    {                                                                                              \
        "--user", "NAME", "for an admin: this user instead of you"                                 \
    }
static const struct flag list_flags[] = {
    USER_FLAG, {"--all", NULL, "for an admin: everybody's tokens"}, {0}};
static const struct flag add_flags[] = {LABEL_FLAG, DAYS_FLAG, USER_FLAG, {0}};
static const struct flag revoke_flags[] = {USER_FLAG, {0}};

const struct command token_ls_command = {
    "token ls", "", "List your tokens, and their last use", 0, 0, list_flags, list, USES_SERVICE};
const struct command token_add_command = {
    "token add", "", "Print a new token of yours", 0, 0, add_flags, add, USES_SERVICE};
const struct command token_revoke_command = {
    .name = "token revoke",
    .words = "ID",
    .summary = "Revoke a token of yours, or the `current` one, or `all`",
    .min = 1,
    .max = 1,
    .flags = revoke_flags,
    .run = revoke_one,
    .scope = USES_SERVICE};
