/* Every announcement has the tunnel's id in "tunnel". The first also has "open" (the job's key),
 * "vm" and "key", and its answer has "key". Later ones have a sealed "frame", or "end". Each says
 * in "ack" how many bytes its sender has passed on, and no end sends more than WINDOW beyond that.
 *
 * An announcement is lost only if a connection to the database breaks. The next frame then does not
 * open, and the tunnel closes, as it does when the other end has been silent for too long. */
#include "actors/scheduler/tunnel.h"

#include <errno.h>
#include <sys/socket.h>

#include "actors/scheduler/tunnel_cipher.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

/* As base64, this fits in one announcement. */
#define FRAME_BYTES 4800
#define WINDOW (64 * FRAME_BYTES)
#define ANSWER_TIMEOUT_S 2
#define KEEPALIVE_S 2
#define SILENCE_TIMEOUT_S 15

struct tunnel {
    struct actor actor;
    struct store *store;
    char *id;
    struct message *request; /* while the other server's answer is awaited */
    struct tunnel_cipher cipher;
    int socket;
    ev_io io;
    struct buf incoming;         /* waits for the socket */
    int64_t sent, acknowledged;  /* bytes that went to the other end */
    int64_t passed_on, last_ack; /* bytes that came from it */
    double last_heard;
    bool other_has_ended;
};

static void release_note(void *body)
{
    cJSON_Delete(((struct tunnel_note *)body)->announcement);
}

const struct topic tunnel_open = {"open a tunnel", terminal_request_release};
const struct topic tunnel_announcement = {"tunnel's announcement", release_note};
static const struct topic keepalive_timer = {"keepalive", NULL};

/* Takes ownership of the announcement. */
static void announce(struct tunnel *t, cJSON *announcement)
{
    json_set_string(announcement, "tunnel", t->id);
    json_set_number(announcement, "ack", (double)t->passed_on);
    t->last_ack = t->passed_on;
    char *text = json_text(announcement);
    store_announce_soon(t->store, text);
    cJSON_Delete(announcement);
    free(text);
}

static void announce_text(struct tunnel *t, const char *name, const char *text)
{
    cJSON *announcement = cJSON_CreateObject();
    json_set_string(announcement, name, text);
    announce(t, announcement);
}

/* An empty frame is an acknowledgement and a sign of life. */
static void send_frame(struct tunnel *t, const char *bytes, size_t size)
{
    char *frame = tunnel_cipher_seal(&t->cipher, bytes, size);
    if (frame)
        announce_text(t, "frame", frame);
    else
        actor_stop(t->actor.id);
    t->sent += (int64_t)size;
    free(frame);
}

static void watch_socket(struct tunnel *t)
{
    bool may_read = t->sent - t->acknowledged < WINDOW;
    int events = (may_read ? EV_READ : 0) | (t->incoming.size ? EV_WRITE : 0);
    ev_io_stop(runtime_loop(), &t->io);
    ev_io_set(&t->io, t->socket, events);
    if (events)
        ev_io_start(runtime_loop(), &t->io);
}

static void write_socket(struct tunnel *t)
{
    ssize_t count =
        send(t->socket, t->incoming.data, t->incoming.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* A reader that has left may still have something to say, so its bytes are only dropped. */
    size_t size = count < 0 ? t->incoming.size : (size_t)count;
    buf_drop_front(&t->incoming, size);
    t->passed_on += (int64_t)size;
    if (t->passed_on - t->last_ack >= WINDOW / 4)
        send_frame(t, "", 0);
}

/* Returns false once the socket is closed. */
static bool read_socket(struct tunnel *t)
{
    char bytes[FRAME_BYTES];
    while (t->sent - t->acknowledged < WINDOW) {
        ssize_t count = recv(t->socket, bytes, sizeof bytes, MSG_DONTWAIT);
        if (count <= 0)
            return count < 0 && (errno == EAGAIN || errno == EINTR);
        send_frame(t, bytes, (size_t)count);
    }
    return true;
}

static void carry(struct tunnel *t)
{
    if (t->incoming.size)
        write_socket(t);
    if (!read_socket(t) || (t->other_has_ended && !t->incoming.size))
        actor_stop(t->actor.id);
    else
        watch_socket(t);
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    struct tunnel *t = io->data;
    if (actor_lives(t->actor.id))
        carry(t);
}

static void give_up_dialling(struct tunnel *t, enum error_kind kind, const char *cause)
{
    struct error err;
    error_fill(&err, kind, "Try again.", "%s", cause);
    actor_reply(t->request, &err);
    t->request = NULL;
    actor_stop(t->actor.id);
}

static void take_answer(struct tunnel *t, const cJSON *announcement)
{
    if (!tunnel_cipher_agree(&t->cipher, json_string(announcement, "key", ""))) {
        give_up_dialling(t, ERR_BUSY, "the server that runs the job has refused the terminal");
        return;
    }
    struct terminal_request *terminal = t->request->body;
    t->socket = terminal->socket;
    terminal->socket = -1;
    actor_reply(t->request, NULL);
    t->request = NULL;
    carry(t);
}

static void on_announcement(void *self, struct message *note)
{
    struct tunnel *t = self;
    const cJSON *announcement = ((struct tunnel_note *)note->body)->announcement;
    const char *frame = json_string(announcement, "frame", NULL);
    t->last_heard = clock_steady();
    if (t->request) {
        take_answer(t, announcement);
        return;
    }
    t->acknowledged = MAX(t->acknowledged, json_count(announcement, "ack", 0));
    t->other_has_ended |= json_get(announcement, "end") != NULL;
    if (frame && !tunnel_cipher_open(&t->cipher, frame, &t->incoming)) {
        log_warn("closing a terminal, because some of its data was lost between servers");
        actor_stop(t->actor.id);
        return;
    }
    carry(t);
}

static void on_keepalive(void *self, struct message *tick)
{
    (void)tick;
    struct tunnel *t = self;
    if (t->request) {
        give_up_dialling(t, ERR_BUSY, "the server that runs the job does not answer");
    } else if (!t->other_has_ended && clock_steady() > t->last_heard + SILENCE_TIMEOUT_S) {
        log_warn("closing a terminal, because the other server has fallen silent");
        actor_stop(t->actor.id);
    } else {
        send_frame(t, "", 0);
        actor_timer(&t->actor, &keepalive_timer, KEEPALIVE_S);
    }
}

static void release(void *self)
{
    struct tunnel *t = self;
    if (!t->other_has_ended)
        announce_text(t, "end", "");
    ev_io_stop(runtime_loop(), &t->io);
    /* The HTTP server holds a copy of the client's socket, so closing is not enough. */
    if (t->socket >= 0)
        shutdown(t->socket, SHUT_RDWR);
    close_fd(&t->socket);
    tunnel_cipher_release(&t->cipher);
    buf_release(&t->incoming);
    free(t->id);
}

static struct tunnel *spawn(struct actor *parent, struct store *store, const char *id)
{
    static const struct route routes[] = {{MESSAGE_NOTE, &tunnel_announcement, on_announcement},
                                          {MESSAGE_TIMER, &keepalive_timer, on_keepalive},
                                          {0}};
    static const struct actor_kind kind = {"tunnel", sizeof(struct tunnel), routes, release};
    struct tunnel *t = actor_spawn(&kind, parent);
    t->store = store;
    t->id = xstrdup(id);
    t->socket = -1;
    t->last_heard = clock_steady();
    ev_init(&t->io, on_io);
    t->io.data = t;
    return t;
}

actor_id tunnel_dial(struct actor *parent, struct store *store, const char *id,
                     struct message *request)
{
    const struct terminal_request *terminal = request->body;
    struct tunnel *t = spawn(parent, store, id);
    char *key = tunnel_cipher_init(&t->cipher, true);
    t->request = request;
    if (!key) {
        give_up_dialling(t, ERR_FAILED, "cannot make a key for the terminal");
        return 0;
    }
    cJSON *announcement = cJSON_CreateObject();
    json_set_string(announcement, "open", terminal->key);
    json_set_string(announcement, "vm", terminal->vm);
    json_set_string(announcement, "key", key);
    announce(t, announcement);
    actor_timer(&t->actor, &keepalive_timer, ANSWER_TIMEOUT_S);
    free(key);
    return t->actor.id;
}

actor_id tunnel_accept(struct actor *parent, struct store *store, const cJSON *announcement,
                       int *socket)
{
    struct tunnel *t = spawn(parent, store, json_string(announcement, "tunnel", ""));
    char *key = tunnel_cipher_init(&t->cipher, false);
    int ends[2];
    if (!key || !tunnel_cipher_agree(&t->cipher, json_string(announcement, "key", "")) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0) {
        log_warn("cannot accept a terminal from another server");
        actor_stop(t->actor.id);
        free(key);
        return 0;
    }
    t->socket = ends[0];
    *socket = ends[1];
    announce_text(t, "key", key);
    actor_timer(&t->actor, &keepalive_timer, KEEPALIVE_S);
    watch_socket(t);
    free(key);
    return t->actor.id;
}
