/* The config's "server.oidc". docs/sign-on.md describes it. */
#pragma once
#include "config/config.h"

/* Everything points into the config. Each cJSON but `client_secret` may be NULL. */
struct oidc_config {
    const char *issuer, *client_id, *groups_claim, *name_claim;
    const char *server_url; /* or NULL */
    const cJSON *client_secret, *scopes, *parameters;
    const cJSON *allow_groups, *allow_domains, *admin_groups, *keep_groups;
    double recheck_s, grace_s, token_days;
    bool has_name_claim; /* false if `name_claim` is the default */
};

/* Returns false if the config has no provider. The times have their defaults even then. */
bool oidc_config_read(struct oidc_config *oidc, const struct config *config);
/* Whether everybody with an account at the provider may sign in. */
bool oidc_config_admits_all(const struct oidc_config *oidc);
/* Returns the name of the first tool that is given the name of a job's owner, or NULL. */
const char *oidc_tool_given_names(const struct config *config);
/* The caller frees these two. The issuer is stored without a final slash, so that both spellings
 * name the same people. The redirect URI is the page's address, or NULL without "server.url". */
char *oidc_stored_issuer(const struct oidc_config *oidc);
char *oidc_redirect_uri(const struct oidc_config *oidc);
/* The rules that the schema cannot express. */
int oidc_config_check(const struct config *config, struct error *err);
