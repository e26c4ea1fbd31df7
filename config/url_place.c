#include "config/url_place.h"

#include <curl/curl.h>
#include <stdio.h>
#include <strings.h>

bool url_place_parse(struct url_place *place, const char *url)
{
    char *host = NULL, *port = NULL, *user = NULL;
    CURLU *parts = curl_url();
    *place = (struct url_place){.is_secure = starts_with(url, "https://")};
    bool is_valid = (place->is_secure || starts_with(url, "http://")) &&
                    !curl_url_set(parts, CURLUPART_URL, url, 0) &&
                    !curl_url_get(parts, CURLUPART_HOST, &host, 0) &&
                    !curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) &&
                    strlen(host) < sizeof place->host;
    if (is_valid) {
        snprintf(place->host, sizeof place->host, "%s", host);
        place->port = (int)strtol(port, NULL, 10);
        place->has_login = !curl_url_get(parts, CURLUPART_USER, &user, 0);
    }
    curl_free(host);
    curl_free(port);
    curl_free(user);
    curl_url_cleanup(parts);
    return is_valid;
}

static bool matches(const char *item, const char *name)
{
    if (!starts_with(item, "*."))
        return !strcasecmp(item, name);
    size_t size = strlen(item + 1);
    return strlen(name) > size && !strcasecmp(name + strlen(name) - size, item + 1);
}

bool url_place_is_among(const struct url_place *place, const cJSON *hosts)
{
    const cJSON *item;
    char with_port[sizeof place->host + 16];
    bool is_usual = place->port == (place->is_secure ? 443 : 80);
    snprintf(with_port, sizeof with_port, "%s:%d", place->host, place->port);
    cJSON_ArrayForEach(item, hosts)
        if (matches(item->valuestring, with_port) ||
            (is_usual && matches(item->valuestring, place->host)))
            return true;
    return false;
}
