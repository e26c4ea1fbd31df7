#include "base/plain_http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <strings.h>

#include "base/alloc.h"

static bool is_plain(const char *url)
{
    return strncasecmp(url, "http://", strlen("http://")) == 0;
}

/* Returns a copy of one part of the URL as curl parses it, or NULL. */
static char *url_part(const char *url, CURLUPart part)
{
    CURLU *parts = curl_url();
    char *found = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parts, part, &found, 0);
    char *copy = xstrdup(found);
    curl_free(found);
    curl_url_cleanup(parts);
    return copy;
}

/* Servers print 0.0.0.0 as their address, and Linux connects it to this machine. */
static bool is_this_machine(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == 127 || address.s_addr == INADDR_ANY;
    return !strcasecmp(host, "localhost") || streq(host, "[::1]");
}

bool plain_http_is_local(const char *url)
{
    char *host = is_plain(url) ? url_part(url, CURLUPART_HOST) : NULL;
    bool is_local = host && is_this_machine(host);
    free(host);
    return is_local;
}

bool plain_http_is_remote(const char *url)
{
    return is_plain(url) && !plain_http_is_local(url);
}

bool url_has_login(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    return scheme_end && memchr(scheme_end + 3, '@', strcspn(scheme_end + 3, "/?#"));
}

int plain_http_check(const char *url, const char *what, const char *remedy, struct error *err)
{
    if (!plain_http_is_remote(url))
        return 0;
    char *host = url_part(url, CURLUPART_HOST);
    error_fill(err, ERR_USAGE, remedy, "%s would go to %.200s unencrypted, over plain HTTP", what,
               host ? host : "another machine");
    free(host);
    return -1;
}
