#include "config/network_rules.h"

cJSON *network_rules_of(const cJSON *vm)
{
    static const char *const keys[] = {"network", "only_hosts", "resolve", "ca"};
    cJSON *rules = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_get(vm, keys[i]))
            json_set(rules, keys[i], cJSON_Duplicate(json_get(vm, keys[i]), true));
    return rules;
}

static bool covers(const struct host_rule *wide, const struct host_rule *narrow)
{
    struct host_rule any_port = *wide;
    any_port.port = PORT_ANY;
    return host_rule_matches(narrow->port > 0 ? wide : &any_port, narrow->host, narrow->port);
}

static bool is_open(const cJSON *rules)
{
    return streq(cJSON_GetStringValue(rules), "open");
}

bool network_rules_cover(const cJSON *rules, const char *host)
{
    const cJSON *item;
    struct host_rule rule, wanted;
    if (!host_rule_parse(host, &wanted))
        return false;
    cJSON_ArrayForEach(item, rules)
        if (host_rule_parse(item->valuestring, &rule) && covers(&rule, &wanted))
            return true;
    return is_open(rules);
}

/* Returns the narrower of two rules, or NULL if they have no host in common. */
static const struct host_rule *intersect(const struct host_rule *a, const struct host_rule *b)
{
    if (covers(a, b))
        return b;
    return covers(b, a) ? a : NULL;
}

static bool overlaps(const cJSON *rules, const struct host_rule *wanted)
{
    const cJSON *item;
    struct host_rule rule;
    cJSON_ArrayForEach(item, rules)
        if (host_rule_parse(item->valuestring, &rule) && intersect(&rule, wanted))
            return true;
    return is_open(rules);
}

bool network_rules_reach(const cJSON *settings, const char *host)
{
    const cJSON *network = json_get(settings, "network"), *item;
    const cJSON *only = json_get(settings, "only_hosts");
    struct host_rule rule, wanted;
    if (!host_rule_parse(host, &wanted))
        return false;
    cJSON_ArrayForEach(item, only) {
        const struct host_rule *both =
            host_rule_parse(item->valuestring, &rule) ? intersect(&rule, &wanted) : NULL;
        if (both && overlaps(network, both))
            return true;
    }
    return !only && overlaps(network, &wanted);
}
