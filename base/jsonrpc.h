/* Builds JSON-RPC 2.0 messages. The caller owns each returned message. Each function takes
 * ownership of its `params` or `result`, and copies a response's `id`. */
#pragma once
#include "base/json.h"

#define JSONRPC_METHOD_NOT_FOUND (-32601)

/* NULL for `params` sends an empty object. */
cJSON *jsonrpc_request(int64_t id, const char *method, cJSON *params);
cJSON *jsonrpc_notification(const char *method, cJSON *params);

cJSON *jsonrpc_result(const cJSON *id, cJSON *result);
cJSON *jsonrpc_error(const cJSON *id, int code, const char *text);
