#include "actors/server/http/websocket.h"

#include <errno.h>
#include <openssl/sha.h>
#include <strings.h>
#include <sys/socket.h>
#include <wslay/wslay.h>

#include "base/file.h"
#include "base/hash.h"

#define ACCEPT_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11" /* RFC 6455 */
#define KEY_BYTES 16
#define TOKEN_PROTOCOL "bearer."
#define OUTPUT_WINDOW (256 * KIB)
#define OUTPUT_CHUNK (32 * KIB)
#define MAX_MESSAGE (128 * KIB)
/* Input is read even while the job takes none, since acknowledgements queue behind it. */
#define MAX_UNREAD_INPUT (4 * MIB)
/* Each ping queues a pong, so a client that does not read is not read either. */
#define MAX_QUEUED_MESSAGES 64
/* Keeps a proxy from closing a silent terminal. */
#define PING_S 25

struct websocket {
    wslay_event_context_ptr context;
    ev_io client, job;
    ev_timer ping;
    struct buf input;      /* on its way to the job */
    size_t unacknowledged; /* bytes of output */
    bool has_read;         /* in this turn of the loop */
};

static const char *header(const struct api_call *call, const char *name)
{
    const char *value = map_get(&call->headers, name);
    return value ? value : "";
}

bool websocket_is_requested(const struct api_call *call)
{
    return !strcasecmp(header(call, "upgrade"), "websocket");
}

/* Returns the rest of the first subprotocol that starts with `prefix`, or NULL. */
static char *find_protocol(const struct api_call *call, const char *prefix)
{
    for (const char *at = header(call, "sec-websocket-protocol"); *at; at += strspn(at, ", \t")) {
        size_t size = strcspn(at, ", \t");
        if (!strncmp(at, prefix, strlen(prefix)))
            return xmemdup(at + strlen(prefix), size - strlen(prefix));
        at += size;
    }
    return NULL;
}

char *websocket_token(const struct api_call *call)
{
    return websocket_is_requested(call) ? find_protocol(call, TOKEN_PROTOCOL) : NULL;
}

int websocket_check_request(const struct api_call *call, struct error *err)
{
    const char *key = header(call, "sec-websocket-key");
    char *rest = find_protocol(call, TERMINAL_PROTOCOL);
    struct buf nonce = {0};
    bool is_valid = rest && !*rest && streq(header(call, "sec-websocket-version"), "13") &&
                    base64_decode(&nonce, key, strlen(key)) && nonce.size == KEY_BYTES;
    buf_release(&nonce);
    free(rest);
    if (is_valid)
        return 0;
    return error_set(err, ERR_USAGE,
                     "Send a key, version 13 and the subprotocol " TERMINAL_PROTOCOL ".",
                     "the WebSocket handshake is not valid");
}

void websocket_add_headers(const struct api_call *call, struct MHD_Response *response)
{
    unsigned char digest[SHA_DIGEST_LENGTH];
    struct buf accept = {0};
    char *text = xformat("%s" ACCEPT_GUID, header(call, "sec-websocket-key"));
    SHA1((const unsigned char *)text, strlen(text), digest);
    base64_encode(&accept, digest, sizeof digest);
    MHD_add_response_header(response, "Upgrade", "websocket");
    MHD_add_response_header(response, "Sec-WebSocket-Accept", buf_text(&accept));
    MHD_add_response_header(response, "Sec-WebSocket-Protocol", TERMINAL_PROTOCOL);
    buf_release(&accept);
    free(text);
}

static ssize_t report(wslay_event_context_ptr context, ssize_t count)
{
    if (count > 0)
        return count;
    bool would_block = count < 0 && (errno == EAGAIN || errno == EINTR);
    wslay_event_set_error(context, would_block ? WSLAY_ERR_WOULDBLOCK : WSLAY_ERR_CALLBACK_FAILURE);
    return -1;
}

/* The library reads until it would block, so a fast client could hold the loop. */
static ssize_t read_client(wslay_event_context_ptr context, uint8_t *bytes, size_t size, int flags,
                           void *self)
{
    (void)flags;
    struct websocket *ws = self;
    if (ws->has_read) {
        wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    ws->has_read = true;
    return report(context, recv(ws->client.fd, bytes, size, MSG_DONTWAIT));
}

static ssize_t write_client(wslay_event_context_ptr context, const uint8_t *bytes, size_t size,
                            int flags, void *self)
{
    const struct websocket *ws = self;
    int more = flags & WSLAY_MSG_MORE ? MSG_MORE : 0;
    return report(context, send(ws->client.fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL | more));
}

static void close_job_end(struct websocket *ws)
{
    int fd = ws->job.fd;
    ev_io_stop(runtime_loop(), &ws->job);
    close_fd(&fd);
    ws->job.fd = -1;
    buf_release(&ws->input);
}

static void refuse(struct websocket *ws, uint16_t code, const char *why)
{
    close_job_end(ws);
    wslay_event_queue_close(ws->context, code, (const uint8_t *)why, strlen(why));
}

static void acknowledge(struct websocket *ws, const uint8_t *bytes, size_t size)
{
    char *text = xmemdup(size ? (const char *)bytes : "", size), *end;
    unsigned long long count = strtoull(text, &end, 10);
    if (end == text || *end || count > ws->unacknowledged)
        refuse(ws, WSLAY_CODE_POLICY_VIOLATION, "a text message must count bytes of output");
    else
        ws->unacknowledged -= count;
    free(text);
}

static void on_message(wslay_event_context_ptr context,
                       const struct wslay_event_on_msg_recv_arg *message, void *self)
{
    (void)context;
    struct websocket *ws = self;
    if (ws->job.fd < 0)
        return;
    if (message->opcode == WSLAY_TEXT_FRAME)
        acknowledge(ws, message->msg, message->msg_length);
    else if (message->opcode == WSLAY_BINARY_FRAME && ws->input.size > MAX_UNREAD_INPUT)
        refuse(ws, WSLAY_CODE_POLICY_VIOLATION, "the shell has left too much input unread");
    else if (message->opcode == WSLAY_BINARY_FRAME && message->msg_length)
        buf_add(&ws->input, message->msg, message->msg_length);
}

static bool is_congested(const struct websocket *ws)
{
    return wslay_event_get_queued_msg_count(ws->context) >= MAX_QUEUED_MESSAGES;
}

static bool takes_output(const struct websocket *ws)
{
    return ws->unacknowledged < OUTPUT_WINDOW && !wslay_event_want_write(ws->context);
}

static void exchange_with_job(struct websocket *ws)
{
    uint8_t bytes[OUTPUT_CHUNK];
    if (ws->input.size) {
        ssize_t wrote = send(ws->job.fd, ws->input.data, ws->input.size, MSG_NOSIGNAL);
        /* A job that takes no more may still have something to say. */
        bool is_refused = wrote < 0 && errno != EAGAIN;
        buf_drop_front(&ws->input, is_refused ? ws->input.size : (size_t)MAX(wrote, 0));
    }
    if (!takes_output(ws))
        return;
    ssize_t got = recv(ws->job.fd, bytes, MIN(sizeof bytes, OUTPUT_WINDOW - ws->unacknowledged), 0);
    if (got > 0) {
        ws->unacknowledged += (size_t)got;
        wslay_event_queue_msg(ws->context,
                              &(struct wslay_event_msg){WSLAY_BINARY_FRAME, bytes, (size_t)got});
    } else if (got == 0 || errno != EAGAIN) {
        close_job_end(ws);
    }
}

static void watch(ev_io *io, bool reads, bool writes)
{
    int events = (reads ? EV_READ : 0) | (writes ? EV_WRITE : 0);
    if (ev_is_active(io) && (io->events & (EV_READ | EV_WRITE)) == events)
        return;
    ev_io_stop(runtime_loop(), io);
    ev_io_modify(io, events);
    if (events)
        ev_io_start(runtime_loop(), io);
}

static void stop(struct websocket *ws)
{
    close_job_end(ws);
    ev_io_stop(runtime_loop(), &ws->client);
    ev_timer_stop(runtime_loop(), &ws->ping);
    shutdown(ws->client.fd, SHUT_RDWR);
}

/* Returns false once the connection is over. */
static bool relay(struct websocket *ws)
{
    ws->has_read = false;
    if (!is_congested(ws) && wslay_event_recv(ws->context) < 0)
        return false;
    if (ws->job.fd >= 0)
        exchange_with_job(ws);
    if (wslay_event_send(ws->context) < 0)
        return false;
    /* A close overtakes queued messages, so it waits until the last output is sent. */
    if (ws->job.fd < 0 && !wslay_event_want_write(ws->context))
        wslay_event_queue_close(ws->context, WSLAY_CODE_NORMAL_CLOSURE, NULL, 0);
    return wslay_event_want_read(ws->context) || wslay_event_want_write(ws->context);
}

static void advance(struct websocket *ws)
{
    if (!relay(ws)) {
        stop(ws);
        return;
    }
    watch(&ws->client, wslay_event_want_read(ws->context) && !is_congested(ws),
          wslay_event_want_write(ws->context));
    if (ws->job.fd >= 0)
        watch(&ws->job, takes_output(ws), ws->input.size);
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    advance(io->data);
}

static void on_ping(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    struct websocket *ws = timer->data;
    if (!wslay_event_want_write(ws->context))
        wslay_event_queue_msg(ws->context, &(struct wslay_event_msg){.opcode = WSLAY_PING});
    advance(ws);
}

struct websocket *websocket_new(int client, int *job_end)
{
    static const struct wslay_event_callbacks callbacks = {.recv_callback = read_client,
                                                           .send_callback = write_client,
                                                           .on_msg_recv_callback = on_message};
    int ends[2];
    struct websocket *ws = NEW(struct websocket);
    if (wslay_event_context_server_init(&ws->context, &callbacks, ws) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0) {
        wslay_event_context_free(ws->context);
        free(ws);
        return NULL;
    }
    wslay_event_config_set_max_recv_msg_length(ws->context, MAX_MESSAGE);
    ev_io_init(&ws->client, on_io, client, EV_READ);
    ev_io_init(&ws->job, on_io, ends[0], EV_READ);
    ev_timer_init(&ws->ping, on_ping, PING_S, PING_S);
    ws->client.data = ws;
    ws->job.data = ws;
    ws->ping.data = ws;
    ev_io_start(runtime_loop(), &ws->client);
    ev_io_start(runtime_loop(), &ws->job);
    ev_timer_start(runtime_loop(), &ws->ping);
    *job_end = ends[1];
    return ws;
}

void websocket_free(struct websocket *ws)
{
    if (!ws)
        return;
    stop(ws);
    wslay_event_context_free(ws->context);
    free(ws);
}
