/* The services that tools and outgoing webhooks call. No call is made, since it could have
 * effects. */
#include "actors/publish/webhook_slack.h"
#include "actors/tools/sql/sql.h"
#include "actors/tools/tool.h"
#include "cli/commands/check/check_http.h"
#include "config/secret_cache.h"

static void check_http_tool(const struct checker *checker, const cJSON *tool)
{
    struct error err;
    const char *url = json_string(tool, "url", ""), *host = strstr(url, "://");
    /* The rest of the URL may have placeholders. */
    size_t size = host ? (size_t)(host - url) + 3 + strcspn(host + 3, "/?") : 0;
    char *origin = xmemdup(url, size);
    int result = check_connect(checker, origin, json_string(tool, "ca", NULL), &err);
    checker_report(checker, "tool", tool->string,
                   "its host takes a connection; no request was sent", result, &err);
    free(origin);
}

static void try_sql(const struct checker *checker, const cJSON *tool, const char *name,
                    const char *owner)
{
    struct error err;
    const char *detail = "its database opens";
    if (!owner)
        detail = "its database answers; no user's role was tried";
    else if (json_get(tool, "statement"))
        detail = "its database accepts the statement, which was not run";
    int result = sql_try(tool, owner, CHECK_TIMEOUT_S, checker->cancelled, &err);
    if (result < 0 && !*err.remedy)
        error_remedy(&err, "Check the tool's entry in the config, and its database.");
    checker_report(checker, "tool", name, detail, result, &err);
}

/* The account that runs this command may have no role, although the owners of jobs do. */
static void check_sql_tool(const struct checker *checker, const cJSON *tool)
{
    const cJSON *password;
    bool needs_owner = json_get(tool, "postgresql") &&
                       (sql_role_is_per_user(tool) ||
                        (json_get(tool, "passwords") && !json_get(tool, "password")));
    try_sql(checker, tool, tool->string, needs_owner ? NULL : tool_user_of(NULL));
    cJSON_ArrayForEach(password, json_get(tool, "passwords")) {
        char *name = xformat("%s (%s)", tool->string, password->string);
        if (!*checker->cancelled)
            try_sql(checker, tool, name, password->string);
        free(name);
    }
}

void check_tools(const struct checker *checker)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(checker->config->root, "tools")) {
        const char *kind = *checker->cancelled ? "" : json_string(tool, "kind", "");
        if (streq(kind, "http"))
            check_http_tool(checker, tool);
        else if (streq(kind, "sql"))
            check_sql_tool(checker, tool);
    }
}

static int try_webhook(const struct checker *checker, const cJSON *webhook, struct error *err)
{
    bool is_slack = json_get(webhook, "slack");
    char *secret = is_slack ? webhook_slack_url(webhook, checker->cancelled, err)
                            : secrets_read(json_get(webhook, "secret"), checker->cancelled, err);
    if (!secret)
        return -1;
    int result =
        check_connect(checker, is_slack ? secret : json_string(webhook, "url", ""), NULL, err);
    free(secret);
    return result;
}

void check_webhooks(const struct checker *checker)
{
    const cJSON *webhook;
    struct error err;
    cJSON_ArrayForEach(webhook, json_get(checker->config->root, "webhooks"))
        if (!*checker->cancelled)
            checker_report(checker, "webhook", webhook->string,
                           "its secret can be read, and its host takes a connection; nothing was "
                           "sent",
                           try_webhook(checker, webhook, &err), &err);
}
