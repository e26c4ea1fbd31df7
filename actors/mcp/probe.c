#include "actors/mcp/probe.h"

#include "actors/mcp/internal.h"
#include "base/jsonrpc.h"
#include "base/log.h"
#include "base/text.h"

#define TIMEOUT_S 10
#define MAX_READ_BYTES (64 * KIB)
#define MAX_SHOWN_BYTES (4 * KIB)

struct probe {
    const struct outbound_origin *origin;
    struct object *credential;
    char *token, *session;
    const char *version;
    const char *method;           /* of the last message */
    struct outbound_request last; /* its status is 0 if no reply came */
};

static void send_http(struct probe *probe, const char *verb, const char *body,
                      struct outbound_request *request)
{
    struct error err;
    *request = (struct outbound_request){
        .method = verb,
        .url = json_string(credential_auth(probe->credential), "mcp_server_url", ""),
        .body = body,
        .secret = probe->credential->id,
        .timeout_s = TIMEOUT_S,
        .max_bytes = MAX_READ_BYTES};
    struct list *headers = &request->headers;
    list_add_all(headers, "Content-Type: application/json",
                 "Accept: application/json, text/event-stream", NULL);
    list_take(headers, xformat("Authorization: Bearer %s", probe->token));
    list_take(headers, xformat("Mcp-Method: %s", probe->method));
    if (probe->version)
        list_take(headers, xformat("MCP-Protocol-Version: %s", probe->version));
    if (probe->session)
        list_take(headers, xformat("Mcp-Session-Id: %s", probe->session));
    if (outbound_send(probe->origin, request, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot probe the MCP server of %s", probe->credential->id);
}

/* Takes ownership of `message`. Returns true if the server accepted it. */
static bool post(struct probe *probe, const char *method, cJSON *message)
{
    char *body = json_text(message);
    probe->method = method;
    outbound_request_release(&probe->last);
    send_http(probe, "POST", body, &probe->last);
    free(body);
    cJSON_Delete(message);
    return probe->last.status / 100 == 2;
}

static bool list_statelessly(struct probe *probe)
{
    cJSON *params = cJSON_CreateObject();
    probe->version = CURRENT_VERSION;
    mcp_message_add_meta(params);
    return post(probe, "tools/list", jsonrpc_request(1, "tools/list", params));
}

/* A server that knows only the current protocol answers "initialize" with 400 or 404. */
static bool list_tools(struct probe *probe)
{
    probe->version = NULL;
    if (!post(probe, "initialize",
              jsonrpc_request(1, "initialize", mcp_session_initialize_params())))
        return (probe->last.status == 400 || probe->last.status == 404) && list_statelessly(probe);
    probe->session = xstrdup(probe->last.mcp_session);
    bool is_listed =
        post(probe, "notifications/initialized",
             jsonrpc_notification("notifications/initialized", NULL)) &&
        post(probe, "tools/list", jsonrpc_request(2, "tools/list", cJSON_CreateObject()));
    if (probe->session) {
        struct outbound_request end;
        send_http(probe, "DELETE", NULL, &end);
        outbound_request_release(&end);
        string_set(&probe->session, NULL);
    }
    return is_listed;
}

static char *redacted(const struct probe *probe, const char *text, size_t size)
{
    struct buf raw = {0}, safe = {0};
    buf_add(&raw, text, size);
    oauth_redact(probe->origin->store, probe->credential, &raw);
    text_escape(&safe, buf_text(&raw), raw.size);
    buf_release(&raw);
    return buf_detach(&safe);
}

/* A token endpoint's 2xx reply is left out: it may have tokens that are not known, so not redacted.
 */
static cJSON *describe_reply(const struct probe *probe, const struct outbound_request *request)
{
    if (!request->status)
        return NULL;
    const char *given_type = or_empty(request->content_type);
    size_t size = request->status / 100 == 2 ? 0 : request->reply.size;
    char *body = redacted(probe, buf_text(&request->reply), size);
    char *type = redacted(probe, given_type, strlen(given_type));
    bool is_long = strlen(body) > MAX_SHOWN_BYTES;
    if (is_long)
        body[utf8_floor(body, MAX_SHOWN_BYTES)] = '\0';
    cJSON *reply = cJSON_CreateObject();
    json_set_number(reply, "status_code", (double)request->status);
    json_set_string(reply, "content_type", type);
    json_set_string(reply, "body", body);
    json_set_bool(reply, "body_truncated", is_long || size < request->reply.size);
    free(body);
    free(type);
    return reply;
}

/* Returns the verdict. */
static const char *try_token(struct probe *probe, cJSON *report)
{
    json_set(report, "mcp_probe", NULL);
    if (list_tools(probe))
        return "valid";
    cJSON *failure = json_set(report, "mcp_probe", cJSON_CreateObject());
    json_set_string(failure, "method", probe->method);
    json_set(failure, "http_response", describe_reply(probe, &probe->last));
    return probe->last.status == 401 || probe->last.status == 403 ? "invalid" : "unknown";
}

static const char *refresh_and_retry(struct probe *probe, cJSON *report)
{
    struct outbound_request exchange = {0};
    struct error err;
    const char *verdict = "invalid", *outcome = "no_refresh_token";
    char *token =
        oauth_replace_token(probe->origin, probe->credential, probe->token, &exchange, &err);
    cJSON *refresh = json_set(report, "refresh", cJSON_CreateObject());
    json_set(refresh, "http_response", token ? NULL : describe_reply(probe, &exchange));
    if (token) {
        string_set(&probe->token, token);
        outcome = "succeeded";
        verdict = try_token(probe, report);
    } else if (oauth_can_refresh(probe->credential)) {
        outcome = exchange.status ? "failed" : "connect_error";
        verdict = err.kind == ERR_DENIED ? "invalid" : "unknown";
    }
    json_set_string(refresh, "status", outcome);
    outbound_request_release(&exchange);
    free(token);
    return verdict;
}

int mcp_probe(const struct outbound_origin *origin, struct object *credential, cJSON *report,
              struct error *err)
{
    struct probe probe = {.origin = origin, .credential = credential};
    probe.token = stored_secret_get(origin->store, credential, "access_token", NULL, err);
    if (!probe.token)
        return -1;
    json_set(report, "refresh", NULL);
    const char *verdict = try_token(&probe, report);
    if (probe.last.status == 401)
        verdict = refresh_and_retry(&probe, report);
    json_set_string(report, "status", verdict);
    outbound_request_release(&probe.last);
    free(probe.token);
    return 0;
}
