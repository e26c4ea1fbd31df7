#include "base/jsonrpc.h"

static cJSON *new_message(void)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "jsonrpc", "2.0");
    return message;
}

cJSON *jsonrpc_notification(const char *method, cJSON *params)
{
    cJSON *message = new_message();
    json_set_string(message, "method", method);
    json_set(message, "params", params ? params : cJSON_CreateObject());
    return message;
}

cJSON *jsonrpc_request(int64_t id, const char *method, cJSON *params)
{
    cJSON *message = jsonrpc_notification(method, params);
    json_set_number(message, "id", (double)id);
    return message;
}

cJSON *jsonrpc_result(const cJSON *id, cJSON *result)
{
    cJSON *message = new_message();
    json_set(message, "id", cJSON_Duplicate(id, true));
    json_set(message, "result", result);
    return message;
}

cJSON *jsonrpc_error(const cJSON *id, int code, const char *text)
{
    cJSON *message = new_message();
    json_set(message, "id", cJSON_Duplicate(id, true));
    cJSON *error = json_set(message, "error", cJSON_CreateObject());
    json_set_number(error, "code", code);
    json_set_string(error, "message", text);
    return message;
}

bool jsonrpc_is_response(const cJSON *message)
{
    return cJSON_IsObject(message) && !json_get(message, "method") &&
           (cJSON_GetObjectItemCaseSensitive(message, "result") || json_get(message, "error"));
}

static bool is_id(const cJSON *id)
{
    return cJSON_IsString(id) || cJSON_IsNumber(id);
}

/* Returns NULL if nothing is wrong. */
static const char *envelope_fault(const cJSON *message)
{
    if (!cJSON_IsObject(message))
        return "A message must be a JSON object. Batches are not supported.";
    if (!streq(json_string(message, "jsonrpc", NULL), "2.0"))
        return "The member \"jsonrpc\" must be \"2.0\".";
    if (!json_string(message, "method", NULL))
        return "The member \"method\" must be a string.";
    const cJSON *id = cJSON_GetObjectItemCaseSensitive(message, "id");
    return id && !is_id(id) ? "The member \"id\" must be a string or a number." : NULL;
}

bool jsonrpc_check(const cJSON *message, cJSON **refusal)
{
    const cJSON *id = json_get(message, "id"), *params = json_get(message, "params");
    const char *fault = envelope_fault(message);
    if (!message)
        *refusal = jsonrpc_error(NULL, JSONRPC_PARSE_ERROR, "The message is not valid JSON.");
    else if (fault)
        *refusal = jsonrpc_error(is_id(id) ? id : NULL, JSONRPC_INVALID_REQUEST, fault);
    else if (!params || cJSON_IsObject(params))
        return true;
    else if (id)
        *refusal = jsonrpc_error(id, JSONRPC_INVALID_PARAMS, "The \"params\" must be an object.");
    return false;
}
