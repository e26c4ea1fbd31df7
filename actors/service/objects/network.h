/* What a caller's sessions may reach: environments, vaults, MCP servers and web_fetch. Each is
 * checked here against the config's VM, so that a mistake is refused by name. The job applies that
 * ceiling again; see config/definition_network.h. */
#pragma once
#include "actors/service/objects/kind.h"

/* ceiling.c */
/* Returns a copy of the settings of the VM on which the caller's sessions run, or NULL. */
cJSON *ceiling_vm(const struct service_call *call, struct error *err);
/* Whether the caller's agents may have web_fetch and MCP servers. */
bool ceiling_has_network_tools(const struct service_call *call);
/* Fails with ERR_DENIED unless the VM allows all that a host rule stands for. */
int ceiling_check_host(const cJSON *vm, const char *host, struct error *err);
/* The same for a URL that the server would reach for the caller. */
int ceiling_check_url(const struct service_call *call, const char *url, struct error *err);
/* Checks only that it is an http or https URL with no login. */
int check_web_url(const char *url, struct error *err);

/* environments.c */
/* Adds a definition's "environment". `config` is an environment's. */
void environment_define(const cJSON *config, cJSON *definition);

/* vaults.c */
/* A new session may name only the caller's own vaults, and none that is archived. */
int vaults_check_ids(const struct service_call *call, const cJSON *vault_ids, struct error *err);

/* network_tools.c */
/* Checks an agent's "mcp_servers" against its toolsets. */
int network_tools_check_servers(const struct service_call *call, const cJSON *agent,
                                struct error *err);
/* Checks the settings that only web_fetch and web_search have. */
int network_tools_check_config(const struct service_call *call, const cJSON *config,
                               struct error *err);
/* Adds any settings of web_fetch to an item of a definition's "tools". */
void network_tools_define_fetch(const cJSON *config, cJSON *tool);
/* Adds a definition's "mcp_servers". */
void network_tools_define_servers(const cJSON *agent, cJSON *definition);
