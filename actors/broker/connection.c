/* The normal course: a request is read and checked, a worker resolves the server and fetches the
 * secrets, the connection is made, and the request and its response are relayed.
 *
 * A CONNECT becomes an opaque tunnel, unless a secret is meant for its host. In that case the
 * broker terminates TLS, and handles each request inside as above. A direct CONNECT (see request.h)
 * gets no reply, and its first byte shows whether it carries TLS or plain HTTP. Behind an upstream
 * proxy, the broker connects to that instead, and asks it for a tunnel unless the request is plain
 * HTTP.
 *
 * How it can fail:
 * - The request is refused, or the server cannot be reached or verified: the VM is told why.
 * - The server fails in the middle of its response: the connection is closed.
 * - The server closes a keep-alive connection: so does the broker, and the client reconnects.
 * - Nothing is transferred for too long: the connection is closed. */
#include "actors/broker/connection.h"

#include <errno.h>

#include "actors/broker/internal.h"
#include "base/log.h"
#include "base/text.h"

/* Timeouts between requests, and while a response or a tunnel is open. */
#define IDLE_TIMEOUT_S 30
#define BUSY_TIMEOUT_S 900
/* The first byte of a TLS connection. */
#define TLS_HANDSHAKE 0x16

const struct topic connection_timeout = {"connection timeout", NULL};

bool connection_is_connect(const struct proxy_connection *c)
{
    return c->request.reader.parser.method == HTTP_CONNECT;
}

bool connection_close(struct proxy_connection *c)
{
    tls_socket_close(&c->server);
    c->phase = CONNECTION_CLOSING;
    return true;
}

/* For a refused CONNECT, clients show only the status line, so the reason goes there too. */
static bool send_error(struct proxy_connection *c, int status, const char *headers,
                       const struct error *why)
{
    struct buf line = {0};
    char *text = error_text(why);
    text_one_line(&line, text, 1000);
    buf_printf(&c->client.out,
               "HTTP/1.1 %d reins: %s\r\n%sContent-Type: text/plain\r\nContent-Length: %zu\r\n"
               "Connection: close\r\n\r\nreins: %s\n",
               status, line.data, headers, line.size + strlen("reins: \n"), line.data);
    buf_release(&line);
    free(text);
    return connection_close(c);
}

static int status_for(enum error_kind kind)
{
    if (kind == ERR_DENIED)
        return 403;
    return kind == ERR_USAGE ? 400 : 502;
}

bool connection_refuse(struct proxy_connection *c, const struct error *why)
{
    log_for_job(LOG_DEBUG, actor_job(&c->actor), "the broker refused a request: %s", why->cause);
    vm_access_record_refusal(c->access, &c->request.target, why);
    if (c->response.has_begun)
        return connection_close(c);
    return send_error(c, status_for(why->kind), "", why);
}

/* Some clients, such as git, always try without the password first, so only a wrong password counts
 * as a refusal. */
static bool ask_for_password(struct proxy_connection *c)
{
    struct error why;
    error_fill(&why, ERR_DENIED, "Take the proxy from $https_proxy as it is now.",
               "the proxy wants this job's password");
    if (http_reader_header(&c->request.reader, "Proxy-Authorization")) {
        log_for_job(LOG_DEBUG, actor_job(&c->actor), "the broker refused a wrong proxy password");
        vm_access_record_refusal(c->access, &c->request.target, &why);
    }
    return send_error(c, 407, "Proxy-Authenticate: Basic realm=\"reins\"\r\n", &why);
}

/* Returns true if the broker must see a direct connection's first byte to know how to handle it.
 * The others are tunnelled at once, because their server may speak first. */
static bool needs_sniffing(const struct proxy_connection *c)
{
    const struct target *target = &c->request.target;
    return proxy_request_is_direct(&c->request) &&
           (target->port == 80 || vm_access_intercepts(c->access, target));
}

/* The client may wait for the server's leave to send the body, and no server is connected yet. */
static bool await_body(struct proxy_connection *c)
{
    if (http_reader_header(&c->request.reader, "Expect"))
        buf_puts(&c->client.out, "HTTP/1.1 100 Continue\r\n\r\n");
    c->phase = CONNECTION_READING_BODY;
    return true;
}

static bool read_body(struct proxy_connection *c)
{
    struct error err;
    bool has_input = c->client.in.size;
    if (http_reader_feed(&c->request.reader, &c->client.in, &c->body, &err) < 0)
        return connection_refuse(c, &err);
    if (c->body.size > MAX_SEARCHED_BODY)
        return connection_prepare(c);
    if (c->request.reader.stage != READING_DONE)
        return has_input || (c->client.has_ended && connection_close(c));
    if (proxy_request_check_body(&c->request, c->access, &c->body, &err) < 0)
        return connection_refuse(c, &err);
    return connection_prepare(c);
}

static bool read_request(struct proxy_connection *c)
{
    struct error err;
    const struct target *tunnel = *c->tunnel.host ? &c->tunnel : NULL;
    if (c->server.has_ended || c->server.in.size)
        return connection_close(c);
    if (http_reader_feed(&c->request.reader, &c->client.in, &c->body, &err) < 0)
        return connection_refuse(c, &err);
    if (c->request.reader.stage == READING_HEAD)
        return c->client.has_ended && connection_close(c);
    if (!tunnel && !proxy_request_has_password(&c->request, c->access))
        return ask_for_password(c);
    if (proxy_request_check(&c->request, c->access, tunnel, &err) < 0)
        return connection_refuse(c, &err);
    if (!connection_is_connect(c) && proxy_request_needs_body(&c->request, c->access))
        return await_body(c);
    if (!needs_sniffing(c))
        return connection_prepare(c);
    c->phase = CONNECTION_SNIFFING;
    return true;
}

bool connection_await_request(struct proxy_connection *c)
{
    proxy_request_start(&c->request);
    proxy_response_release(&c->response);
    c->phase = CONNECTION_LISTENING;
    return true;
}

static bool sniff(struct proxy_connection *c)
{
    if (!c->client.in.size)
        return c->client.has_ended && connection_close(c);
    if (*c->client.in.data == TLS_HANDSHAKE)
        return connection_prepare(c);
    c->tunnel = c->request.target;
    c->tunnel.is_tls = false;
    return connection_await_request(c);
}

/* Starts TLS with the VM, once the reply to its CONNECT has been sent. */
static bool terminate_tls(struct proxy_connection *c)
{
    if (c->client.in.size && !proxy_request_is_direct(&c->request))
        return connection_close(c);
    if (c->client.out.size)
        return false;
    c->tunnel = c->request.target;
    tls_socket_start_tls(&c->client, c->connect_setup->client_tls);
    c->connect_setup->client_tls = NULL;
    return connection_await_request(c);
}

static bool step(struct proxy_connection *c)
{
    switch (c->phase) {
    case CONNECTION_LISTENING:
        return read_request(c);
    case CONNECTION_SNIFFING:
        return sniff(c);
    case CONNECTION_READING_BODY:
        return read_body(c);
    case CONNECTION_DIALLING:
        return connection_finish_dial(c);
    case CONNECTION_ASKING_PROXY:
        return connection_await_proxy(c);
    case CONNECTION_STARTING_TLS:
        return terminate_tls(c);
    case CONNECTION_RELAYING:
        return connection_relay(c);
    case CONNECTION_TUNNELLING:
        return connection_tunnel(c);
    case CONNECTION_PREPARING:
    case CONNECTION_CLOSING:
        break;
    }
    return false;
}

/* A connection is never over while its worker runs, so that a VM cannot occupy more workers than it
 * has connections. */
static bool is_over(const struct proxy_connection *c)
{
    if (c->phase == CONNECTION_TUNNELLING && c->server.has_ended && !c->server.in.size &&
        !c->client.out.size)
        return c->server.is_write_closed;
    return c->phase != CONNECTION_PREPARING &&
           (c->client.is_write_closed || (c->phase == CONNECTION_CLOSING && !c->client.out.size));
}

/* Runs steps until none makes progress. That cannot take long, because nothing else fills or drains
 * the VM's socket in the meantime. */
static void advance(struct proxy_connection *c)
{
    for (bool moved = true; moved && !is_over(c);) {
        moved = tls_socket_transfer(&c->client);
        moved |= c->phase != CONNECTION_DIALLING && tls_socket_transfer(&c->server);
        moved |= step(c);
    }
    if (is_over(c)) {
        tls_socket_shutdown(&c->client);
        actor_stop(c->actor.id);
        return;
    }
    tls_socket_watch(&c->client);
    tls_socket_watch(&c->server);
    bool is_busy = (c->phase == CONNECTION_RELAYING || c->phase == CONNECTION_TUNNELLING) &&
                   !c->client.has_ended;
    if (c->phase == CONNECTION_PREPARING)
        actor_timer(&c->actor, &connection_timeout, -1);
    else if (c->phase != CONNECTION_DIALLING && c->phase != CONNECTION_ASKING_PROXY)
        actor_timer(&c->actor, &connection_timeout, is_busy ? BUSY_TIMEOUT_S : IDLE_TIMEOUT_S);
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    struct proxy_connection *c = io->data;
    const char *previous = log_set_job(actor_job(&c->actor));
    if (!c->actor.stopped)
        advance(c);
    log_set_job(previous);
}

static void on_prepared(void *self, struct message *reply)
{
    connection_on_prepared(self, reply);
    advance(self);
}

static void on_timeout(void *self, struct message *tick)
{
    (void)tick;
    struct proxy_connection *c = self;
    if (c->phase != CONNECTION_DIALLING && c->phase != CONNECTION_ASKING_PROXY) {
        log_debug("the broker closed a connection that timed out");
        actor_stop(c->actor.id);
        return;
    }
    connection_dial_next(c, ETIMEDOUT);
    advance(c);
}

static void release(void *self)
{
    struct proxy_connection *c = self;
    tls_socket_close(&c->client);
    tls_socket_close(&c->server);
    connection_free_setup(c);
    list_release(&c->values);
    proxy_request_release(&c->request);
    proxy_response_release(&c->response);
    buf_release(&c->body);
    vm_access_release(c->access);
}

actor_id connection_spawn(struct actor *parent, struct vm_access *access, int fd)
{
    static const struct route routes[] = {{MESSAGE_REPLY, &connect_setup_topic, on_prepared},
                                          {MESSAGE_TIMER, &connection_timeout, on_timeout},
                                          {0}};
    static const struct actor_kind kind = {"connection", sizeof(struct proxy_connection), routes,
                                           release};
    struct proxy_connection *c = actor_spawn(&kind, parent);
    c->access = vm_access_retain(access);
    tls_socket_init(&c->client, on_io, c);
    tls_socket_init(&c->server, on_io, c);
    tls_socket_adopt(&c->client, fd);
    connection_await_request(c);
    advance(c);
    return c->actor.id;
}
