/* One request to the server. It may take several JSON-RPC calls: one for each page of a tool list,
 * or for each round of a tool call that the server continues. */
#include "actors/mcp/internal.h"
#include "base/jsonrpc.h"
#include "base/log.h"
#include "config/secret_cache.h"
#include "config/tool_timeout.h"

#define MAX_PAGES 1000
#define MAX_ROUNDS 10

void mcp_pending_free(struct mcp_pending *pending)
{
    struct mcp_pending **at = &pending->client->requests;
    while (*at != pending)
        at = &(*at)->next;
    *at = pending->next;
    ev_timer_stop(runtime_loop(), &pending->deadline);
    cJSON_Delete(pending->extra_params);
    free(pending);
}

void mcp_pending_finish(struct mcp_pending *pending, const struct error *err)
{
    struct message *message = pending->message;
    struct error reported = err ? *err : (struct error){0};
    if (err) {
        secrets_redact(reported.cause, strlen(reported.cause));
        error_context(&reported, "the MCP server \"%s\"",
                      json_string(pending->client->settings, "name", ""));
        /* The cause is left out of the log, because it may quote the server's output. */
        if (err->kind != ERR_CANCELLED)
            log_for_job(LOG_WARN, actor_job(&pending->client->actor),
                        "the MCP server \"%s\" failed a %s request",
                        json_string(pending->client->settings, "name", ""),
                        pending->request->call ? "tools/call" : "tools/list");
    }
    mcp_pending_free(pending);
    actor_reply(message, err ? &reported : NULL);
}

void mcp_pending_fail(struct mcp_pending *pending, enum error_kind kind, const char *why)
{
    struct error err;
    error_fill(&err, kind, NULL, "%s", why);
    mcp_pending_finish(pending, &err);
}

static double timeout_of(const struct mcp_pending *pending)
{
    return pending->request->call ? tool_timeout_s(pending->client->settings)
                                  : mcp_session_start_timeout_s(pending->client);
}

void mcp_pending_send(struct mcp_pending *pending)
{
    struct mcp_request *request = pending->request;
    cJSON *params = cJSON_CreateObject();
    json_merge(params, request->call);
    json_merge(params, pending->extra_params);
    request->in_doubt = true;
    request->was_answered = false;
    pending->id = mcp_message_request(pending->client, pending->client->version,
                                      request->call ? "tools/call" : "tools/list", params, request);
    /* One timeout covers all of a request's pages and rounds. */
    if (!ev_is_active(&pending->deadline)) {
        ev_now_update(runtime_loop());
        ev_timer_set(&pending->deadline, timeout_of(pending), 0);
        ev_timer_start(runtime_loop(), &pending->deadline);
    }
}

/* Marks the request to be sent again, with one more parameter. */
static void send_again(struct mcp_pending *pending, const char *key, const char *value)
{
    if (!pending->extra_params)
        pending->extra_params = cJSON_CreateObject();
    json_set_string(pending->extra_params, key, value);
    pending->id = 0;
    pending->rounds++;
}

static void add_page(struct mcp_pending *pending, const cJSON *page)
{
    cJSON *tools = json_get(page, "tools"), **all = &pending->request->result;
    const char *cursor = json_string(page, "nextCursor", "");
    if (!cJSON_IsArray(tools)) {
        mcp_pending_fail(pending, ERR_FAILED, "its answer has no list of tools");
        return;
    }
    char *text = json_text(tools);
    pending->listed_bytes += strlen(text);
    free(text);
    if (!*all)
        *all = cJSON_CreateArray();
    while (tools->child)
        cJSON_AddItemToArray(*all, cJSON_DetachItemViaPointer(tools, tools->child));
    if (pending->listed_bytes > MAX_MCP_MESSAGE || (*cursor && pending->rounds + 1 == MAX_PAGES))
        mcp_pending_fail(pending, ERR_FAILED,
                         "its list of tools is longer than 1000 pages or 8 MiB");
    else if (*cursor)
        send_again(pending, "cursor", cursor);
    else
        mcp_pending_finish(pending, NULL);
}

void mcp_pending_on_response(struct mcp_pending *pending, cJSON *answer)
{
    cJSON *result = json_get(answer, "result");
    const char *type = json_string(result, "resultType", "complete");
    const char *state = json_string(result, "requestState", NULL);
    pending->request->was_answered = true;
    pending->request->in_doubt = !result && !json_get(answer, "error");
    if (!cJSON_IsObject(result)) {
        char *why = mcp_message_error(answer);
        mcp_pending_fail(pending, ERR_FAILED, why);
        free(why);
    } else if (!pending->request->call) {
        add_page(pending, result);
    } else if (streq(type, "complete")) {
        pending->request->result = cJSON_DetachItemViaPointer(answer, result);
        mcp_pending_finish(pending, NULL);
    } else if (streq(type, "input_required") && state && pending->rounds < MAX_ROUNDS &&
               !cJSON_GetArraySize(json_get(result, "inputRequests"))) {
        send_again(pending, "requestState", state);
    } else {
        mcp_pending_fail(pending, ERR_FAILED,
                         "it did not finish, and asks for input that reins cannot give");
    }
}

struct mcp_pending *mcp_pending_find(const struct mcp_client *client, int64_t id)
{
    struct mcp_pending *pending = id ? client->requests : NULL;
    while (pending && pending->id != id)
        pending = pending->next;
    return pending;
}

void mcp_pending_abandon(struct mcp_pending *pending, enum error_kind kind, const char *why)
{
    struct mcp_client *client = pending->client;
    if (pending->id && mcp_session_is_http(client))
        client->transport->abandon(client->transport, pending->id);
    /* Over HTTP, the current protocol version treats the closed connection as the cancellation. */
    if (pending->id && client->is_ready &&
        !(mcp_session_is_http(client) && streq(client->version, CURRENT_VERSION))) {
        cJSON *params = cJSON_CreateObject();
        json_set_number(params, "requestId", (double)pending->id);
        mcp_message_send(client, jsonrpc_notification("notifications/cancelled", params), 0);
    }
    client->may_be_stuck |= !mcp_session_is_http(client);
    mcp_pending_fail(pending, kind, why);
    mcp_client_advance(client);
}

void mcp_pending_on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    struct mcp_pending *pending = timer->data;
    char *why = xformat("it timed out after %g s%s", timeout_of(pending),
                        mcp_session_is_http(pending->client) ? "" : ", and will be restarted");
    mcp_pending_abandon(pending, ERR_UNAVAILABLE, why);
    free(why);
}
