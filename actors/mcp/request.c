/* One request to the server, through its pages and rounds to its one reply. */
#include "actors/mcp/internal.h"
#include "actors/tools/tool.h"
#include "config/secret_cache.h"

#define MAX_PAGES 1000
#define MAX_ROUNDS 10

void errand_forget(struct errand *errand)
{
    struct errand **at = &errand->client->errands;
    while (*at != errand)
        at = &(*at)->next;
    *at = errand->next;
    ev_timer_stop(runtime_loop(), &errand->deadline);
    cJSON_Delete(errand->more);
    free(errand);
}

void errand_finish(struct errand *errand, const struct error *err)
{
    struct message *message = errand->message;
    struct error told = err ? *err : (struct error){0};
    if (err) {
        secrets_redact(told.cause, strlen(told.cause));
        error_context(&told, "the MCP server \"%s\"",
                      json_string(errand->client->settings, "name", ""));
    }
    errand_forget(errand);
    actor_reply(message, err ? &told : NULL);
}

void errand_fail(struct errand *errand, enum error_kind kind, const char *why)
{
    struct error err;
    error_fill(&err, kind, NULL, "%s", why);
    errand_finish(errand, &err);
}

static double timeout_of(const struct errand *errand)
{
    return errand->request->call ? tool_timeout_s(errand->client->settings)
                                 : mcp_session_start_s(errand->client);
}

void errand_send(struct errand *errand)
{
    struct mcp_request *request = errand->request;
    cJSON *params = cJSON_CreateObject();
    json_merge(params, request->call);
    json_merge(params, errand->more);
    request->in_doubt = true;
    errand->id = mcp_message_ask(errand->client, errand->client->version,
                                 request->call ? "tools/call" : "tools/list", params, request);
    /* One limit holds for all its pages and rounds. */
    if (!ev_is_active(&errand->deadline)) {
        ev_now_update(runtime_loop());
        ev_timer_set(&errand->deadline, timeout_of(errand), 0);
        ev_timer_start(runtime_loop(), &errand->deadline);
    }
}

static void go_again(struct errand *errand, const char *key, const char *value)
{
    errand->more = errand->more ? errand->more : cJSON_CreateObject();
    json_set_string(errand->more, key, value);
    errand->id = 0;
    errand->rounds++;
}

static void take_page(struct errand *errand, const cJSON *page)
{
    cJSON *tools = json_get(page, "tools"), **all = &errand->request->result;
    const char *cursor = json_string(page, "nextCursor", "");
    if (!cJSON_IsArray(tools)) {
        errand_fail(errand, ERR_FAILED, "its answer has no list of tools");
        return;
    }
    char *text = json_text(tools);
    errand->listed_bytes += strlen(text);
    free(text);
    *all = *all ? *all : cJSON_CreateArray();
    while (tools->child)
        cJSON_AddItemToArray(*all, cJSON_DetachItemViaPointer(tools, tools->child));
    if (errand->listed_bytes > MAX_MCP_MESSAGE || (*cursor && errand->rounds + 1 == MAX_PAGES))
        errand_fail(errand, ERR_FAILED, "its list of tools is longer than 1000 pages or 8 MiB");
    else if (*cursor)
        go_again(errand, "cursor", cursor);
    else
        errand_finish(errand, NULL);
}

void errand_take_answer(struct errand *errand, cJSON *answer)
{
    cJSON *result = json_get(answer, "result");
    const char *type = json_string(result, "resultType", "complete");
    const char *state = json_string(result, "requestState", NULL);
    errand->request->in_doubt = !result && !json_get(answer, "error");
    if (!cJSON_IsObject(result)) {
        char *why = mcp_message_error(answer);
        errand_fail(errand, ERR_FAILED, why);
        free(why);
    } else if (!errand->request->call) {
        take_page(errand, result);
    } else if (streq(type, "complete")) {
        errand->request->result = cJSON_DetachItemViaPointer(answer, result);
        errand_finish(errand, NULL);
    } else if (streq(type, "input_required") && state && errand->rounds < MAX_ROUNDS &&
               !cJSON_GetArraySize(json_get(result, "inputRequests"))) {
        go_again(errand, "requestState", state);
    } else {
        errand_fail(errand, ERR_FAILED,
                    "it did not finish, and asks for input that reins cannot give");
    }
}

struct errand *errand_find(const struct client *client, int64_t id)
{
    struct errand *errand = id ? client->errands : NULL;
    while (errand && errand->id != id)
        errand = errand->next;
    return errand;
}

void errand_give_up(struct errand *errand, enum error_kind kind, const char *why)
{
    struct client *client = errand->client;
    if (errand->id && mcp_session_is_http(client))
        client->transport->abandon(client->transport, errand->id);
    /* Over HTTP, the current generation takes the broken connection for this. */
    if (errand->id && client->is_ready &&
        !(mcp_session_is_http(client) && streq(client->version, CURRENT_VERSION))) {
        cJSON *params = cJSON_CreateObject();
        json_set_number(params, "requestId", (double)errand->id);
        mcp_message_send(client, mcp_message_new("notifications/cancelled", params), 0);
    }
    client->may_be_stuck |= !mcp_session_is_http(client);
    errand_fail(errand, kind, why);
    mcp_client_advance(client);
}

void errand_on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct errand *errand = timer->data;
    char *why = xformat("it timed out after %g s%s", timeout_of(errand),
                        mcp_session_is_http(errand->client) ? "" : ", and will be started afresh");
    errand_give_up(errand, ERR_UNAVAILABLE, why);
    free(why);
}
