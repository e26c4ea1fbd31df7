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
