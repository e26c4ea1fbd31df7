#include "config/secret_scope.h"

#include <curl/curl.h>
#include <strings.h>

#include "base/wildcard.h"

/* An absent list allows every word. */
static bool has_word(const cJSON *words, const char *word)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, words)
        if (!strcasecmp(item->valuestring, word))
            return true;
    return !words;
}

bool secret_allows_header(const cJSON *secret, const char *name)
{
    return has_word(json_get(secret, "headers"), name);
}

/* TRACE echoes the request, which would reveal the secret. */
bool secret_allows_method(const cJSON *secret, const char *method)
{
    return !streq(method, "TRACE") && has_word(json_get(secret, "methods"), method);
}

/* Whether a server could resolve the path to somewhere outside the prefix that it starts with. */
static bool may_escape(const char *path)
{
    static const char *const marks[] = {"/..", "\\", ";", "%2e", "%2f", "%5c", "%25", "%00"};
    for (size_t i = 0; i < COUNT(marks); i++)
        if (strcasestr(path, marks[i]))
            return true;
    return false;
}

bool secret_allows_path(const cJSON *secret, const char *path_and_query)
{
    const cJSON *patterns = json_get(secret, "paths"), *item;
    char *path = xmemdup(path_and_query, strcspn(path_and_query, "?"));
    bool found = false;
    cJSON_ArrayForEach(item, patterns) {
        const char *pattern = item->valuestring;
        char *below = xformat("%s%s**", pattern, ends_with(pattern, "/") ? "" : "/");
        found |= wildcard_match(pattern, path) || wildcard_match(below, path);
        free(below);
    }
    found = !patterns || (found && !may_escape(path));
    free(path);
    return found;
}

bool secret_allows_url(const cJSON *secret, const char *url)
{
    char *path = NULL;
    CURLU *parts = curl_url();
    bool allows = !curl_url_set(parts, CURLUPART_URL, url, 0) &&
                  !curl_url_get(parts, CURLUPART_PATH, &path, 0) &&
                  secret_allows_path(secret, path);
    curl_free(path);
    curl_url_cleanup(parts);
    return allows;
}
