#include "actors/broker/allowlist.h"

#include <arpa/inet.h>
#include <stdio.h>

struct target_text target_text(const char *host, int port)
{
    struct target_text out;
    snprintf(out.text, sizeof out.text, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
    return out;
}

bool target_equal(const struct target *a, const struct target *b)
{
    return streq(a->host, b->host) && a->port == b->port && a->is_tls == b->is_tls;
}

bool address_is_within(const char *address, const char *network, unsigned bits)
{
    uint8_t a[16], b[16];
    int family = strchr(network, ':') ? AF_INET6 : AF_INET;
    if (inet_pton(family, address, a) != 1 || inet_pton(family, network, b) != 1)
        return false;
    return !memcmp(a, b, bits / 8) &&
           (!(bits % 8) || !((a[bits / 8] ^ b[bits / 8]) >> (8 - bits % 8)));
}

bool address_is_loopback(const char *address)
{
    return address_is_within(address, "127.0.0.0", 8) || address_is_within(address, "::1", 128);
}

bool address_is_private(const char *address)
{
    /* 168.63.129.16 is Azure's host service. The last two ranges embed an IPv4 address. */
    static const struct {
        const char *network;
        unsigned bits;
    } ranges[] = {{"0.0.0.0", 8},    {"10.0.0.0", 8},       {"100.64.0.0", 10},
                  {"127.0.0.0", 8},  {"169.254.0.0", 16},   {"172.16.0.0", 12},
                  {"192.0.0.0", 24}, {"192.168.0.0", 16},   {"198.18.0.0", 15},
                  {"224.0.0.0", 3},  {"168.63.129.16", 32}, {"2001::", 32},
                  {"2002::", 16}};
    char inner[INET_ADDRSTRLEN];
    uint8_t bytes[16];
    if (address_is_within(address, "::ffff:0:0", 96) ||
        address_is_within(address, "64:ff9b::", 96)) {
        inet_pton(AF_INET6, address, bytes);
        address = inet_ntop(AF_INET, bytes + 12, inner, sizeof inner);
    }
    for (size_t i = 0; i < COUNT(ranges); i++)
        if (address_is_within(address, ranges[i].network, ranges[i].bits))
            return true;
    return !address_is_within(address, "0.0.0.0", 0) && !address_is_within(address, "2000::", 3);
}

/* Returns true if a rule matches. With `exactly`, wildcards and "open" do not count. */
static bool rules_match(const cJSON *rules, const char *host, int port, bool exactly)
{
    const cJSON *item;
    struct host_rule rule;
    if (!exactly && streq(cJSON_GetStringValue(rules), "open"))
        return true;
    cJSON_ArrayForEach(item, rules)
        if (host_rule_parse(item->valuestring, &rule) && host_rule_matches(&rule, host, port) &&
            !(exactly && *rule.host == '*'))
            return true;
    return false;
}

static bool is_allowed(const cJSON *settings, bool in_setup, const char *host, int port,
                       bool exactly)
{
    return rules_match(json_get(settings, "network"), host, port, exactly) ||
           (in_setup && rules_match(json_get(settings, "setup_network"), host, port, exactly));
}

static void name_missing_rule(struct error *err, bool in_setup, const char *host, int port)
{
    struct target_text rule = target_text(host, port);
    if (port == 80 || port == 443)
        *strrchr(rule.text, ':') = '\0';
    error_remedy(err, "The operator can add \"%s\" to the VM's \"%s\", or run with --allow %s.",
                 rule.text, in_setup ? "setup_network" : "network", rule.text);
}

/* The operator's setup is not bound by a user's environment. */
static int check_environment(const cJSON *settings, bool in_setup, const struct target *target,
                             struct error *err)
{
    const cJSON *only = json_get(settings, "only_hosts");
    if (!only || in_setup || rules_match(only, target->host, target->port, false))
        return 0;
    return error_set(err, ERR_DENIED, "Its owner can add the host to \"allowed_hosts\".",
                     "the environment does not allow %s",
                     target_text(target->host, target->port).text);
}

int allowlist_check_name(const cJSON *settings, bool in_setup, const struct target *target,
                         struct error *err)
{
    if (is_allowed(settings, in_setup, target->host, target->port, false))
        return check_environment(settings, in_setup, target, err);
    error_fill(
        err, ERR_DENIED, NULL, "no rule allows %s%s", target_text(target->host, target->port).text,
        is_allowed(settings, true, target->host, target->port, false) ? " once setup is over" : "");
    name_missing_rule(err, in_setup, target->host, target->port);
    return -1;
}

int allowlist_check_address(const cJSON *settings, bool in_setup, const struct target *target,
                            const char *address, struct error *err)
{
    if (!address_is_private(address) || is_allowed(settings, in_setup, address, target->port, true))
        return 0;
    error_fill(err, ERR_DENIED, NULL,
               "%s is at %s, a private, loopback or link-local address that is not listed",
               target->host, address);
    name_missing_rule(err, in_setup, address, target->port);
    return -1;
}

/* A user's credential is for every port of its hosts, but reading these ports' traffic as HTTP
 * would break ssh, mail, databases and git. */
static bool has_other_protocol(int port)
{
    static const int ports[] = {22, 25, 465, 587, 993, 3306, 5432, 6379, 9418, 27017};
    for (size_t i = 0; i < COUNT(ports); i++)
        if (port == ports[i])
            return true;
    return false;
}

bool allowlist_secret_is_for(const cJSON *secret, const struct target *target, bool without_tls)
{
    const cJSON *item;
    struct host_rule rule;
    if (json_get(secret, "stored") && has_other_protocol(target->port))
        return false;
    cJSON_ArrayForEach(item, json_get(secret, "hosts"))
        if (host_rule_parse(item->valuestring, &rule) &&
            host_rule_matches(&rule, target->host, target->port) && (rule.is_plain || !without_tls))
            return true;
    return false;
}

/* Returns true if a rule other than "open" or a bare "*" matches. */
static bool matches_specific_rule(const cJSON *rules, const struct target *target)
{
    const cJSON *item;
    struct host_rule rule;
    cJSON_ArrayForEach(item, rules)
        if (host_rule_parse(item->valuestring, &rule) && !streq(rule.host, "*") &&
            host_rule_matches(&rule, target->host, target->port))
            return true;
    return false;
}

bool allowlist_is_for_setup(const cJSON *settings, const struct target *target)
{
    const cJSON *setup = json_get(settings, "setup_network");
    const cJSON *own = json_get(settings, "configured_network");
    if (!own)
        own = json_get(settings, "network");
    if (matches_specific_rule(setup, target))
        return !matches_specific_rule(own, target);
    return rules_match(setup, target->host, target->port, false) &&
           !rules_match(own, target->host, target->port, false);
}

static bool has_rule_for(const cJSON *rules, const char *host)
{
    const cJSON *item;
    struct host_rule rule;
    cJSON_ArrayForEach(item, rules)
        if (host_rule_parse(item->valuestring, &rule) && streq(rule.host, host))
            return true;
    return false;
}

void allowlist_no_proxy(const cJSON *settings, struct buf *out)
{
    static const char *const own[] = {"localhost", "127.0.0.1", "::1", "0.0.0.0"};
    for (size_t i = 0; i < COUNT(own); i++)
        if (!has_rule_for(json_get(settings, "network"), own[i]) &&
            !has_rule_for(json_get(settings, "setup_network"), own[i]))
            buf_printf(out, "%s%s", out->size ? "," : "", own[i]);
}

bool allowlist_describe(const cJSON *settings, const char *key, struct buf *out)
{
    struct list hosts = {0};
    json_strings(json_get(settings, key), &hosts);
    if (streq(json_string(settings, key, ""), "open"))
        list_add(&hosts, "any public host");
    list_join(out, &hosts, 100);
    bool any = hosts.count;
    list_release(&hosts);
    return any;
}
