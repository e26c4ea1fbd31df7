/* Turns one of a request's "mcpServers" into settings for the MCP client (actors/mcp/mcp.h). */
#pragma once
#include "base/json.h"

/* Values that look like credentials become known secrets, so that they are redacted if the server
 * repeats them. */
cJSON *server_settings(const cJSON *server, const char *folder, struct error *err);
