#include "actors/service/sign_on/claims.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "base/url_encoding.h"
#include "store/groups.h"

#define GOOGLE "https://accounts.google.com"
#define MAX_GROUPS 1000
#define MAX_SUGGESTED_NAME 56

/* A name such as "realm_access.roles" is a path, unless a claim has that whole name. */
static const cJSON *find_claim(const cJSON *claims, const char *name)
{
    const char *dot = strchr(name, '.');
    if (json_get(claims, name) || !dot)
        return json_get(claims, name);
    char *first = xmemdup(name, (size_t)(dot - name));
    const cJSON *found = find_claim(json_get(claims, first), dot + 1);
    free(first);
    return found;
}

bool claims_have_groups(const struct oidc_config *oidc, const cJSON *claims)
{
    const cJSON *claim = find_claim(claims, oidc->groups_claim);
    return cJSON_IsArray(claim) || cJSON_IsString(claim);
}

static void read_groups(const cJSON *claim, struct list *groups)
{
    const cJSON *item;
    if (cJSON_IsString(claim))
        list_add(groups, claim->valuestring);
    cJSON_ArrayForEach(item, claim)
        if (cJSON_IsString(item))
            list_add(groups, item->valuestring);
}

static bool has_one_of(const struct list *groups, const cJSON *wanted)
{
    const cJSON *group;
    cJSON_ArrayForEach(group, wanted)
        if (list_has(groups, group->valuestring))
            return true;
    return false;
}

/* Anybody who once had mail at an address can have a private Google account with it. Such an
 * account has no "hd", and the address's company cannot close it. */
static bool has_verified_address(const struct oidc_config *oidc, const cJSON *claims)
{
    if (urls_equal_but_for_slash(oidc->issuer, GOOGLE) && !json_string(claims, "hd", NULL) &&
        !ends_with(json_string(claims, "email", ""), "@gmail.com"))
        return false;
    /* Some providers send the flag as text. */
    return json_bool(claims, "email_verified", false) ||
           streq(json_string(claims, "email_verified", ""), "true");
}

static bool has_allowed_address(const struct oidc_config *oidc, const cJSON *claims)
{
    const char *at = strrchr(json_string(claims, "email", ""), '@');
    const cJSON *domain;
    if (!at || !has_verified_address(oidc, claims))
        return false;
    cJSON_ArrayForEach(domain, oidc->allow_domains)
        if (!strcasecmp(at + 1, domain->valuestring))
            return true;
    return false;
}

static int check_admitted(const struct oidc_config *oidc, const cJSON *claims,
                          const struct list *groups, struct error *err)
{
    static const char remedy[] = "Ask the operator for access.";
    if (oidc->allow_groups && !has_one_of(groups, oidc->allow_groups) &&
        !has_one_of(groups, oidc->admin_groups))
        return error_set(err, ERR_DENIED, remedy, "the account is in no group that may sign in");
    if (oidc->allow_domains && !has_allowed_address(oidc, claims))
        return error_set(err, ERR_DENIED, remedy,
                         "the account has no verified e-mail address in a domain that may sign in");
    return 0;
}

static bool is_kept(const struct oidc_config *oidc, const char *group)
{
    const cJSON *pattern;
    cJSON_ArrayForEach(pattern, oidc->keep_groups)
        if (fnmatch(pattern->valuestring, group, 0) == 0)
            return true;
    return !oidc->keep_groups;
}

/* A policy may restrict a group, so to drop one silently could give a person more rights. */
static int keep_group(struct list *kept, const char *group, struct error *err)
{
    static const char remedy[] = "The operator can choose groups with server.oidc.keep_groups.";
    if (!groups_name_is_valid(group))
        return error_set(
            err, ERR_DENIED, remedy,
            "the name of one of the account's groups is too long, or is not plain text");
    list_add_once(kept, group);
    if (kept->count > MAX_GROUPS)
        return error_set(err, ERR_DENIED, remedy, "the account is in more than %d groups",
                         MAX_GROUPS);
    return 0;
}

static bool is_listed(const cJSON *names, const char *group)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, names)
        if (streq(name->valuestring, group))
            return true;
    return false;
}

/* A name such as "acme:dev" or "acme/dev" is evidently meant to be the forge's. */
static bool is_unvouched(const struct provider *provider, const char *group)
{
    const struct oidc_config *oidc = provider->oidc;
    return !oidc->keep_groups && provider_is_forge(provider) && !strpbrk(group, ":/") &&
           !is_listed(oidc->allow_groups, group) && !is_listed(oidc->admin_groups, group);
}

int claims_read_rights(const struct provider *provider, const cJSON *claims, struct rights *rights,
                       struct error *err)
{
    const struct oidc_config *oidc = provider->oidc;
    struct list groups = {0};
    /* Entra sends a link instead of a long list. */
    if (!claims_have_groups(oidc, claims) &&
        json_get(json_get(claims, "_claim_names"), oidc->groups_claim))
        return error_set(err, ERR_DENIED, "The operator must have the provider send fewer.",
                         "the account is in too many groups for the provider to list");
    read_groups(find_claim(claims, oidc->groups_claim), &groups);
    int result = check_admitted(oidc, claims, &groups, err);
    rights->admin = has_one_of(&groups, oidc->admin_groups);
    for (size_t i = 0; result == 0 && i < groups.count; i++)
        if (*groups.items[i] && is_kept(oidc, groups.items[i]))
            result = keep_group(&rights->groups, groups.items[i], err);
    for (size_t i = 0; i < rights->groups.count; i++)
        if (is_unvouched(provider, rights->groups.items[i]))
            list_add(&rights->unvouched, rights->groups.items[i]);
    list_release(&groups);
    return result;
}

/* Each run of other characters becomes one hyphen. */
static void add_plain_name(struct buf *name, const char *text)
{
    bool has_gap = false;
    for (const uint8_t *at = (const uint8_t *)text; *at && name->size < MAX_SUGGESTED_NAME; at++) {
        bool is_valid = isalnum(*at) || (name->size && strchr("._-@", *at));
        if (is_valid && has_gap && name->size)
            buf_putc(name, '-');
        if (is_valid)
            buf_putc(name, *at);
        has_gap = !is_valid;
    }
}

char *claims_suggest_name(const struct oidc_config *oidc, const cJSON *claims)
{
    const char *const sources[] = {oidc->name_claim, "email", "name", "sub"};
    struct buf name = {0};
    for (size_t i = 0; !name.size && i < COUNT(sources); i++)
        add_plain_name(&name, or_empty(cJSON_GetStringValue(find_claim(claims, sources[i]))));
    return name.size ? buf_detach(&name) : xstrdup("user");
}

bool claims_vouch_for_name(const struct oidc_config *oidc, const cJSON *claims, const char *name)
{
    const char *given = cJSON_GetStringValue(find_claim(claims, oidc->name_claim));
    if (streq(oidc->name_claim, "email") || (!given && !oidc->has_name_claim))
        return has_verified_address(oidc, claims) &&
               streq(json_string(claims, "email", NULL), name);
    return streq(given, name);
}
