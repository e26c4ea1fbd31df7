/* The MCP client's actor. Requests wait while it fetches its secrets, opens the transport and does
 * the handshake. The handshake tries server/discover first, and falls back to the older initialize
 * if the server rejects that, ignores it or exits.
 *
 * How it can fail:
 * - The server exits, floods or breaks the protocol: all open requests fail, and the next request
 *   starts it again.
 * - A request times out or is cancelled: the server is notified. A child process may be stuck, so
 *   it is also killed once no other request is waiting for it.
 * - An HTTP session has expired: the server did not act on the request, so it is sent once more in
 *   a new session.
 * - A user's server answers 401: the request is sent once more, if there is another token. */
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

static void send_waiting(struct mcp_client *client)
{
    if (client->requests && !client->transport)
        mcp_session_open(client);
    for (struct mcp_pending *pending = client->requests; pending && client->is_ready;
         pending = pending->next)
        if (!pending->id)
            mcp_pending_send(pending);
}

void mcp_client_advance(struct mcp_client *client)
{
    const struct mcp_pending *waiting = client->requests;
    while (waiting && waiting->id)
        waiting = waiting->next;
    if (!client->requests && client->may_be_stuck)
        mcp_session_close(client, false);
    if (!waiting || client->fetching || (client->transport && !client->is_ready))
        return;
    if ((client->transport && !mcp_session_is_http(client)) ||
        mcp_credentials_from_cache(client->settings, client->user, &client->credentials)) {
        send_waiting(client);
        return;
    }
    struct mcp_credentials *wanted = NEW(struct mcp_credentials);
    wanted->settings = cJSON_Duplicate(client->settings, true);
    wanted->user = xstrdup(client->user);
    wanted->store = client->store;
    wanted->rejected = client->is_token_rejected ? xstrdup(or_empty(client->token)) : NULL;
    client->is_token_rejected = false;
    client->fetching = actor_work(&client->actor, LANE_SLOW, &mcp_credentials_topic, wanted,
                                  mcp_credentials_fetch);
}

static void on_fetched(void *self, struct message *reply)
{
    struct mcp_client *client = self;
    client->fetching = 0;
    for (struct mcp_pending *pending = client->requests, *next; pending && reply->err;
         pending = next) {
        next = pending->next;
        if (!pending->id)
            mcp_pending_finish(pending, reply->err);
    }
    if (reply->err)
        return;
    const struct mcp_credentials *fetched = reply->body;
    list_release(&client->credentials);
    list_extend(&client->credentials, &fetched->lines);
    string_set(&client->token, fetched->token);
    json_set(client->settings, "route", cJSON_Duplicate(fetched->route, true));
    send_waiting(client);
}

static void on_message(struct mcp_client *client, cJSON *message)
{
    int64_t id = json_count(message, "id", 0);
    struct mcp_pending *pending = mcp_pending_find(client, id);
    if (json_get(message, "method"))
        mcp_message_answer(client, message);
    else if (pending)
        mcp_pending_on_response(pending, message);
    else if (id && id == client->discovering)
        mcp_session_on_discovered(client, message);
    else if (id && id == client->initializing)
        mcp_session_on_initialized(client, message);
}

static bool is_of_handshake(const struct mcp_client *client, int64_t id)
{
    return id == client->discovering || id == client->initializing || id == client->confirming;
}

/* `pending` is NULL if the handshake was refused. */
static void on_unauthorized(struct mcp_client *client, struct mcp_pending *pending,
                            const struct mcp_event *event)
{
    struct mcp_pending *waiting = pending ? pending : client->requests;
    if (pending)
        pending->request->in_doubt = false;
    if (waiting && !waiting->was_rejected && event->status == 401) {
        waiting->was_rejected = true;
        client->is_token_rejected = true;
        if (pending)
            pending->id = 0;
        else
            mcp_session_restart(client);
    } else if (pending) {
        mcp_pending_fail(pending, ERR_DENIED, event->why);
    } else {
        mcp_session_fail(client, ERR_DENIED, event->why);
    }
}

/* Handles an HTTP request that ended without a JSON-RPC response. */
static void on_post_ended(struct mcp_client *client, const struct mcp_event *event)
{
    struct mcp_pending *pending = mcp_pending_find(client, event->id);
    long status = event->status;
    bool is_temporary = !status || status == 408 || status == 429 || status >= 500;
    enum error_kind kind = is_temporary ? ERR_UNAVAILABLE : ERR_FAILED;
    bool is_unauthorized =
        (status == 401 || status == 403) && mcp_is_users_server(client->settings);
    if (is_unauthorized && (pending || is_of_handshake(client, event->id))) {
        on_unauthorized(client, pending, event);
    } else if (pending) {
        pending->request->in_doubt = event->was_sent && status / 100 != 4;
        if (status == 404 && !pending->was_renewed &&
            (client->transport->session || !client->is_ready))
            mcp_session_renew(client, pending);
        else
            mcp_pending_fail(pending, kind, event->why);
    } else if (event->id == client->confirming && status / 100 == 2) {
        mcp_session_become_ready(client);
    } else if (event->id == client->discovering && event->was_sent) {
        mcp_session_on_discovered(client, NULL);
    } else if (is_of_handshake(client, event->id)) {
        mcp_session_fail(client, kind, event->why);
    }
}

static void on_wake(void *self, struct message *note)
{
    (void)note;
    struct mcp_client *client = self;
    if (!client->transport)
        return;
    struct mcp_event *events = client->transport->events;
    size_t count = client->transport->event_count;
    client->transport->events = NULL;
    client->transport->event_count = 0;
    for (size_t i = 0; i < count && client->transport; i++) {
        if (events[i].kind == MCP_MESSAGE_RECEIVED)
            on_message(client, events[i].message);
        else if (events[i].kind == MCP_POST_ENDED)
            on_post_ended(client, &events[i]);
        else
            mcp_session_on_lost(client, events[i].why);
    }
    mcp_event_free(events, count);
    mcp_client_advance(client);
}

static void on_cancel(void *self, struct message *request)
{
    struct mcp_pending *pending = ((struct mcp_client *)self)->requests;
    while (pending && pending->message != request)
        pending = pending->next;
    if (pending)
        mcp_pending_abandon(pending, ERR_CANCELLED, "the request was cancelled");
}

static void on_request(void *self, struct message *request)
{
    struct mcp_client *client = self;
    struct mcp_pending *pending = NEW(struct mcp_pending), **last = &client->requests;
    *pending = (struct mcp_pending){.client = client, .message = request, .request = request->body};
    ev_init(&pending->deadline, mcp_pending_on_deadline);
    pending->deadline.data = pending;
    while (*last)
        last = &(*last)->next;
    *last = pending;
    if (request->cancelled)
        mcp_pending_fail(pending, ERR_CANCELLED, "the request was cancelled");
    mcp_client_advance(client);
}

static void release(void *self)
{
    struct mcp_client *client = self;
    mcp_session_close(client, client->is_ready);
    for (struct mcp_pending *pending = client->requests, *next; pending; pending = next) {
        next = pending->next;
        mcp_pending_free(pending);
    }
    cJSON_Delete(client->settings);
    list_release(&client->credentials);
    free(client->user);
    free(client->token);
}

actor_id mcp_spawn(struct actor *parent, struct store *store, const cJSON *settings,
                   const char *user)
{
    static const struct route routes[] = {
        {MESSAGE_NOTE, &mcp_wake, on_wake},
        {MESSAGE_REQUEST, &mcp_ask, on_request},
        {MESSAGE_CANCEL, &mcp_ask, on_cancel},
        {MESSAGE_REPLY, &mcp_credentials_topic, on_fetched},
        {MESSAGE_TIMER, &mcp_start_timeout, mcp_session_on_timer},
        {MESSAGE_TIMER, &mcp_discovery_timeout, mcp_session_on_timer},
        {0}};
    static const struct actor_kind kind = {"MCP client", sizeof(struct mcp_client), routes,
                                           release};
    struct mcp_client *client = actor_spawn(&kind, parent);
    client->settings = cJSON_Duplicate(settings, true);
    client->user = xstrdup(user);
    client->store = store;
    return client->actor.id;
}
