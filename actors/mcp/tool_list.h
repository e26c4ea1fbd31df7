/* From the tools that a server lists to those that a model is offered. */
#pragma once
#include "base/json.h"

#define MAX_MCP_OFFERED 128

bool mcp_allows(const cJSON *settings, const char *tool);
/* Adds {"name", "server", "tool", "description", "schema", "only_reads"} to `offers` for each
 * allowed tool, in the order of their names. It fails for whatever a provider would refuse. */
int mcp_offer(cJSON *offers, const cJSON *settings, const cJSON *listed, struct error *err);
/* The part of an offer's schema that schema_check can hold arguments to. It takes all that the
 * whole does; the server checks the rest. */
cJSON *mcp_checkable(const cJSON *schema);
