/* Host rules, as listed in "network" and in a secret's "hosts". A rule is `name`, `*.name`, `*` or
 * an address, each with an optional `:port` or `:*`. */
#pragma once
#include "base/json.h"

#define MAX_HOST 256
#define PORT_WEB 0 /* 80 and 443 */
#define PORT_ANY (-1)

struct host_rule {
    char host[MAX_HOST];
    int port;
    bool is_plain; /* it began with http:// */
};

/* Writes the canonical form of a name or an address, without brackets. Returns false if the text is
 * neither. */
bool host_normalize(char out[MAX_HOST], const char *text, size_t size);
bool host_is_address(const char *host);
bool host_rule_parse(const char *text, struct host_rule *rule);
/* `host` must have been normalized. */
bool host_rule_matches(const struct host_rule *rule, const char *host, int port);
/* Checks each rule in an array. A value that is not an array is accepted. */
int host_rules_check(const cJSON *rules, bool of_secret, struct error *err);
