/* Tests whether an MCP server accepts a vault's credential. */
#pragma once
#include "actors/mcp/oauth.h"

/* Refreshes the token if the server rejects it. Sets "status" in `report` to "valid", "invalid" or
 * "unknown", and "mcp_probe" and "refresh" to what failed, with the secrets redacted. Blocks. */
int mcp_probe(const struct outbound_origin *origin, struct object *credential, cJSON *report,
              struct error *err);
