/* The current generation repeats parts of a request in headers, for gateways to route by. */
#pragma once
#include "base/json.h"

/* Adds a header, with its value in base64 if a header cannot hold it as it is. */
void mcp_mirror(struct list *headers, const char *name, const char *value);
/* Adds one for each argument that the schema marks with "x-mcp-header". */
void mcp_mirror_arguments(struct list *headers, const cJSON *schema, const cJSON *arguments);
