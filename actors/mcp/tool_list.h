/* Turns the tools that an MCP server lists into the tools that a model is offered. */
#pragma once
#include "base/json.h"

#define MAX_MCP_OFFERED 128

/* Returns true if the entry's "allow" permits this tool. A user's server has "enabled" instead,
 * which its "each_tool" can override. */
bool mcp_tool_list_allows(const cJSON *settings, const char *tool);
/* Adds {"name", "server", "tool", "description", "schema", "only_reads"} to `offers` for each
 * allowed tool, sorted by name. Fails on any tool that a provider would reject. For a user's
 * server, the other tools have been added even then. */
int mcp_tool_list_offer(cJSON *offers, const cJSON *settings, const cJSON *listed,
                        struct error *err);
/* Returns the part of a tool's schema that schema_check can enforce. It accepts everything that the
 * full schema accepts, and the server checks the rest. */
cJSON *mcp_tool_list_checkable_schema(const cJSON *schema);
