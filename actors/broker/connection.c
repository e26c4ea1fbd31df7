/* A request is read and judged, a worker finds the server and the secrets, the server is dialled,
 * and then the request and its reply pass through. A CONNECT becomes a tunnel that is not read,
 * unless a secret is for its host: then TLS ends here, and the requests inside go the same way.
 * A direct CONNECT gets no reply, and its first byte says whether it carries TLS or plain HTTP.
 * Behind a company's proxy, that is dialled instead, and asked for a tunnel unless it is plain
 * HTTP.
 *
 * - It is refused, or the server cannot be reached or verified: the VM gets a reply that says why.
 * - The server fails in the middle of its reply: the connection is cut.
 * - The server closes a kept connection: so does this, and the client opens another.
 * - Nothing moves for too long: the connection is cut. */
#include "actors/broker/connection.h"

#include <errno.h>

#include "actors/broker/connect_setup.h"
#include "actors/broker/response.h"
#include "actors/broker/tls_socket.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "store/audit.h"

#define DIAL_S 10
#define PROXY_TIMEOUT_S 30
#define IDLE_S 30
#define SILENCE_S 900
#define TUNNEL_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"
#define TLS_HANDSHAKE 0x16

enum phase {
    LISTENING,
    SNIFFING,
    PREPARING,
    DIALLING,
    ASKING_PROXY,
    SECURING,
    RELAYING,
    TUNNELLING,
    CLOSING
};

struct brokered {
    struct actor actor;
    struct gate *gate;
    enum phase phase;
    struct wire near, far;               /* the VM and the server */
    struct target tunnel;                /* has a host once the requests in a CONNECT are read */
    struct target reached;               /* where `far` leads */
    struct connect_setup *connect_setup; /* the last one that was about the way there */
    size_t tried;                        /* of its addresses */
    struct list values;                  /* of the request's secrets, until it is sent */
    struct proxied request;
    struct response response;
    struct buf body;
};

static const struct topic timeout = {"patience", NULL};

static bool is_connect(const struct brokered *c)
{
    return c->request.reader.parser.method == HTTP_CONNECT;
}

static const char *address_of(const struct brokered *c)
{
    return c->connect_setup->addresses.items[c->tried - 1];
}

static const struct upstream *proxy_of(const struct brokered *c)
{
    return *c->connect_setup->proxy.host ? &c->connect_setup->proxy : NULL;
}

/* For the audit. Behind a proxy, the server's address is not known. */
static const char *address_kind(const struct brokered *c)
{
    return proxy_of(c) ? "proxy" : "address";
}

static void forget_connect_setup(struct brokered *c)
{
    if (c->connect_setup)
        connect_setup_topic.release(c->connect_setup);
    free(c->connect_setup);
    c->connect_setup = NULL;
    c->tried = 0;
}

/* The steps give true if there may be more to do at once. */
static bool close_soon(struct brokered *c)
{
    wire_close(&c->far);
    c->phase = CLOSING;
    return true;
}

/* Of a refused CONNECT, clients show the status line at most; so that has the words too. */
static bool answer(struct brokered *c, int status, const char *headers, const struct error *why)
{
    struct buf line = {0};
    char *text = error_text(why);
    text_one_line(&line, text, 1000);
    buf_printf(&c->near.out,
               "HTTP/1.1 %d reins: %s\r\n%sContent-Type: text/plain\r\nContent-Length: %zu\r\n"
               "Connection: close\r\n\r\nreins: %s\n",
               status, line.data, headers, line.size + strlen("reins: \n"), line.data);
    buf_release(&line);
    free(text);
    return close_soon(c);
}

static bool refuse(struct brokered *c, const struct error *why)
{
    gate_note_refusal(c->gate, &c->request.target, why);
    if (c->response.has_begun)
        return close_soon(c);
    return answer(c, why->kind == ERR_DENIED ? 403 : why->kind == ERR_USAGE ? 400 : 502, "", why);
}

/* Some clients, such as git, always ask without the password first. */
static bool ask_for_pass(struct brokered *c)
{
    struct error why;
    error_fill(&why, ERR_DENIED, "Take the proxy from $https_proxy as it is now.",
               "the proxy wants this job's password");
    if (reader_header(&c->request.reader, "Proxy-Authorization"))
        gate_note_refusal(c->gate, &c->request.target, &why);
    return answer(c, 407, "Proxy-Authenticate: Basic realm=\"reins\"\r\n", &why);
}

static int audit_request(const struct brokered *c, struct error *err)
{
    const struct proxied *request = &c->request;
    struct buf path = {0};
    text_escape(&path, request->path.data, MIN(strcspn(request->path.data, "?"), 300));
    secrets_redact(path.data, path.size);
    int result = gate_audit(c->gate, "request", &request->target,
                            audit_data("method", proxied_method(request), "path", buf_text(&path),
                                       address_kind(c), address_of(c), NULL),
                            err);
    for (size_t i = 0; result == 0 && i < request->secrets.count; i++)
        result = gate_audit(c->gate, "secret", &request->target,
                            audit_data("name", request->secrets.items[i], NULL), err);
    buf_release(&path);
    return result;
}

static bool send_request(struct brokered *c)
{
    struct error err;
    const struct upstream *proxy = proxy_of(c);
    if (proxied_check_way(&c->request, c->gate, proxy ? "" : address_of(c), &err) < 0 ||
        audit_request(c, &err) < 0)
        return refuse(c, &err);
    proxied_write_head(&c->request, c->gate, &c->values, c->request.target.is_tls ? NULL : proxy,
                       &c->far.out);
    list_release(&c->values);
    response_start(&c->response, &c->request, c->gate);
    c->phase = RELAYING;
    return true;
}

static bool has_fresh_values(struct brokered *c)
{
    const struct list *names = &c->request.secrets;
    for (size_t i = 0; i < names->count; i++) {
        char *value = secrets_cached(json_get(gate_secrets(c->gate), names->items[i]));
        if (!value)
            return false;
        list_take(&c->values, value);
    }
    return true;
}

static bool prepare(struct brokered *c)
{
    const struct target *target = &c->request.target;
    if (is_connect(c) || !target_equal(target, &c->reached))
        wire_close(&c->far);
    if (c->far.fd >= 0 && has_fresh_values(c))
        return send_request(c);
    struct connect_setup *connect_setup = NEW(struct connect_setup);
    *connect_setup = (struct connect_setup){
        .settings = cJSON_Duplicate(c->gate->settings, true),
        .state = c->gate->store->folder,
        .in_setup = c->gate->in_setup,
        .target = *target,
        .finds = c->far.fd < 0,
        .poses = is_connect(c) && target->port != 80 && gate_watches(c->gate, target),
        .reaches = c->far.fd < 0 && !is_connect(c) && target->is_tls};
    list_extend(&connect_setup->secrets, &c->request.secrets);
    actor_work(&c->actor, LANE_SLOW, &connect_setup_topic, connect_setup, connect_setup_run);
    c->phase = PREPARING;
    return true;
}

/* The parser holds the last byte of a head back, and a CONNECT must not leave that in the tunnel.
 */
static int finish_connect(struct brokered *c, struct error *err)
{
    if (reader_feed(&c->request.reader, &c->near.in, &c->body, err) < 0)
        return -1;
    return c->request.reader.stage == READING_DONE
               ? 0
               : error_set(err, ERR_USAGE, NULL, "a CONNECT has no body");
}

/* Other direct connections are tunnelled at once, since their server may speak first. */
static bool may_be_read(const struct brokered *c)
{
    const struct target *target = &c->request.target;
    return proxied_is_direct(&c->request) && (target->port == 80 || gate_watches(c->gate, target));
}

static bool listen_to_vm(struct brokered *c)
{
    struct error err;
    const struct target *tunnel = *c->tunnel.host ? &c->tunnel : NULL;
    if (c->far.has_ended || c->far.in.size)
        return close_soon(c);
    if (reader_feed(&c->request.reader, &c->near.in, &c->body, &err) < 0)
        return refuse(c, &err);
    if (c->request.reader.stage == READING_HEAD)
        return c->near.has_ended && close_soon(c);
    if (!tunnel && !proxied_has_pass(&c->request, c->gate))
        return ask_for_pass(c);
    if (proxied_judge(&c->request, c->gate, tunnel, &err) < 0 ||
        (is_connect(c) && finish_connect(c, &err) < 0))
        return refuse(c, &err);
    if (!may_be_read(c))
        return prepare(c);
    c->phase = SNIFFING;
    return true;
}

/* Only ever to an address that the legwork has checked. `problem` is the last one's errno. */
static bool dial_next(struct brokered *c, int problem)
{
    struct error err;
    const struct target *target = &c->request.target;
    c->phase = DIALLING;
    const struct upstream *proxy = proxy_of(c);
    while (c->tried++ < c->connect_setup->addresses.count) {
        wire_close(&c->far);
        actor_timer(&c->actor, &timeout, DIAL_S);
        if (wire_dial(&c->far, address_of(c), proxy ? proxy->port : target->port) == 0)
            return true;
        problem = errno;
    }
    if (proxy)
        upstream_fill_error(proxy, strerror(problem), &err);
    else
        error_fill(&err, ERR_UNAVAILABLE, NULL, "cannot connect to %s: %s",
                   target_text(target->host, target->port).text, strerror(problem));
    return refuse(c, &err);
}

static void confirm_tunnel(struct brokered *c)
{
    if (!proxied_is_direct(&c->request))
        buf_puts(&c->near.out, TUNNEL_OPEN);
}

static bool open_tunnel(struct brokered *c)
{
    struct error err;
    if (gate_audit(c->gate, "tunnel", &c->reached, audit_data(address_kind(c), address_of(c), NULL),
                   &err) < 0)
        return refuse(c, &err);
    confirm_tunnel(c);
    c->phase = TUNNELLING;
    return true;
}

static bool use_server(struct brokered *c)
{
    c->reached = c->request.target;
    if (c->connect_setup->far)
        wire_secure(&c->far, c->connect_setup->far);
    c->connect_setup->far = NULL;
    return is_connect(c) ? open_tunnel(c) : send_request(c);
}

static bool dial(struct brokered *c)
{
    int outcome = wire_dialled(&c->far);
    if (outcome <= 0)
        return outcome < 0 && dial_next(c, errno);
    if (!proxy_of(c) || !c->request.target.is_tls)
        return use_server(c);
    upstream_write_connect(proxy_of(c), &c->request.target, &c->far.out);
    actor_timer(&c->actor, &timeout, PROXY_TIMEOUT_S);
    c->phase = ASKING_PROXY;
    return true;
}

static bool await_proxy(struct brokered *c)
{
    struct error err;
    int outcome = upstream_read_reply(proxy_of(c), &c->far.in, c->far.has_ended, &err);
    if (outcome < 0)
        return refuse(c, &err);
    return outcome > 0 && use_server(c);
}

static bool await_request(struct brokered *c)
{
    proxied_start(&c->request);
    response_release(&c->response);
    c->phase = LISTENING;
    return true;
}

static bool sniff(struct brokered *c)
{
    if (!c->near.in.size)
        return c->near.has_ended && close_soon(c);
    if (*c->near.in.data == TLS_HANDSHAKE)
        return prepare(c);
    c->tunnel = c->request.target;
    c->tunnel.is_tls = false;
    return await_request(c);
}

static bool secure(struct brokered *c)
{
    if (c->near.in.size && !proxied_is_direct(&c->request))
        return close_soon(c);
    if (c->near.out.size)
        return false;
    c->tunnel = c->request.target;
    wire_secure(&c->near, c->connect_setup->near);
    c->connect_setup->near = NULL;
    return await_request(c);
}

static int pass_body(struct brokered *c, struct error *err)
{
    struct reader *reader = &c->request.reader;
    if (reader->stage == READING_DONE || c->far.out.size >= WIRE_ROOM)
        return 0;
    if (!c->near.in.size)
        return c->near.has_ended ? error_set(err, ERR_CANCELLED, NULL, "the client has left") : 0;
    if (reader_feed(reader, &c->near.in, &c->body, err) < 0)
        return -1;
    reader_write_body(reader, buf_text(&c->body), c->body.size, &c->far.out);
    buf_resize(&c->body, 0);
    return 1;
}

static void explain_far_failure(const struct brokered *c, struct error *err)
{
    if (c->far.tls && SSL_get_verify_result(c->far.tls) != X509_V_OK)
        error_fill(err, ERR_FAILED,
                   "If it is a private server, the operator can give the VM a \"ca\".",
                   "its certificate cannot be verified: %s", c->far.problem);
    else if (c->far.problem)
        error_fill(err, ERR_FAILED, NULL, "%s", c->far.problem);
    error_context(err, "%s", target_text(c->reached.host, c->reached.port).text);
}

static bool relay(struct brokered *c)
{
    struct error err;
    int sent = pass_body(c, &err);
    if (sent < 0)
        return err.kind == ERR_CANCELLED ? close_soon(c) : refuse(c, &err);
    if (c->near.out.size >= WIRE_ROOM || (!c->far.in.size && !c->far.has_ended))
        return sent;
    int whole = response_pass(&c->response, &c->far.in, c->far.has_ended, &c->near.out, &err);
    if (whole < 0) {
        explain_far_failure(c, &err);
        return refuse(c, &err);
    }
    if (!whole)
        return true;
    bool can_go_on = !c->response.closes && c->request.reader.stage == READING_DONE &&
                     !c->far.out.size && !c->far.is_deaf;
    return can_go_on ? await_request(c) : close_soon(c);
}

static bool pour(struct wire *from, struct wire *to)
{
    if (to->out.size)
        return false;
    if (!from->in.size) {
        if (from->has_ended)
            wire_shut(to);
        return false;
    }
    struct buf empty = to->out;
    to->out = from->in;
    from->in = empty;
    return true;
}

static bool tunnel(struct brokered *c)
{
    bool up = pour(&c->near, &c->far), down = pour(&c->far, &c->near);
    return up || down;
}

static bool step(struct brokered *c)
{
    switch (c->phase) {
    case LISTENING:
        return listen_to_vm(c);
    case SNIFFING:
        return sniff(c);
    case DIALLING:
        return dial(c);
    case ASKING_PROXY:
        return await_proxy(c);
    case SECURING:
        return secure(c);
    case RELAYING:
        return relay(c);
    case TUNNELLING:
        return tunnel(c);
    case PREPARING:
    case CLOSING:
        break;
    }
    return false;
}

/* It outlasts its legwork, so that a VM cannot have more workers than connections. */
static bool is_over(const struct brokered *c)
{
    if (c->phase == TUNNELLING && c->far.has_ended && !c->far.in.size && !c->near.out.size)
        return c->far.is_deaf;
    return c->phase != PREPARING && (c->near.is_deaf || (c->phase == CLOSING && !c->near.out.size));
}

/* It cannot go on for long, since the VM's socket is neither filled nor emptied meanwhile. */
static void advance(struct brokered *c)
{
    for (bool moved = true; moved && !is_over(c);) {
        moved = wire_move(&c->near);
        moved |= c->phase != DIALLING && wire_move(&c->far);
        moved |= step(c);
    }
    if (is_over(c)) {
        wire_shut(&c->near);
        actor_stop(c->actor.id);
        return;
    }
    wire_watch(&c->near);
    wire_watch(&c->far);
    bool is_busy = (c->phase == RELAYING || c->phase == TUNNELLING) && !c->near.has_ended;
    if (c->phase != DIALLING && c->phase != ASKING_PROXY)
        actor_timer(&c->actor, &timeout, c->phase == PREPARING ? -1 : is_busy ? SILENCE_S : IDLE_S);
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop, (void)events;
    struct brokered *c = io->data;
    if (!c->actor.stopped)
        advance(c);
}

/* Takes the legwork. */
static void set_out(struct brokered *c, struct connect_setup *connect_setup)
{
    forget_connect_setup(c);
    c->connect_setup = connect_setup;
    if (connect_setup->near) {
        confirm_tunnel(c);
        c->phase = SECURING;
    } else {
        dial_next(c, 0);
    }
}

static void on_prepared(void *self, struct message *reply)
{
    struct brokered *c = self;
    struct connect_setup *connect_setup = reply->body;
    list_release(&c->values);
    c->values = connect_setup->values;
    connect_setup->values = (struct list){0};
    if (reply->err) {
        refuse(c, reply->err);
    } else if (connect_setup->finds) {
        reply->body = NULL;
        set_out(c, connect_setup);
    } else if (c->far.has_ended) {
        wire_close(&c->far);
        prepare(c);
    } else {
        send_request(c);
    }
    advance(c);
}

static void on_timeout(void *self, struct message *tick)
{
    (void)tick;
    struct brokered *c = self;
    if (c->phase != DIALLING && c->phase != ASKING_PROXY) {
        actor_stop(c->actor.id);
        return;
    }
    dial_next(c, ETIMEDOUT);
    advance(c);
}

static void release(void *self)
{
    struct brokered *c = self;
    wire_close(&c->near);
    wire_close(&c->far);
    forget_connect_setup(c);
    list_release(&c->values);
    proxied_release(&c->request);
    response_release(&c->response);
    buf_release(&c->body);
    gate_drop(c->gate);
}

actor_id connection_spawn(struct actor *parent, struct gate *gate, int fd)
{
    static const struct route routes[] = {{MESSAGE_REPLY, &connect_setup_topic, on_prepared},
                                          {MESSAGE_TIMER, &timeout, on_timeout},
                                          {0}};
    static const struct actor_kind kind = {"connection", sizeof(struct brokered), routes, release};
    struct brokered *c = actor_spawn(&kind, parent);
    c->gate = gate_retain(gate);
    wire_init(&c->near, on_io, c);
    wire_init(&c->far, on_io, c);
    wire_adopt(&c->near, fd);
    await_request(c);
    advance(c);
    return c->actor.id;
}
