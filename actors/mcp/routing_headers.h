/* The current version of MCP repeats parts of a request in HTTP headers, so that gateways can route
 * it without reading the body. */
#pragma once
#include "base/json.h"

/* Adds a header. The value is encoded in base64 if a header cannot hold it as it is. */
void mcp_routing_header(struct list *headers, const char *name, const char *value);
/* Adds a header for each argument that the schema marks with "x-mcp-header". */
void mcp_routing_headers_for_arguments(struct list *headers, const cJSON *schema,
                                       const cJSON *arguments);
