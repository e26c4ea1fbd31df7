/* Validates tools of the kinds command, http, sql and mcp. */
#include <ctype.h>
#include <strings.h>

#include "base/plain_http.h"
#include "base/schema.h"
#include "config/placeholders.h"
#include "config/url_host.h"
#include "config/validate/config.h"

/* An argument must not set a variable that controls a shell or a loader. Those are in upper case,
 * apart from the few that are listed here. */
static bool is_safe_variable(const char *name)
{
    return !name[strspn(name, LETTERS)] && islower((uint8_t)*name) && !strcasestr(name, "_proxy") &&
           strncasecmp(name, "npm_config_", 11) != 0 && !starts_with(name, "reins_");
}

int rule_check_command(const struct config *config, const cJSON *tool, struct error *err)
{
    (void)config;
    const cJSON *parameter;
    cJSON_ArrayForEach(parameter, json_get(tool, "parameters"))
        if (!is_safe_variable(parameter->string))
            return error_set(
                err, ERR_USAGE,
                "Begin it with a lower-case letter, use letters, digits and underscores, "
                "and avoid *_proxy, npm_config_* and reins_*.",
                ".parameters.%s: an argument must not set a variable of this name",
                parameter->string);
    if (rule_needs(tool, "run", err) < 0)
        return -1;
    return rule_needs(tool, "description", err);
}

static int unknown_parameter(const cJSON *tool, const char *name, struct error *err)
{
    struct list known = {0};
    schema_keys(json_get(tool, "parameters"), &known);
    schema_unknown(err, "parameter", name, &known);
    list_release(&known);
    return -1;
}

/* Which placeholders a key's value may contain, besides {{$user}}. */
enum { ALLOW_ARGUMENTS = 1, ALLOW_OPTIONAL = 2, ALLOW_SECRET = 4 };

static int check_placeholder(const cJSON *tool, const char *name, unsigned allowed,
                             struct error *err)
{
    const cJSON *parameter = json_get(json_get(tool, "parameters"), name);
    if (streq(name, PLACEHOLDER_USER) ||
        (streq(name, PLACEHOLDER_SECRET) && allowed & ALLOW_SECRET))
        return 0;
    if (streq(name, PLACEHOLDER_SECRET))
        return error_set(err, ERR_USAGE, "Put it in a header, and name the tool's \"secret\".",
                         "{{$secret}} is not allowed here");
    if (!(allowed & ALLOW_ARGUMENTS))
        return error_set(err, ERR_USAGE, "Remove it.",
                         "the argument {{%.100s}} is not allowed here", name);
    if (!parameter)
        return unknown_parameter(tool, name, err);
    if (allowed & ALLOW_OPTIONAL || json_get(parameter, "default") ||
        !json_bool(parameter, "optional", false))
        return 0;
    return error_set(err, ERR_USAGE, "Give it a \"default\", or leave it out of the pattern.",
                     "{{%s}} is optional, so it may have no value", name);
}

/* Checks every string in `value`, at any depth. */
static int check_placeholders(const cJSON *tool, const cJSON *value, unsigned allowed,
                              struct error *err)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, value)
        if (check_placeholders(tool, member, allowed, err) < 0)
            return -1;
    const char *at = cJSON_IsString(value) ? value->valuestring : "";
    struct buf text = {0};
    int result = 0;
    for (char *name; result == 0 && (name = placeholders_next(&at, &text, NULL)); free(name))
        result = check_placeholder(tool, name, allowed, err);
    buf_release(&text);
    return result;
}

static int check_key(const cJSON *tool, const char *key, unsigned allowed, struct error *err)
{
    if (check_placeholders(tool, json_get(tool, key), allowed, err) < 0)
        return rule_at_key(err, key);
    return 0;
}

static int check_url(const char *url, struct url_host *target, struct error *err)
{
    const char *host = strstr(url, "://"), *placeholder = strchr(url, '{');
    if (host && placeholder && placeholder <= host + 3 + strcspn(host + 3, "/?"))
        return error_set(err, ERR_USAGE, "Put placeholders after the first slash of the path.",
                         ".url: an argument cannot choose the host");
    char *filled = placeholders_fill(url, "x");
    bool is_valid = !strpbrk(filled, "{}#") && url_host_parse(target, filled);
    free(filled);
    if (!is_valid)
        return error_set(
            err, ERR_USAGE,
            "Begin it with https:// or http://, write a placeholder as {{name}}, and leave "
            "out spaces and #.",
            ".url: not a URL's pattern");
    if (target->has_login)
        return error_set(err, ERR_USAGE, "Use \"secret\".",
                         ".url: a login in the URL would not be kept secret");
    return 0;
}

static int check_secret_use(const struct config *config, const cJSON *tool,
                            const struct url_host *target, struct error *err)
{
    const char *name = json_string(tool, "secret", NULL);
    const cJSON *secret = config_entry(config, "secrets", name);
    if (name && !secret) {
        config_unknown(config, "secrets", "secret", name, err);
        return rule_at_key(err, "secret");
    }
    if (!name && (target->has_login || headers_have_credential(json_get(tool, "headers"))))
        return plain_http_check(json_string(tool, "url", ""), ".url: a credential",
                                "Use an https:// URL.", err);
    if (!name || url_host_may_have(target, secret))
        return 0;
    return error_set(
        err, ERR_USAGE,
        "Add that to the secret's \"hosts\", if it may go there; without TLS, as http://name.",
        ".secret: \"%s\" is not for %s:%d", name, target->host, target->port);
}

int rule_check_http(const struct config *config, const cJSON *tool, struct error *err)
{
    struct url_host target;
    if (json_get(tool, "body") && strstr("GET HEAD", json_string(tool, "method", "GET")))
        return error_set(err, ERR_USAGE, "Set the \"method\", or remove it.",
                         ".body: GET and HEAD have none");
    if (rule_needs(tool, "url", err) < 0 || rule_needs(tool, "description", err) < 0 ||
        check_url(json_string(tool, "url", ""), &target, err) < 0 ||
        check_key(tool, "url", ALLOW_ARGUMENTS, err) < 0 ||
        check_key(tool, "body", ALLOW_ARGUMENTS | ALLOW_OPTIONAL, err) < 0 ||
        check_key(tool, "headers", json_get(tool, "secret") ? ALLOW_SECRET : 0, err) < 0 ||
        rule_check_headers(json_get(tool, "headers"), err) < 0)
        return -1;
    if (host_rules_check(json_get(tool, "redirect_hosts"), false, err) < 0)
        return rule_at_key(err, "redirect_hosts");
    return check_secret_use(config, tool, &target, err);
}

static int check_statement(const cJSON *tool, struct error *err)
{
    const char *at = json_string(tool, "statement", "");
    const cJSON *parameters = json_get(tool, "parameters"), *parameter;
    struct buf text = {0};
    struct list used = {0};
    int result = 0;
    for (char *name; result == 0 && (name = placeholders_next_in_sql(&at, &text));
         list_take(&used, name))
        if (!streq(name, "user") && !json_get(parameters, name))
            result = unknown_parameter(tool, name, err);
    cJSON_ArrayForEach(parameter, parameters)
        if (result == 0 && !list_has(&used, parameter->string))
            result = error_set(err, ERR_USAGE, "Write it there with a $, outside any quotes.",
                               "the parameter \"%s\" is not used", parameter->string);
    buf_release(&text);
    list_release(&used);
    return result < 0 ? rule_at_key(err, "statement") : 0;
}

static bool has_password(const char *connection)
{
    if (strstr(connection, "password=") || strstr(connection, "password ="))
        return true;
    const char *scheme_end = strstr(connection, "://");
    if (!scheme_end)
        return false;
    const char *login = scheme_end + 3;
    size_t size = strcspn(login, "@/");
    return login[size] == '@' && memchr(login, ':', size);
}

static int check_login(const cJSON *tool, struct error *err)
{
    static const char *const keys[] = {"role", "password", "passwords"};
    const cJSON *password;
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_get(tool, keys[i]) && json_get(tool, "sqlite"))
            return error_set(err, ERR_USAGE, "Remove it.", ".%s: SQLite has no logins", keys[i]);
    if (has_password(json_string(tool, "postgresql", "")))
        return error_set(err, ERR_USAGE, "Use \"password\", which says where the secret is.",
                         ".postgresql: a password in here would not be kept secret");
    cJSON_ArrayForEach(password, json_get(tool, "passwords"))
        if (rule_check_secret(password, "passwords", err) < 0)
            return -1;
    if (rule_check_secret(json_get(tool, "password"), "password", err) < 0)
        return -1;
    return check_key(tool, "role", 0, err);
}

int rule_check_sql(const struct config *config, const cJSON *tool, struct error *err)
{
    (void)config;
    if (!json_get(tool, "sqlite") == !json_get(tool, "postgresql"))
        return error_set(err, ERR_USAGE, "Give one of them.",
                         ": a sql tool has \"sqlite\" or \"postgresql\"");
    if (json_get(json_get(tool, "parameters"), "user"))
        return error_set(err, ERR_USAGE, "Give it another name.",
                         ".parameters.user: $user is always the job's owner");
    if (!json_get(tool, "statement") &&
        (json_get(tool, "parameters") || !json_bool(tool, "read_only", true)))
        return error_set(err, ERR_USAGE, "Add a \"statement\".",
                         ": free queries only read, and have no parameters");
    if (rule_needs(tool, "description", err) < 0 || check_statement(tool, err) < 0)
        return -1;
    return check_login(tool, err);
}

static int check_absent(const cJSON *tool, const char *keys, const char *server_kind,
                        struct error *err)
{
    struct list names = {0};
    int result = 0;
    list_split(&names, keys, ' ');
    for (size_t i = 0; result == 0 && i < names.count; i++)
        if (json_get(tool, names.items[i]))
            result = error_set(err, ERR_USAGE, "Remove it.", ".%s: this is not for a server %s",
                               names.items[i], server_kind);
    list_release(&names);
    return result;
}

static int check_mcp_url(const struct config *config, const cJSON *tool, struct error *err)
{
    struct url_host target;
    if (strchr(json_string(tool, "url", ""), '{'))
        return error_set(err, ERR_USAGE, "Remove it.", ".url: a placeholder is not allowed here");
    if (check_absent(tool, "env folder vm", "with a \"url\"", err) < 0 ||
        check_url(json_string(tool, "url", ""), &target, err) < 0 ||
        check_key(tool, "headers", json_get(tool, "secret") ? ALLOW_SECRET : 0, err) < 0 ||
        rule_check_headers(json_get(tool, "headers"), err) < 0)
        return -1;
    return check_secret_use(config, tool, &target, err);
}

int rule_check_mcp(const struct config *config, const cJSON *tool, struct error *err)
{
    const cJSON *variable;
    if (!json_get(tool, "command") == !json_get(tool, "url"))
        return error_set(err, ERR_USAGE, "Give one of them.",
                         ": an mcp tool has a \"command\" or a \"url\"");
    if (json_get(tool, "url"))
        return check_mcp_url(config, tool, err);
    cJSON_ArrayForEach(variable, json_get(tool, "env")) {
        if (cJSON_IsObject(variable) && json_get(tool, "vm"))
            return error_set(err, ERR_USAGE, "Name it among the VM's \"secrets\" instead.",
                             ".env.%.100s: a secret is never put into a VM", variable->string);
        if (rule_check_secret(variable, "env", err) < 0)
            return -1;
    }
    if (config_check_env(json_get(tool, "env"), err) < 0)
        return rule_at_key(err, "env");
    if (json_get(tool, "vm") && check_absent(tool, "folder read_only", "on a VM", err) < 0)
        return -1;
    return check_absent(tool, "headers secret ca", "with a \"command\"", err);
}
