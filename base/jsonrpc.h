/* Builds and checks JSON-RPC 2.0 messages. The caller owns each returned message. Each function
 * takes ownership of its `params` or `result`, and copies a response's `id`. */
#pragma once
#include "base/json.h"

#define JSONRPC_PARSE_ERROR (-32700)
#define JSONRPC_INVALID_REQUEST (-32600)
#define JSONRPC_METHOD_NOT_FOUND (-32601)
#define JSONRPC_INVALID_PARAMS (-32602)
#define JSONRPC_INTERNAL_ERROR (-32603)

/* NULL for `params` sends an empty object. */
cJSON *jsonrpc_request(int64_t id, const char *method, cJSON *params);
cJSON *jsonrpc_notification(const char *method, cJSON *params);

cJSON *jsonrpc_result(const cJSON *id, cJSON *result);
cJSON *jsonrpc_error(const cJSON *id, int code, const char *text);

bool jsonrpc_is_response(const cJSON *message);
/* Returns whether `message` is a valid request or notification, whose params are an object if it
 * has any. NULL stands for text that is not JSON. If not, it sets *refusal to the response to send,
 * unless a notification gets none. */
bool jsonrpc_check(const cJSON *message, cJSON **refusal);
