/* Builds and sends the client's JSON-RPC messages, with what MCP adds to them. */
#include "actors/mcp/internal.h"
#include "actors/mcp/routing_headers.h"
#include "base/jsonrpc.h"
#include "base/text.h"
#include "base/version.h"
#include "config/secret_cache.h"

void mcp_message_send(struct mcp_client *client, cJSON *message, int64_t id)
{
    client->transport->send(
        client->transport,
        &(struct mcp_outgoing){.id = id, .message = message, .version = client->version});
    cJSON_Delete(message);
}

cJSON *mcp_message_client_info(void)
{
    return json_parse_text("{\"name\":\"reins\",\"version\":\"" REINS_VERSION "\"}");
}

void mcp_message_add_meta(cJSON *params)
{
    cJSON *meta = json_set(params, "_meta", cJSON_CreateObject());
    json_set_string(meta, "io.modelcontextprotocol/protocolVersion", CURRENT_VERSION);
    json_set(meta, "io.modelcontextprotocol/clientCapabilities", cJSON_CreateObject());
    json_set(meta, "io.modelcontextprotocol/clientInfo", mcp_message_client_info());
}

int64_t mcp_message_request(struct mcp_client *client, const char *version, const char *method,
                            cJSON *params, const struct mcp_request *request)
{
    struct list headers = {0};
    client->last_id++;
    cJSON *message = jsonrpc_request(client->last_id, method, params);
    if (streq(version, CURRENT_VERSION)) {
        mcp_message_add_meta(params);
        mcp_routing_header(&headers, "Mcp-Method", method);
        if (request && request->call) {
            mcp_routing_header(&headers, "Mcp-Name", json_string(params, "name", ""));
            list_extend(&headers, &request->headers);
        }
    }
    client->transport->send(client->transport,
                            &(struct mcp_outgoing){.id = client->last_id,
                                                   .message = message,
                                                   .version = version,
                                                   .headers = &headers,
                                                   .only_once = request && request->has_effects});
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

void mcp_message_answer(struct mcp_client *client, const cJSON *request)
{
    const cJSON *id = json_get(request, "id");
    cJSON *answer = streq(json_string(request, "method", ""), "ping")
                        ? jsonrpc_result(id, cJSON_CreateObject())
                        : jsonrpc_error(id, JSONRPC_METHOD_NOT_FOUND, "Method not found");
    mcp_message_send(client, answer, 0);
}
