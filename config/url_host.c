#include "config/url_host.h"

#include <curl/curl.h>

bool headers_have_credential(const cJSON *headers)
{
    static const char *const signs[] = {"auth", "key", "token", "secret", "cookie", "password"};
    const cJSON *header;
    cJSON_ArrayForEach(header, headers)
        for (size_t i = 0; i < COUNT(signs); i++)
            if (cJSON_IsObject(header) || strcasestr(header->string, signs[i]))
                return true;
    return false;
}

bool url_host_parse(struct url_host *target, const char *url)
{
    char *host = NULL, *port = NULL, *user = NULL;
    CURLU *parts = curl_url();
    *target = (struct url_host){.is_secure = starts_with(url, "https://")};
    bool is_valid = (target->is_secure || starts_with(url, "http://")) &&
                    !curl_url_set(parts, CURLUPART_URL, url, 0) &&
                    !curl_url_get(parts, CURLUPART_HOST, &host, 0) &&
                    !curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) &&
                    host_normalize(target->host, host, strlen(host));
    if (is_valid) {
        target->port = (int)strtol(port, NULL, 10);
        target->has_login = !curl_url_get(parts, CURLUPART_USER, &user, 0);
    }
    curl_free(host);
    curl_free(port);
    curl_free(user);
    curl_url_cleanup(parts);
    return is_valid;
}

static bool is_among(const struct url_host *target, const cJSON *hosts, bool must_be_plain)
{
    const cJSON *item;
    struct host_rule rule;
    cJSON_ArrayForEach(item, hosts)
        if (host_rule_parse(item->valuestring, &rule) && (rule.is_plain || !must_be_plain) &&
            host_rule_matches(&rule, target->host, target->port))
            return true;
    return false;
}

bool url_host_is_among(const struct url_host *target, const cJSON *hosts)
{
    return is_among(target, hosts, false);
}

bool url_host_may_have(const struct url_host *target, const cJSON *secret)
{
    bool is_loopback = streq(target->host, "localhost") || streq(target->host, "::1") ||
                       (starts_with(target->host, "127.") && host_is_address(target->host));
    return is_among(target, json_get(secret, "hosts"), !target->is_secure && !is_loopback);
}
