/* The JSON-RPC messages that a client sends. */
#include "actors/mcp/internal.h"
#include "actors/mcp/routing_headers.h"
#include "base/text.h"
#include "base/version.h"
#include "config/secret_cache.h"

cJSON *mcp_message_new(const char *method, cJSON *params)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "jsonrpc", "2.0");
    if (method) {
        json_set_string(message, "method", method);
        json_set(message, "params", params ? params : cJSON_CreateObject());
    }
    return message;
}

void mcp_message_send(struct client *client, cJSON *message, int64_t id)
{
    client->transport->send(
        client->transport,
        &(struct mcp_sending){.id = id, .message = message, .version = client->version});
    cJSON_Delete(message);
}

cJSON *mcp_message_own_name(void)
{
    return json_parse_text("{\"name\":\"reins\",\"version\":\"" REINS_VERSION "\"}");
}

static void add_meta(cJSON *params)
{
    cJSON *meta = json_set(params, "_meta", cJSON_CreateObject());
    json_set_string(meta, "io.modelcontextprotocol/protocolVersion", CURRENT_VERSION);
    json_set(meta, "io.modelcontextprotocol/clientCapabilities", cJSON_CreateObject());
    json_set(meta, "io.modelcontextprotocol/clientInfo", mcp_message_own_name());
}

int64_t mcp_message_ask(struct client *client, const char *version, const char *method,
                        cJSON *params, const struct mcp_request *request)
{
    struct list headers = {0};
    cJSON *message = mcp_message_new(method, params);
    json_set_number(message, "id", (double)++client->last_id);
    if (streq(version, CURRENT_VERSION)) {
        add_meta(params);
        mcp_mirror(&headers, "Mcp-Method", method);
        if (request && request->call) {
            mcp_mirror(&headers, "Mcp-Name", json_string(params, "name", ""));
            list_extend(&headers, &request->headers);
        }
    }
    client->transport->send(client->transport,
                            &(struct mcp_sending){client->last_id, message, version, &headers,
                                                  request && request->has_effects});
    list_release(&headers);
    cJSON_Delete(message);
    return client->last_id;
}

char *mcp_message_error(const cJSON *answer)
{
    const cJSON *error = json_get(answer, "error");
    struct buf why = {0};
    if (!cJSON_IsObject(error))
        return xstrdup("its answer has neither a result nor an error");
    char *text = xstrdup(json_string(error, "message", ""));
    secrets_redact(text, strlen(text));
    buf_printf(&why, "error %.0f: ", json_number(error, "code", 0));
    text_one_line(&why, text, 1200);
    free(text);
    return buf_detach(&why);
}

void mcp_message_answer(struct client *client, const cJSON *request)
{
    cJSON *answer = mcp_message_new(NULL, NULL);
    json_set(answer, "id", cJSON_Duplicate(json_get(request, "id"), true));
    if (streq(json_string(request, "method", ""), "ping"))
        json_set(answer, "result", cJSON_CreateObject());
    else
        json_set(answer, "error",
                 json_parse_text("{\"code\":-32601,\"message\":\"Method not found\"}"));
    mcp_message_send(client, answer, 0);
}
