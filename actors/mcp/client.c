/* Requests wait while the client fetches its secrets, opens the transport and greets the server:
 * with server/discover, and with the older initialize if that is refused, ignored or fatal.
 *
 * - The server dies, floods or breaks the protocol: all open requests fail, and the next one starts
 *   afresh.
 * - A request times out or is cancelled: the server is told. A child is killed as well, once
 * nothing else waits for it, since it may be stuck.
 * - A session has expired: the request was not acted on, so it is sent once more in a new one. */
#include "actors/broker/secrets.h"
#include "actors/mcp/credentials.h"
#include "actors/mcp/mirror.h"
#include "actors/mcp/transport.h"
#include "actors/tools/tool.h"
#include "base/text.h"
#include "base/version.h"

#define CURRENT_VERSION "2026-07-28"
#define DEFAULT_START_S 60
#define DISCOVERY_PATIENCE_S 3
#define PAGES_MOST 1000
#define ROUNDS_MOST 10
#define SHOWN_WORDS 600

static const char *const older_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                             "2024-11-05"};

struct client {
    struct actor actor;
    cJSON *settings;
    char *user;
    struct list credentials;
    uint64_t fetching;
    struct mcp_transport *transport;
    const char *version; /* NULL until it is agreed */
    bool is_ready, skips_discovery, may_be_stuck;
    int64_t last_id, discovering, initializing, confirming;
    struct errand *errands; /* the oldest first */
};

struct errand {
    struct client *client;
    struct errand *next;
    struct message *message;
    struct mcp_request *request;
    int64_t id; /* 0 while it waits to be sent */
    ev_timer deadline;
    cJSON *more; /* parameters for the next page or round */
    size_t rounds, listed_bytes;
    bool was_renewed;
};

static const struct topic starting = {"MCP server's start", NULL},
                          discovery = {"MCP server's generation", NULL};

static void release_request(void *body)
{
    struct mcp_request *request = body;
    cJSON_Delete(request->call);
    cJSON_Delete(request->result);
    list_release(&request->headers);
}

const struct topic mcp_ask = {"MCP request", release_request};

static bool is_http(const struct client *client)
{
    return json_get(client->settings, "url");
}

static double start_s(const struct client *client)
{
    return json_number(client->settings, "start_s", DEFAULT_START_S);
}

static void forget(struct errand *errand)
{
    struct errand **at = &errand->client->errands;
    while (*at != errand)
        at = &(*at)->next;
    *at = errand->next;
    ev_timer_stop(runtime_loop(), &errand->deadline);
    cJSON_Delete(errand->more);
    free(errand);
}

static void finish(struct errand *errand, const struct error *err)
{
    struct message *message = errand->message;
    struct error told = err ? *err : (struct error){0};
    if (err) {
        secrets_blank(told.cause, strlen(told.cause));
        error_context(&told, "the MCP server \"%s\"",
                      json_string(errand->client->settings, "name", ""));
    }
    forget(errand);
    actor_reply(message, err ? &told : NULL);
}

static void fail(struct errand *errand, enum error_kind kind, const char *why)
{
    struct error err;
    error_fill(&err, kind, NULL, "%s", why);
    finish(errand, &err);
}

static void end_greeting(struct client *client)
{
    actor_timer(&client->actor, &starting, -1);
    actor_timer(&client->actor, &discovery, -1);
    client->discovering = client->initializing = client->confirming = 0;
}

static void hang_up(struct client *client, bool politely)
{
    if (client->transport)
        client->transport->close(client->transport, politely);
    client->transport = NULL;
    client->version = NULL;
    client->is_ready = client->may_be_stuck = false;
    end_greeting(client);
}

static void add_last_words(struct buf *out, struct buf *words)
{
    secrets_blank(words->data, words->size);
    buf_trim(words);
    if (!words->size)
        return;
    size_t from = words->size - MIN(words->size, SHOWN_WORDS);
    buf_puts(out, "; the last that it wrote: ");
    text_fold(out, words->data + from, words->size - from);
}

static void break_off(struct client *client, enum error_kind kind, const char *why)
{
    struct buf cause = {0};
    buf_printf(&cause, "%s%s",
               client->is_ready || is_http(client) ? "" : "it did not start: ", why);
    if (client->transport)
        add_last_words(&cause, &client->transport->last_words);
    client->skips_discovery &= client->is_ready;
    hang_up(client, false);
    while (client->errands)
        fail(client->errands, kind, cause.data);
    buf_release(&cause);
}

static cJSON *new_message(const char *method, cJSON *params)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "jsonrpc", "2.0");
    if (method) {
        json_set_string(message, "method", method);
        json_set(message, "params", params ? params : cJSON_CreateObject());
    }
    return message;
}

/* Takes the message. */
static void send_aside(struct client *client, cJSON *message, int64_t id)
{
    client->transport->send(
        client->transport,
        &(struct mcp_sending){.id = id, .message = message, .version = client->version});
    cJSON_Delete(message);
}

static cJSON *own_name(void)
{
    return json_parse_text("{\"name\":\"reins\",\"version\":\"" REINS_VERSION "\"}");
}

static void add_meta(cJSON *params)
{
    cJSON *meta = json_set(params, "_meta", cJSON_CreateObject());
    json_set_string(meta, "io.modelcontextprotocol/protocolVersion", CURRENT_VERSION);
    json_set(meta, "io.modelcontextprotocol/clientCapabilities", cJSON_CreateObject());
    json_set(meta, "io.modelcontextprotocol/clientInfo", own_name());
}

/* Takes `params`, and gives the request's id. */
static int64_t send_request(struct client *client, const char *version, const char *method,
                            cJSON *params, const struct mcp_request *request)
{
    struct list headers = {0};
    cJSON *message = new_message(method, params);
    json_set_number(message, "id", (double)++client->last_id);
    if (same(version, CURRENT_VERSION)) {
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

static void initialize(struct client *client)
{
    if (client->initializing)
        return;
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "protocolVersion", older_versions[0]);
    json_set(params, "capabilities", cJSON_CreateObject());
    json_set(params, "clientInfo", own_name());
    client->initializing = send_request(client, NULL, "initialize", params, NULL);
}

static void greet(struct client *client)
{
    struct error err;
    client->transport = is_http(client)
                            ? mcp_http_open(&client->actor, client->settings, &client->credentials)
                            : mcp_stdio_open(&client->actor, client->settings, &client->credentials,
                                             client->errands->request->vm, &err);
    if (!client->transport) {
        break_off(client, ERR_UNAVAILABLE, err.cause);
        return;
    }
    actor_timer(&client->actor, &starting, start_s(client));
    if (client->skips_discovery) {
        initialize(client);
        return;
    }
    client->discovering =
        send_request(client, CURRENT_VERSION, "server/discover", cJSON_CreateObject(), NULL);
    if (!is_http(client))
        actor_timer(&client->actor, &discovery, DISCOVERY_PATIENCE_S);
}

static double patience_of(const struct errand *errand)
{
    return errand->request->call ? tool_timeout_s(errand->client->settings)
                                 : start_s(errand->client);
}

static void send_errand(struct errand *errand)
{
    struct mcp_request *request = errand->request;
    cJSON *params = cJSON_CreateObject();
    json_merge(params, request->call);
    json_merge(params, errand->more);
    request->in_doubt = true;
    errand->id = send_request(errand->client, errand->client->version,
                              request->call ? "tools/call" : "tools/list", params, request);
    /* One limit holds for all its pages and rounds. */
    if (!ev_is_active(&errand->deadline)) {
        ev_now_update(runtime_loop());
        ev_timer_set(&errand->deadline, patience_of(errand), 0);
        ev_timer_start(runtime_loop(), &errand->deadline);
    }
}

static void send_waiting(struct client *client)
{
    if (client->errands && !client->transport)
        greet(client);
    for (struct errand *errand = client->errands; errand && client->is_ready; errand = errand->next)
        if (!errand->id)
            send_errand(errand);
}

static void advance(struct client *client)
{
    const struct errand *waiting = client->errands;
    while (waiting && waiting->id)
        waiting = waiting->next;
    if (!client->errands && client->may_be_stuck)
        hang_up(client, false);
    if (!waiting || client->fetching || (client->transport && !client->is_ready))
        return;
    if ((client->transport && !is_http(client)) ||
        mcp_credentials_at_hand(client->settings, client->user, &client->credentials)) {
        send_waiting(client);
        return;
    }
    struct mcp_credentials *wanted = NEW(struct mcp_credentials);
    wanted->settings = cJSON_Duplicate(client->settings, true);
    wanted->user = xstrdup(client->user);
    client->fetching =
        actor_work(&client->actor, LANE_SLOW, &mcp_fetching, wanted, mcp_credentials_fetch);
}

static void on_fetched(void *self, struct message *reply)
{
    struct client *client = self;
    client->fetching = 0;
    for (struct errand *errand = client->errands, *next; errand && reply->err; errand = next) {
        next = errand->next;
        if (!errand->id)
            finish(errand, reply->err);
    }
    if (reply->err)
        return;
    list_release(&client->credentials);
    list_extend(&client->credentials, &((struct mcp_credentials *)reply->body)->lines);
    send_waiting(client);
}

static void become_ready(struct client *client)
{
    end_greeting(client);
    client->is_ready = true;
}

static char *explain_error(const cJSON *answer)
{
    const cJSON *error = json_get(answer, "error");
    struct buf why = {0};
    if (!cJSON_IsObject(error))
        return xstrdup("its answer has neither a result nor an error");
    char *text = xstrdup(json_string(error, "message", ""));
    secrets_blank(text, strlen(text));
    buf_printf(&why, "error %.0f: ", json_number(error, "code", 0));
    text_one_line(&why, text, 1200);
    free(text);
    return buf_detach(&why);
}

static void on_discovered(struct client *client, const cJSON *answer)
{
    struct list versions = {0};
    client->discovering = 0;
    json_strings(json_get(json_get(answer, "result"), "supportedVersions"), &versions);
    if (list_has(&versions, CURRENT_VERSION)) {
        client->version = CURRENT_VERSION;
        become_ready(client);
    } else {
        initialize(client);
    }
    list_release(&versions);
}

static void on_initialized(struct client *client, const cJSON *answer)
{
    const char *version = json_string(json_get(answer, "result"), "protocolVersion", NULL);
    for (size_t i = 0; i < COUNT(older_versions); i++)
        if (same(version, older_versions[i]))
            client->version = older_versions[i];
    /* One that was only slow, and of the current generation alone, may yet answer the first. */
    if (!version && client->discovering)
        return;
    if (!client->version) {
        char *why =
            version
                ? xformat("it speaks version %.40s of the protocol, which reins does not", version)
                : explain_error(answer);
        break_off(client, ERR_FAILED, why);
        free(why);
        return;
    }
    client->skips_discovery = true;
    client->initializing = 0;
    client->confirming = ++client->last_id;
    send_aside(client, new_message("notifications/initialized", NULL), client->confirming);
    /* Over HTTP, a request could overtake that. */
    if (!is_http(client))
        become_ready(client);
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
        fail(errand, ERR_FAILED, "its answer has no list of tools");
        return;
    }
    char *text = json_text(tools);
    errand->listed_bytes += strlen(text);
    free(text);
    *all = *all ? *all : cJSON_CreateArray();
    while (tools->child)
        cJSON_AddItemToArray(*all, cJSON_DetachItemViaPointer(tools, tools->child));
    if (errand->listed_bytes > MCP_MESSAGE_MOST || (*cursor && errand->rounds + 1 == PAGES_MOST))
        fail(errand, ERR_FAILED, "its list of tools is longer than 1000 pages or 8 MiB");
    else if (*cursor)
        go_again(errand, "cursor", cursor);
    else
        finish(errand, NULL);
}

static void take_answer(struct errand *errand, cJSON *answer)
{
    cJSON *result = json_get(answer, "result");
    const char *type = json_string(result, "resultType", "complete");
    const char *state = json_string(result, "requestState", NULL);
    errand->request->in_doubt = !result && !json_get(answer, "error");
    if (!cJSON_IsObject(result)) {
        char *why = explain_error(answer);
        fail(errand, ERR_FAILED, why);
        free(why);
    } else if (!errand->request->call) {
        take_page(errand, result);
    } else if (same(type, "complete")) {
        errand->request->result = cJSON_DetachItemViaPointer(answer, result);
        finish(errand, NULL);
    } else if (same(type, "input_required") && state && errand->rounds < ROUNDS_MOST &&
               !cJSON_GetArraySize(json_get(result, "inputRequests"))) {
        go_again(errand, "requestState", state);
    } else {
        fail(errand, ERR_FAILED, "it did not finish, and asks for input that reins cannot give");
    }
}

static void answer_server(struct client *client, const cJSON *request)
{
    cJSON *answer = new_message(NULL, NULL);
    json_set(answer, "id", cJSON_Duplicate(json_get(request, "id"), true));
    if (same(json_string(request, "method", ""), "ping"))
        json_set(answer, "result", cJSON_CreateObject());
    else
        json_set(answer, "error",
                 json_parse_text("{\"code\":-32601,\"message\":\"Method not found\"}"));
    send_aside(client, answer, 0);
}

static struct errand *find_errand(const struct client *client, int64_t id)
{
    struct errand *errand = id ? client->errands : NULL;
    while (errand && errand->id != id)
        errand = errand->next;
    return errand;
}

static void hear(struct client *client, cJSON *message)
{
    int64_t id = json_count(message, "id", 0);
    struct errand *errand = find_errand(client, id);
    if (json_get(message, "method"))
        answer_server(client, message);
    else if (errand)
        take_answer(errand, message);
    else if (id && id == client->discovering)
        on_discovered(client, message);
    else if (id && id == client->initializing)
        on_initialized(client, message);
}

static void renew_session(struct client *client, struct errand *errand)
{
    errand->was_renewed = true;
    errand->id = 0;
    if (!client->is_ready)
        return;
    client->is_ready = false;
    client->version = NULL;
    actor_timer(&client->actor, &starting, start_s(client));
    initialize(client);
}

static void end_exchange(struct client *client, const struct mcp_news *news)
{
    struct errand *errand = find_errand(client, news->id);
    long status = news->status;
    bool is_away = !status || status == 408 || status == 429 || status >= 500;
    enum error_kind kind = is_away ? ERR_UNAVAILABLE : ERR_FAILED;
    if (errand) {
        errand->request->in_doubt = news->was_sent && status / 100 != 4;
        if (status == 404 && !errand->was_renewed &&
            (client->transport->session || !client->is_ready))
            renew_session(client, errand);
        else
            fail(errand, kind, news->why);
    } else if (news->id == client->confirming && status / 100 == 2) {
        become_ready(client);
    } else if (news->id == client->discovering && news->was_sent) {
        on_discovered(client, NULL);
    } else if (news->id == client->discovering || news->id == client->initializing ||
               news->id == client->confirming) {
        break_off(client, kind, news->why);
    }
}

static void lose(struct client *client, const char *why)
{
    /* Some older servers die of a method that they do not know. */
    if (client->discovering) {
        hang_up(client, false);
        client->skips_discovery = true;
    } else {
        break_off(client, ERR_FAILED, why);
    }
}

static void on_wake(void *self, struct message *note)
{
    (void)note;
    struct client *client = self;
    if (!client->transport)
        return;
    struct mcp_news *news = client->transport->news;
    size_t count = client->transport->news_count;
    client->transport->news = NULL;
    client->transport->news_count = 0;
    for (size_t i = 0; i < count && client->transport; i++) {
        if (news[i].kind == MCP_HEARD)
            hear(client, news[i].message);
        else if (news[i].kind == MCP_EXCHANGE_OVER)
            end_exchange(client, &news[i]);
        else
            lose(client, news[i].why);
    }
    mcp_news_free(news, count);
    advance(client);
}

static void give_up(struct errand *errand, enum error_kind kind, const char *why)
{
    struct client *client = errand->client;
    if (errand->id && is_http(client))
        client->transport->abandon(client->transport, errand->id);
    /* Over HTTP, the current generation takes the broken connection for this. */
    if (errand->id && client->is_ready &&
        !(is_http(client) && same(client->version, CURRENT_VERSION))) {
        cJSON *params = cJSON_CreateObject();
        json_set_number(params, "requestId", (double)errand->id);
        send_aside(client, new_message("notifications/cancelled", params), 0);
    }
    client->may_be_stuck |= !is_http(client);
    fail(errand, kind, why);
    advance(client);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct errand *errand = timer->data;
    char *why = xformat("it timed out after %g s%s", patience_of(errand),
                        is_http(errand->client) ? "" : ", and will be started afresh");
    give_up(errand, ERR_UNAVAILABLE, why);
    free(why);
}

static void on_cancel(void *self, struct message *request)
{
    struct errand *errand = ((struct client *)self)->errands;
    while (errand && errand->message != request)
        errand = errand->next;
    if (errand)
        give_up(errand, ERR_CANCELLED, "the request was cancelled");
}

static void on_timer(void *self, struct message *tick)
{
    struct client *client = self;
    if (tick->topic == &discovery) {
        initialize(client);
        return;
    }
    char *why = xformat("no answer within %g s (\"start_s\")", start_s(client));
    break_off(client, ERR_UNAVAILABLE, why);
    free(why);
}

static void on_request(void *self, struct message *request)
{
    struct client *client = self;
    struct errand *errand = NEW(struct errand), **last = &client->errands;
    *errand = (struct errand){.client = client, .message = request, .request = request->body};
    ev_init(&errand->deadline, on_deadline);
    errand->deadline.data = errand;
    while (*last)
        last = &(*last)->next;
    *last = errand;
    if (request->cancelled)
        fail(errand, ERR_CANCELLED, "the request was cancelled");
    advance(client);
}

static void release(void *self)
{
    struct client *client = self;
    hang_up(client, client->is_ready);
    for (struct errand *errand = client->errands, *next; errand; errand = next) {
        next = errand->next;
        forget(errand);
    }
    cJSON_Delete(client->settings);
    list_release(&client->credentials);
    free(client->user);
}

actor_id mcp_spawn(struct actor *parent, const cJSON *settings, const char *user)
{
    static const struct route routes[] = {{MESSAGE_NOTE, &mcp_wake, on_wake},
                                          {MESSAGE_REQUEST, &mcp_ask, on_request},
                                          {MESSAGE_CANCEL, &mcp_ask, on_cancel},
                                          {MESSAGE_REPLY, &mcp_fetching, on_fetched},
                                          {MESSAGE_TIMER, &starting, on_timer},
                                          {MESSAGE_TIMER, &discovery, on_timer},
                                          {0}};
    static const struct actor_kind kind = {"MCP client", sizeof(struct client), routes, release};
    struct client *client = actor_spawn(&kind, parent);
    client->settings = cJSON_Duplicate(settings, true);
    client->user = xstrdup(user);
    return client->actor.id;
}
