/* The timeouts in a tool's or an MCP server's entry, with their defaults. */
#pragma once
#include "base/json.h"

/* Returns the timeout of a call that does not ask for its own. */
double tool_timeout_s(const cJSON *settings);
/* Returns the longest timeout that a call may ask for. */
double tool_max_timeout_s(const cJSON *settings);
