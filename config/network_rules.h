/* Questions about the hosts that a VM's settings allow. The operator's "network" is the ceiling. A
 * user's environment narrows it with "only_hosts", an array of rules that must match as well. */
#pragma once
#include "config/hosts.h"

/* Returns a copy of the settings that decide where a VM's requests may go. */
cJSON *network_rules_of(const cJSON *vm);
/* Whether one of the rules allows all that `host` stands for, on some port. `rules` is an array or
 * "open". `host` is a rule, and its port counts if it has one. */
bool network_rules_cover(const cJSON *rules, const char *host);
/* Whether the settings allow some of the hosts that a rule stands for. */
bool network_rules_reach(const cJSON *settings, const char *host);
