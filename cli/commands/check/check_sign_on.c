#include "actors/service/sign_on/probe.h"
#include "cli/commands/check/checker.h"

static void check_redirect(const struct checker *checker, const struct oidc_config *oidc)
{
    char *uri = oidc_redirect_uri(oidc);
    char *detail = xformat("the provider must have the redirect URI %s", or_empty(uri));
    if (uri)
        checker_report(checker, "sign-on", "redirect", detail, 0, NULL);
    else
        checker_warn(checker, "sign-on", "redirect",
                     "without server.url, it is whatever address the browser has used");
    free(detail);
    free(uri);
}

static void check_names(const struct checker *checker, const struct oidc_config *oidc)
{
    const char *tool = oidc_tool_given_names(checker->config);
    if (!tool || oidc->has_name_claim)
        return;
    char *detail = xformat("tools.%s is given each person's name; set \"name_claim\" to a claim "
                           "that people cannot choose",
                           tool);
    checker_warn(checker, "sign-on", "names", detail);
    free(detail);
}

void check_sign_on(const struct checker *checker)
{
    struct oidc_config oidc;
    struct error err;
    if (!oidc_config_read(&oidc, checker->config))
        return;
    char *found = probe_provider(&oidc, checker->cancelled, &err);
    checker_report(checker, "sign-on", oidc.issuer, found, found ? 0 : -1, &err);
    free(found);
    check_redirect(checker, &oidc);
    check_names(checker, &oidc);
    if (oidc_config_admits_all(&oidc))
        checker_warn(checker, "sign-on", "access",
                     "everybody with an account at the provider may sign in; \"allow_groups\" "
                     "limits that");
    if (store_is_shared(checker->store) && !json_get(checker->config->root, "encryption_key"))
        checker_warn(checker, "sign-on", "refresh tokens",
                     "without \"encryption_key\", people can sign in on only one server");
}
