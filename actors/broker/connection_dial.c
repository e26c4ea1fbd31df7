/* Gets a connection to the server for a request that has been allowed, or reuses the open one. */
#include <errno.h>

#include "actors/broker/internal.h"
#include "config/secret_cache.h"

#define CONNECT_TIMEOUT_S 10
#define PROXY_TIMEOUT_S 30

const char *connection_address(const struct proxy_connection *c)
{
    return c->connect_setup->addresses.items[c->tried - 1];
}

const struct upstream *connection_proxy(const struct proxy_connection *c)
{
    return *c->connect_setup->proxy.host ? &c->connect_setup->proxy : NULL;
}

void connection_free_setup(struct proxy_connection *c)
{
    if (c->connect_setup)
        connect_setup_topic.release(c->connect_setup);
    free(c->connect_setup);
    c->connect_setup = NULL;
    c->tried = 0;
}

static bool load_cached_secrets(struct proxy_connection *c)
{
    const struct list *names = &c->request.secrets;
    for (size_t i = 0; i < names->count; i++) {
        const cJSON *entry = json_get(vm_access_secrets(c->access), names->items[i]);
        char *value = json_get(entry, "stored") ? NULL : secrets_cached(entry);
        if (!value)
            return false;
        list_take(&c->values, value);
    }
    return true;
}

bool connection_prepare(struct proxy_connection *c)
{
    const struct target *target = &c->request.target;
    if (connection_is_connect(c) || !target_equal(target, &c->reached))
        tls_socket_close(&c->server);
    if (c->server.fd >= 0 && load_cached_secrets(c))
        return connection_send_request(c);
    struct connect_setup *connect_setup = NEW(struct connect_setup);
    *connect_setup = (struct connect_setup){
        .settings = cJSON_Duplicate(c->access->settings, true),
        .store = c->access->store,
        .job = xstrdup(c->access->job),
        .in_setup = c->access->in_setup,
        .target = *target,
        .needs_dns = c->server.fd < 0,
        .needs_client_tls = connection_is_connect(c) && target->port != 80 &&
                            vm_access_intercepts(c->access, target),
        .needs_server_tls = c->server.fd < 0 && !connection_is_connect(c) && target->is_tls};
    list_extend(&connect_setup->secrets, &c->request.secrets);
    actor_work(&c->actor, LANE_SLOW, &connect_setup_topic, connect_setup, connect_setup_run);
    c->phase = CONNECTION_PREPARING;
    return true;
}

/* Tries the next address, and only ever one that connect_setup_run has checked. `problem` is the
 * errno of the previous attempt. */
bool connection_dial_next(struct proxy_connection *c, int problem)
{
    struct error err;
    const struct target *target = &c->request.target;
    c->phase = CONNECTION_DIALLING;
    const struct upstream *proxy = connection_proxy(c);
    while (c->tried++ < c->connect_setup->addresses.count) {
        tls_socket_close(&c->server);
        actor_timer(&c->actor, &connection_timeout, CONNECT_TIMEOUT_S);
        if (tls_socket_connect(&c->server, connection_address(c),
                               proxy ? proxy->port : target->port) == 0)
            return true;
        problem = errno;
    }
    if (proxy)
        upstream_fill_error(proxy, strerror(problem), &err);
    else
        error_fill(&err, ERR_UNAVAILABLE, NULL, "cannot connect to %s: %s",
                   target_text(target->host, target->port).text, strerror(problem));
    return connection_refuse(c, &err);
}

static bool use_server(struct proxy_connection *c)
{
    c->reached = c->request.target;
    if (c->connect_setup->server_tls)
        tls_socket_start_tls(&c->server, c->connect_setup->server_tls);
    c->connect_setup->server_tls = NULL;
    return connection_is_connect(c) ? connection_open_tunnel(c) : connection_send_request(c);
}

bool connection_finish_dial(struct proxy_connection *c)
{
    int outcome = tls_socket_poll_connect(&c->server);
    if (outcome <= 0)
        return outcome < 0 && connection_dial_next(c, errno);
    if (!connection_proxy(c) || !c->request.target.is_tls)
        return use_server(c);
    upstream_write_connect(connection_proxy(c), &c->request.target, &c->server.out);
    actor_timer(&c->actor, &connection_timeout, PROXY_TIMEOUT_S);
    c->phase = CONNECTION_ASKING_PROXY;
    return true;
}

bool connection_await_proxy(struct proxy_connection *c)
{
    struct error err;
    int outcome =
        upstream_read_reply(connection_proxy(c), &c->server.in, c->server.has_ended, &err);
    if (outcome < 0)
        return connection_refuse(c, &err);
    return outcome > 0 && use_server(c);
}

/* Takes ownership of `connect_setup`. */
static void start_connecting(struct proxy_connection *c, struct connect_setup *connect_setup)
{
    connection_free_setup(c);
    c->connect_setup = connect_setup;
    if (connect_setup->client_tls) {
        connection_confirm_tunnel(c);
        c->phase = CONNECTION_STARTING_TLS;
    } else {
        connection_dial_next(c, 0);
    }
}

void connection_on_prepared(struct proxy_connection *c, struct message *reply)
{
    struct connect_setup *connect_setup = reply->body;
    list_release(&c->values);
    c->values = connect_setup->values;
    connect_setup->values = (struct list){0};
    if (reply->err) {
        connection_refuse(c, reply->err);
    } else if (connect_setup->needs_dns) {
        reply->body = NULL;
        start_connecting(c, connect_setup);
    } else if (c->server.has_ended) {
        tls_socket_close(&c->server);
        connection_prepare(c);
    } else {
        connection_send_request(c);
    }
}
