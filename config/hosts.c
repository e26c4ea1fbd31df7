#include "config/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>

bool host_is_address(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

bool host_normalize(char out[MAX_HOST], const char *text, size_t size)
{
    struct in6_addr address;
    if (size > 2 && *text == '[' && text[size - 1] == ']') {
        text++;
        size -= 2;
    }
    size -= size && text[size - 1] == '.';
    if (!size || size >= MAX_HOST)
        return false;
    for (size_t i = 0; i < size; i++)
        out[i] = (char)tolower((uint8_t)text[i]);
    out[size] = '\0';
    if (inet_pton(AF_INET6, out, &address) == 1)
        return IN6_IS_ADDR_V4MAPPED(&address)
                   ? inet_ntop(AF_INET, address.s6_addr + 12, out, MAX_HOST)
                   : inet_ntop(AF_INET6, &address, out, MAX_HOST);
    return strspn(out, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == size && *out != '.' &&
           out[size - 1] != '.' && !strstr(out, "..");
}

static bool parse_port(const char *text, int *port)
{
    size_t digits = strspn(text, "0123456789");
    *port = digits && digits < 6 && !text[digits] ? (int)strtol(text, NULL, 10) : PORT_ANY;
    return streq(text, "*") || (*port > 0 && *port < 65536);
}

bool host_rule_parse(const char *text, struct host_rule *rule)
{
    *rule = (struct host_rule){.is_plain = starts_with(text, "http://")};
    text += rule->is_plain ? strlen("http://") : 0;
    const char *colon = strrchr(text, ':');
    bool has_port = colon && (colon == strchr(text, ':') || colon[-1] == ']');
    size_t size = has_port ? (size_t)(colon - text) : strlen(text);
    if (has_port && !parse_port(colon + 1, &rule->port))
        return false;
    if (size == 1 && *text == '*') {
        *rule->host = '*';
        return true;
    }
    if (!starts_with(text, "*."))
        return host_normalize(rule->host, text, size);
    char domain[MAX_HOST];
    if (size >= MAX_HOST || !host_normalize(domain, text + 2, size - 2) || host_is_address(domain))
        return false;
    stpcpy(stpcpy(rule->host, "*."), domain);
    return true;
}

bool host_rule_matches(const struct host_rule *rule, const char *host, int port)
{
    bool is_web_port = port == 80 || port == 443;
    if (rule->port != PORT_ANY && (rule->port == PORT_WEB ? !is_web_port : rule->port != port))
        return false;
    if (*rule->host != '*')
        return streq(rule->host, host);
    return !rule->host[1] || (ends_with(host, rule->host + 1) && !host_is_address(host));
}

int host_rules_check(const cJSON *rules, bool of_secret, struct error *err)
{
    const cJSON *item;
    struct host_rule rule;
    cJSON_ArrayForEach(item, rules) {
        if (!host_rule_parse(item->valuestring, &rule) || (rule.is_plain && !of_secret))
            return error_set(err, ERR_USAGE,
                             "Write it like pypi.org, *.example.com, example.com:8443 or "
                             "10.0.0.5:*, with no scheme and no path.",
                             "\"%.300s\" is not a host", item->valuestring);
        if (of_secret && streq(rule.host, "*"))
            return error_set(err, ERR_USAGE, "Name the hosts that it is for.",
                             "a secret that any host may have is no secret");
    }
    return 0;
}
