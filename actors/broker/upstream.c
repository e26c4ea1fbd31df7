#include "actors/broker/upstream.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <stdio.h>

#define MAX_REPLY_SIZE (32 * KIB)

/* Returns the name of the lower-case variable if that is set and not empty, or else the other. */
static const char *choose(const char *lower, const char *upper)
{
    const char *value = getenv(lower);
    return value && *value ? lower : upper;
}

/* An entry of no_proxy is an address, a network, or a name that also covers its subdomains. */
static bool entry_covers(const char *entry, const struct target *target)
{
    const char *slash = strchr(entry, '/');
    if (slash) {
        char *network = xmemdup(entry, (size_t)(slash - entry));
        unsigned long bits = strtoul(slash + 1, NULL, 10);
        bool covers = bits <= (strchr(network, ':') ? 128 : 32) &&
                      address_is_within(target->host, network, (unsigned)bits);
        free(network);
        return covers;
    }
    struct host_rule rule = {.port = PORT_WEB};
    entry += starts_with(entry, "*.");
    entry += *entry == '.';
    if ((!host_normalize(rule.host, entry, strlen(entry)) && !host_rule_parse(entry, &rule)) ||
        (rule.port > 0 && rule.port != target->port))
        return false;
    char *suffix = xformat(".%s", rule.host);
    bool covers = streq(rule.host, "*") || streq(rule.host, target->host) ||
                  (!host_is_address(target->host) && ends_with(target->host, suffix));
    free(suffix);
    return covers;
}

bool upstream_is_bypassed(const char *no_proxy, const struct target *target)
{
    bool is_bypassed = false;
    for (const char *at = no_proxy + strspn(no_proxy, ", "); *at && !is_bypassed;
         at += strspn(at, ", ")) {
        char *entry = xmemdup(at, strcspn(at, ", "));
        is_bypassed = entry_covers(entry, target);
        at += strlen(entry);
        free(entry);
    }
    return is_bypassed;
}

static char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    char *copy = xstrdup(text);
    curl_free(text);
    return copy;
}

static bool parse(const char *value, struct upstream *proxy)
{
    CURLU *url = curl_url();
    char *whole = xformat("%s%s", strstr(value, "://") ? "" : "http://", value);
    bool is_valid = curl_url_set(url, CURLUPART_URL, whole, 0) == CURLUE_OK;
    char *scheme = url_part(url, CURLUPART_SCHEME, 0), *host = url_part(url, CURLUPART_HOST, 0);
    char *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    char *user = url_part(url, CURLUPART_USER, CURLU_URLDECODE);
    char *password = url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE);
    is_valid = is_valid && streq(scheme, "http") && host && port &&
               host_normalize(proxy->host, host, strlen(host));
    proxy->port = is_valid ? (int)strtol(port, NULL, 10) : 0;
    if (is_valid && user)
        proxy->credential = xformat("%s:%s", user, password ? password : "");
    char *parts[] = {whole, scheme, host, port, user, password};
    for (size_t i = 0; i < COUNT(parts); i++)
        free(parts[i]);
    curl_url_cleanup(url);
    return is_valid;
}

int upstream_find(const struct target *target, struct upstream *proxy, struct error *err)
{
    const char *variable =
        target->is_tls ? choose("https_proxy", "HTTPS_PROXY") : choose("http_proxy", "HTTP_PROXY");
    const char *value = getenv(variable), *no_proxy = getenv(choose("no_proxy", "NO_PROXY"));
    *proxy = (struct upstream){.variable = variable};
    /* A loopback address means this machine, not the proxy's, so it is never proxied. */
    if (!value || !*value || address_is_loopback(target->host) ||
        streq(target->host, "localhost") || upstream_is_bypassed(no_proxy ? no_proxy : "", target))
        return 0;
    /* The VM sees this error, so it must not quote the value, which may contain a password. */
    if (!parse(value, proxy))
        return error_set(
            err, ERR_UNAVAILABLE,
            "The operator can set it to http://HOST:PORT, or add the host to no_proxy.",
            "the %s of reins names no plain HTTP proxy", variable);
    return 0;
}

void upstream_release(struct upstream *proxy)
{
    string_set(&proxy->credential, NULL);
}

void upstream_write_password(const struct upstream *proxy, struct buf *out)
{
    if (!proxy->credential)
        return;
    size_t size = strlen(proxy->credential);
    char *encoded = xcalloc(size + 3, 2);
    EVP_EncodeBlock((uint8_t *)encoded, (const uint8_t *)proxy->credential, (int)size);
    buf_printf(out, "Proxy-Authorization: Basic %s\r\n", encoded);
    free(encoded);
}

void upstream_write_connect(const struct upstream *proxy, const struct target *target,
                            struct buf *out)
{
    struct target_text server = target_text(target->host, target->port);
    buf_printf(out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", server.text, server.text);
    upstream_write_password(proxy, out);
    buf_puts(out, "\r\n");
}

void upstream_fill_error(const struct upstream *proxy, const char *problem, struct error *err)
{
    error_fill(err, ERR_UNAVAILABLE, NULL, "cannot connect through the proxy %s: %s",
               target_text(proxy->host, proxy->port).text, problem);
    error_remedy(err, "The operator can check %s, or add the host to no_proxy.", proxy->variable);
}

int upstream_read_reply(const struct upstream *proxy, struct buf *in, bool has_ended,
                        struct error *err)
{
    const char *text = buf_text(in), *end = memmem(text, in->size, "\r\n\r\n", 4);
    if (!end && !has_ended && in->size < MAX_REPLY_SIZE)
        return 0;
    bool is_http = end && starts_with(text, "HTTP/1.") && strchr(text, ' ');
    long status = is_http ? strtol(strchr(text, ' '), NULL, 10) : 0;
    if (is_http && status / 100 == 2) {
        buf_drop_front(in, (size_t)(end - text) + 4);
        return 1;
    }
    char problem[48] = "it sent no HTTP reply";
    if (is_http)
        snprintf(problem, sizeof problem, "it answered %ld", status);
    upstream_fill_error(proxy, problem, err);
    return -1;
}
