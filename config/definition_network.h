/* The parts of a definition (definition.h) that reach the network.
 *
 *   environment   {"only_hosts"?, "mcp_servers", "package_managers", "packages"}. Without
 *                 "only_hosts" (network_rules.h) it has all that the VM has. The two flags add the
 *                 hosts of its MCP servers and of registries; "packages" is as in packages.h
 *   vaults        the ids of the vaults whose credentials it may use
 *   mcp_servers   [{"name", "url", "enabled", "asks", "each_tool"}], where "each_tool" has
 *                 {"enabled", "asks"} by tool
 *
 * Its item of "tools" for web_fetch may have "allowed_domains", "blocked_domains" and "max_bytes".
 */
#pragma once
#include "base/json.h"

/* Whether an entry of "agents", which may be NULL, has a tool that reaches its VM's network. Only
 * then may a definition that is based on it add web_fetch and MCP servers. */
bool definition_may_reach_network(const cJSON *base);
/* Narrows the resolved agent's VMs, and adds those tools. It never allows a host that a VM's own
 * settings do not. */
void definition_apply_network(const cJSON *definition, const cJSON *base, cJSON *resolved);
