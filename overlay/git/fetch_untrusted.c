#include "base/plain_http.h"
#include "overlay/git/fetch.h"

static size_t origin_size(const char *url)
{
    const char *authority = strstr(url, "://") + strlen("://");
    return (size_t)(authority - url) + strcspn(authority, "/");
}

static bool has_same_origin(const char *url, const char *other)
{
    return origin_size(url) == origin_size(other) && !strncmp(url, other, origin_size(url));
}

int fetch_untrusted_open(struct fetch *fetch, const struct fetch_rules *rules, struct error *err)
{
    const struct untrusted_source *source = rules->source->untrusted;
    char *pin = NULL;
    fetch->is_untrusted = true;
    if (source->check(source->context, fetch->url, &pin, err) < 0)
        return -1;
    fetch->git.isolated = true;
    fetch->git.settings = &fetch->settings;
    list_add(&fetch->settings, "http.followRedirects=false");
    if (pin)
        list_take(&fetch->settings, xformat("http.curloptResolve=%s", pin));
    free(pin);
    /* Without any HOME, curl would find the account's .netrc. */
    list_add_all(&fetch->env, "HOME=/dev/null", "GIT_ALLOW_PROTOCOL=http:https",
                 "GIT_HTTP_LOW_SPEED_LIMIT=1000", "GIT_HTTP_LOW_SPEED_TIME=120", NULL);
    if (has_same_origin(fetch->url, rules->project_url))
        fetch->token = xstrdup(source->token);
    repository_add_credentials(&fetch->env, fetch->url, fetch->token, NULL);
    return fetch->token ? plain_http_check(fetch->url, "the token", "Use an https URL.", err) : 0;
}

void fetch_untrusted_explain(struct error *err)
{
    static const struct {
        const char *symptom;
        enum error_kind kind;
        const char *remedy;
    } failures[] = {
        {"could not read Username", ERR_DENIED,
         "Check the URL. A private repository needs a token."},
        {"Authentication failed", ERR_DENIED, "Check the token."},
        {"returned error: 403", ERR_REFUSED, "Give the token the right to read the repository."},
        {"' not found", ERR_NOT_FOUND,
         "Check the URL, and that the token may read the repository."},
        {"returned error: 30", ERR_USAGE,
         "Redirects are not followed. Give the repository's present URL, or add \".git\" to it."},
        {"", ERR_USAGE, "Check the URL."}};
    for (size_t i = 0; err->kind == ERR_FAILED && i < COUNT(failures); i++)
        if (strstr(err->cause, failures[i].symptom))
            error_fill(err, failures[i].kind, failures[i].remedy, "%s", err->cause);
}
