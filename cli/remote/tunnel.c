/* libcurl holds the connection, since it may be TLS. The terminal runs on a thread of its own, on
 * one end of a socket pair, and this thread carries bytes between the other end and libcurl. */
#include "cli/remote/tunnel.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define CHUNK (64 * KIB)
#define MAX_HEAD (64 * KIB)
#define LOOK_MS 100
#define TIMEOUT_S 150

struct tunnel {
    struct client *client;
    curl_socket_t socket;
    struct buf up, down; /* on their way to the server, and from it */
    bool is_closed;      /* by the server */
};

struct talker {
    struct terminal *terminal;
    const atomic_bool *cancelled;
    struct error *err;
    int result;
};

static void add_request(struct tunnel *t, const char *path)
{
    const char *host = strstr(t->client->url, "://") + strlen("://");
    int size = (int)strcspn(host, "/");
    buf_printf(&t->up,
               "GET %s%s HTTP/1.1\r\nHost: %.*s\r\nAuthorization: Bearer %s\r\n"
               "Connection: Upgrade\r\nUpgrade: reins-terminal\r\n\r\n",
               host + size, path, size, host, t->client->token);
}

static int dial(struct tunnel *t, const char *path, struct error *err)
{
    CURL *handle = client_handle(t->client, path);
    curl_easy_setopt(handle, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_HTTPPROXYTUNNEL, 1L);
    CURLcode code = curl_easy_perform(handle);
    if (code == CURLE_OK)
        code = curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &t->socket);
    add_request(t, path);
    return code == CURLE_OK ? 0 : client_unreachable(t->client, code, err);
}

/* True if bytes came. TLS may hold more that poll cannot see, so then there must be no waiting. */
static bool exchange(struct tunnel *t)
{
    size_t size = 0;
    CURLcode code =
        t->up.size ? curl_easy_send(t->client->handle, t->up.data, t->up.size, &size) : CURLE_OK;
    /* A server that takes no more may still have something to say. */
    buf_drop_front(&t->up, code == CURLE_OK ? size : code == CURLE_AGAIN ? 0 : t->up.size);
    if (t->is_closed || t->down.size >= CHUNK)
        return false;
    code = curl_easy_recv(t->client->handle, buf_reserve(&t->down, CHUNK), CHUNK, &size);
    size = code == CURLE_OK ? size : 0;
    buf_resize(&t->down, t->down.size + size);
    t->is_closed = code != CURLE_AGAIN && !size;
    return size;
}

static struct pollfd server_watch(const struct tunnel *t)
{
    short events = (short)((t->up.size ? POLLOUT : 0) | (t->down.size < CHUNK ? POLLIN : 0));
    return (struct pollfd){t->is_closed || !events ? -1 : t->socket, events, 0};
}

/* The size of the reply's head, once that and the body that it announces have come; else 0. */
static size_t whole_head(const struct tunnel *t)
{
    const char *text = buf_text(&t->down), *end = strstr(text, "\r\n\r\n");
    const char *length = strcasestr(text, "\r\nContent-Length:");
    size_t head = end ? (size_t)(end - text) + 4 : 0;
    size_t body = length && length < end ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0;
    return t->down.size - head >= body ? head : 0;
}

static int await_upgrade(struct tunnel *t, struct error *err)
{
    size_t head;
    for (double deadline = clock_steady() + TIMEOUT_S; !(head = whole_head(t));) {
        struct pollfd watch = server_watch(t);
        if (*t->client->cancelled)
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        if (t->is_closed || t->down.size >= MAX_HEAD || clock_steady() > deadline)
            return client_unreachable(t->client, CURLE_GOT_NOTHING, err);
        if (!exchange(t))
            poll(&watch, 1, LOOK_MS);
    }
    t->client->status = strtol(t->down.data + strcspn(t->down.data, " "), NULL, 10);
    buf_drop_front(&t->down, head);
    return t->client->status == 101 ? 0 : client_refused(t->client, &t->down, err);
}

/* Until the terminal has closed its end. */
static void carry(struct tunnel *t, int end)
{
    for (;;) {
        bool has_come = exchange(t);
        ssize_t wrote = t->down.size ? write(end, t->down.data, t->down.size) : 0;
        if (wrote < 0 && errno != EAGAIN)
            return;
        buf_drop_front(&t->down, (size_t)MAX(wrote, 0));
        if (t->is_closed && !t->down.size)
            shutdown(end, SHUT_WR);
        short events = (short)((t->down.size ? POLLOUT : 0) | (t->up.size ? 0 : POLLIN));
        struct pollfd watch[] = {{end, events, 0}, server_watch(t)};
        poll(watch, COUNT(watch), has_come || wrote > 0 ? 0 : -1);
        if (!(watch[0].revents & (POLLIN | POLLHUP | POLLERR)))
            continue;
        ssize_t got = read(end, buf_reserve(&t->up, CHUNK), CHUNK);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return;
        buf_resize(&t->up, t->up.size + (size_t)MAX(got, 0));
    }
}

static void *talk(void *context)
{
    struct talker *talker = context;
    talker->result = terminal_run(talker->terminal, talker->cancelled, talker->err);
    return NULL;
}

static int join_terminal(struct tunnel *t, struct terminal *terminal, struct error *err)
{
    struct talker talker = {terminal, t->client->cancelled, err, -1};
    pthread_t thread;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return error_errno(err, "cannot make a socket");
    terminal->socket = ends[1];
    if ((errno = pthread_create(&thread, NULL, talk, &talker))) {
        error_fill_errno(err, "cannot start a thread");
        close_fd(&terminal->socket);
    } else {
        carry(t, ends[0]);
        pthread_join(thread, NULL);
    }
    close_fd(&ends[0]);
    return talker.result;
}

int tunnel_run(struct client *client, const char *path, struct terminal *terminal,
               struct error *err)
{
    struct tunnel t = {.client = client};
    client_stop_on_signal(client);
    int result = dial(&t, path, err) < 0 || await_upgrade(&t, err) < 0
                     ? -1
                     : join_terminal(&t, terminal, err);
    buf_release(&t.up);
    buf_release(&t.down);
    return result;
}
