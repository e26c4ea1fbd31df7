#include "config/oidc.h"

#include "base/plain_http.h"
#include "config/placeholders.h"
#include "config/url_host.h"
#include "config/validate/config.h"

#define DEFAULT_RECHECK_S 300
#define DEFAULT_GRACE_S (12 * 3600)
#define DEFAULT_SIGN_ON_DAYS 90

/* Anybody can get an account at these. */
static const char *const public_providers[] = {
    "accounts.google.com", "appleid.apple.com", "codeberg.org",   "gitea.com",
    "gitlab.com",          "huggingface.co",    "login.live.com", "slack.com"};

static const char *const own_parameters[] = {"client_id", "code_challenge", "code_challenge_method",
                                             "nonce",     "redirect_uri",   "scope",
                                             "state",     "response_mode",  "response_type"};

bool oidc_config_read(struct oidc_config *oidc, const struct config *config)
{
    const cJSON *server = json_get(config->root, "server"), *entry = json_get(server, "oidc");
    *oidc =
        (struct oidc_config){.issuer = json_string(entry, "issuer", ""),
                             .client_id = json_string(entry, "client_id", ""),
                             .groups_claim = json_string(entry, "groups_claim", "groups"),
                             .name_claim = json_string(entry, "name_claim", "preferred_username"),
                             .server_url = json_string(server, "url", NULL),
                             .client_secret = json_get(entry, "client_secret"),
                             .scopes = json_get(entry, "scopes"),
                             .parameters = json_get(entry, "parameters"),
                             .allow_groups = json_get(entry, "allow_groups"),
                             .allow_domains = json_get(entry, "allow_domains"),
                             .admin_groups = json_get(entry, "admin_groups"),
                             .keep_groups = json_get(entry, "keep_groups"),
                             .recheck_s = json_number(entry, "recheck_s", DEFAULT_RECHECK_S),
                             .grace_s = json_number(entry, "grace_s", DEFAULT_GRACE_S),
                             .token_days = json_number(entry, "token_days", DEFAULT_SIGN_ON_DAYS),
                             .has_name_claim = json_get(entry, "name_claim") != NULL};
    return entry != NULL;
}

bool oidc_config_admits_all(const struct oidc_config *oidc)
{
    return !oidc->allow_groups && !oidc->allow_domains;
}

static bool takes_name_as_role(const cJSON *tool)
{
    static const char name[] = "{{" PLACEHOLDER_USER "}}";
    return json_get(tool, "postgresql") &&
           streq(json_string(tool, "role", json_get(tool, "statement") ? NULL : name), name);
}

const char *oidc_tool_given_names(const struct config *config)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(config->root, "tools")) {
        char *text = json_text(tool);
        bool is_given = strstr(text, PLACEHOLDER_USER) || takes_name_as_role(tool);
        free(text);
        if (is_given)
            return tool->string;
    }
    return NULL;
}

char *oidc_stored_issuer(const struct oidc_config *oidc)
{
    return xmemdup(oidc->issuer, strlen(oidc->issuer) - ends_with(oidc->issuer, "/"));
}

char *oidc_redirect_uri(const struct oidc_config *oidc)
{
    const char *url = oidc->server_url;
    if (!url)
        return NULL;
    return xformat("%s%s", url, ends_with(url, "/") ? "" : "/");
}

static int check_issuer(const struct oidc_config *oidc, struct error *err)
{
    struct url_host place;
    if (!url_host_parse(&place, oidc->issuer) || place.has_login || strpbrk(oidc->issuer, "?#"))
        return error_set(err, ERR_USAGE, "Give it as https://HOST or https://HOST/PATH.",
                         ".issuer: not the URL of a provider");
    if (strstr(oidc->issuer, "/.well-known/"))
        return error_set(err, ERR_USAGE, "Give only the part before /.well-known.",
                         ".issuer: this is the URL of the provider's description");
    if (plain_http_check(oidc->issuer, ".issuer: the client's secret", "Begin it with https://.",
                         err) < 0)
        return -1;
    for (size_t i = 0; oidc_config_admits_all(oidc) && i < COUNT(public_providers); i++)
        if (streq(place.host, public_providers[i]))
            return error_set(err, ERR_USAGE, "Add \"allow_groups\" or \"allow_domains\".",
                             ": anybody can get an account at %s, and could then sign in",
                             place.host);
    return 0;
}

static int check_entry(const struct oidc_config *oidc, struct error *err)
{
    if (check_issuer(oidc, err) < 0 ||
        rule_check_secret(oidc->client_secret, "client_secret", err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(own_parameters); i++)
        if (json_get(oidc->parameters, own_parameters[i]))
            return error_set(err, ERR_USAGE, "Leave it out.", ".parameters: reins sets \"%s\"",
                             own_parameters[i]);
    if (oidc->grace_s < oidc->recheck_s)
        return error_set(err, ERR_USAGE, "Raise it, or lower \"recheck_s\".",
                         ".grace_s: access would end before the provider is asked again");
    if (oidc->server_url && plain_http_is_remote(oidc->server_url))
        return error_set(err, ERR_USAGE, "Begin server.url with https://.",
                         ": people would sign in over plain HTTP");
    return 0;
}

static int check_roles(const struct oidc_config *oidc, const cJSON *tools, struct error *err)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, tools)
        if (!oidc->has_name_claim && takes_name_as_role(tool))
            return error_set(err, ERR_USAGE,
                             "Give the tool's \"role\" a prefix, or set \"name_claim\" to a claim "
                             "that people cannot choose.",
                             ": a person could choose any role of tools.%s as their name",
                             tool->string);
    return 0;
}

int oidc_config_check(const struct config *config, struct error *err)
{
    struct oidc_config oidc;
    if (!oidc_config_read(&oidc, config))
        return 0;
    if (check_entry(&oidc, err) < 0 || check_roles(&oidc, json_get(config->root, "tools"), err) < 0)
        return error_set(err, ERR_USAGE, err->remedy, "server.oidc%s", err->cause);
    return 0;
}
