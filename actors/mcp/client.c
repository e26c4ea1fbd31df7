/* Requests wait while the client fetches its secrets, opens the transport and greets the server:
 * with server/discover, and with the older initialize if that is refused, ignored or fatal.
 *
 * - The server dies, floods or breaks the protocol: all open requests fail, and the next one starts
 *   afresh.
 * - A request times out or is cancelled: the server is told. A child is killed as well, once
 * nothing else waits for it, since it may be stuck.
 * - A session has expired: the request was not acted on, so it is sent once more in a new one. */
#include "actors/mcp/credentials.h"
#include "actors/mcp/internal.h"

static void release_request(void *body)
{
    struct mcp_request *request = body;
    cJSON_Delete(request->call);
    cJSON_Delete(request->result);
    list_release(&request->headers);
}

const struct topic mcp_ask = {"MCP request", release_request};

static void send_waiting(struct client *client)
{
    if (client->errands && !client->transport)
        mcp_session_greet(client);
    for (struct errand *errand = client->errands; errand && client->is_ready; errand = errand->next)
        if (!errand->id)
            errand_send(errand);
}

void mcp_client_advance(struct client *client)
{
    const struct errand *waiting = client->errands;
    while (waiting && waiting->id)
        waiting = waiting->next;
    if (!client->errands && client->may_be_stuck)
        mcp_session_hang_up(client, false);
    if (!waiting || client->fetching || (client->transport && !client->is_ready))
        return;
    if ((client->transport && !mcp_session_is_http(client)) ||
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
            errand_finish(errand, reply->err);
    }
    if (reply->err)
        return;
    list_release(&client->credentials);
    list_extend(&client->credentials, &((struct mcp_credentials *)reply->body)->lines);
    send_waiting(client);
}

static void hear(struct client *client, cJSON *message)
{
    int64_t id = json_count(message, "id", 0);
    struct errand *errand = errand_find(client, id);
    if (json_get(message, "method"))
        mcp_message_answer(client, message);
    else if (errand)
        errand_take_answer(errand, message);
    else if (id && id == client->discovering)
        mcp_session_on_discovered(client, message);
    else if (id && id == client->initializing)
        mcp_session_on_initialized(client, message);
}

static void end_exchange(struct client *client, const struct mcp_event *news)
{
    struct errand *errand = errand_find(client, news->id);
    long status = news->status;
    bool is_away = !status || status == 408 || status == 429 || status >= 500;
    enum error_kind kind = is_away ? ERR_UNAVAILABLE : ERR_FAILED;
    if (errand) {
        errand->request->in_doubt = news->was_sent && status / 100 != 4;
        if (status == 404 && !errand->was_renewed &&
            (client->transport->session || !client->is_ready))
            mcp_session_renew(client, errand);
        else
            errand_fail(errand, kind, news->why);
    } else if (news->id == client->confirming && status / 100 == 2) {
        mcp_session_become_ready(client);
    } else if (news->id == client->discovering && news->was_sent) {
        mcp_session_on_discovered(client, NULL);
    } else if (news->id == client->discovering || news->id == client->initializing ||
               news->id == client->confirming) {
        mcp_session_break_off(client, kind, news->why);
    }
}

static void on_wake(void *self, struct message *note)
{
    (void)note;
    struct client *client = self;
    if (!client->transport)
        return;
    struct mcp_event *news = client->transport->news;
    size_t count = client->transport->news_count;
    client->transport->news = NULL;
    client->transport->news_count = 0;
    for (size_t i = 0; i < count && client->transport; i++) {
        if (news[i].kind == MCP_HEARD)
            hear(client, news[i].message);
        else if (news[i].kind == MCP_EXCHANGE_OVER)
            end_exchange(client, &news[i]);
        else
            mcp_session_lose(client, news[i].why);
    }
    mcp_event_free(news, count);
    mcp_client_advance(client);
}

static void on_cancel(void *self, struct message *request)
{
    struct errand *errand = ((struct client *)self)->errands;
    while (errand && errand->message != request)
        errand = errand->next;
    if (errand)
        errand_give_up(errand, ERR_CANCELLED, "the request was cancelled");
}

static void on_request(void *self, struct message *request)
{
    struct client *client = self;
    struct errand *errand = NEW(struct errand), **last = &client->errands;
    *errand = (struct errand){.client = client, .message = request, .request = request->body};
    ev_init(&errand->deadline, errand_on_deadline);
    errand->deadline.data = errand;
    while (*last)
        last = &(*last)->next;
    *last = errand;
    if (request->cancelled)
        errand_fail(errand, ERR_CANCELLED, "the request was cancelled");
    mcp_client_advance(client);
}

static void release(void *self)
{
    struct client *client = self;
    mcp_session_hang_up(client, client->is_ready);
    for (struct errand *errand = client->errands, *next; errand; errand = next) {
        next = errand->next;
        errand_forget(errand);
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
                                          {MESSAGE_TIMER, &mcp_starting, mcp_session_on_timer},
                                          {MESSAGE_TIMER, &mcp_discovery, mcp_session_on_timer},
                                          {0}};
    static const struct actor_kind kind = {"MCP client", sizeof(struct client), routes, release};
    struct client *client = actor_spawn(&kind, parent);
    client->settings = cJSON_Duplicate(settings, true);
    client->user = xstrdup(user);
    return client->actor.id;
}
