/* libcurl holds the connection, since it may be TLS. The terminal runs on a thread of its own, on
 * one end of a socket pair, and this thread carries bytes between the other end and libcurl. */

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/broker/http_reader.h"
#include "actors/server/routes.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/client/http/internal.h"

#define CHUNK (64 * KIB)
#define MAX_REFUSAL (64 * KIB)
#define POLL_MS 100
#define CHANGES_POLL_MS 50
#define TIMEOUT_S 150

struct tunnel {
    struct http_client *http;
    curl_socket_t socket;
    struct buf up, down; /* on their way to the server, and from it */
    bool is_closed;      /* by the server */
};

struct terminal_thread {
    struct terminal *terminal;
    const atomic_bool *cancelled;
    struct error *err;
    int result;
};

static void add_request(struct tunnel *t, const char *path)
{
    const char *host = strstr(t->http->client.server, "://") + strlen("://");
    int size = (int)strcspn(host, "/");
    buf_printf(&t->up,
               "GET %s%s HTTP/1.1\r\nHost: %.*s\r\nAuthorization: Bearer %s\r\n"
               "Connection: Upgrade\r\nUpgrade: " TERMINAL_PROTOCOL "\r\n\r\n",
               host + size, path, size, host, t->http->token);
}

static int dial(struct tunnel *t, const char *path, struct error *err)
{
    CURL *handle = server_link_handle(t->http, path);
    curl_easy_setopt(handle, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_HTTPPROXYTUNNEL, 1L);
    CURLcode code = curl_easy_perform(handle);
    if (code == CURLE_OK)
        code = curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &t->socket);
    add_request(t, path);
    return code == CURLE_OK ? 0 : server_link_unreachable(t->http, code, err);
}

/* Returns true if bytes came. TLS may then hold more that poll cannot see, so do not wait. */
static bool exchange(struct tunnel *t)
{
    size_t size = 0;
    CURLcode code =
        t->up.size ? curl_easy_send(t->http->handle, t->up.data, t->up.size, &size) : CURLE_OK;
    /* A server that takes no more may still have something to say. */
    if (code != CURLE_AGAIN)
        buf_drop_front(&t->up, code == CURLE_OK ? size : t->up.size);
    if (t->is_closed || t->down.size >= CHUNK)
        return false;
    code = curl_easy_recv(t->http->handle, buf_reserve(&t->down, CHUNK), CHUNK, &size);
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

/* The bytes that follow the head of an upgrade are the terminal's, and stay in t->down. */
static int read_response(struct tunnel *t, struct http_reader *response, struct buf *body,
                         struct error *err)
{
    double deadline = clock_steady() + TIMEOUT_S;
    while (response->stage != READING_DONE) {
        if (*t->http->cancelled)
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        if (t->down.size) {
            if (http_reader_feed(response, &t->down, body, err) < 0)
                return server_link_unreachable(t->http, CURLE_WEIRD_SERVER_REPLY, err);
        } else if (t->is_closed && response->stage == READING_BODY) {
            return 0;
        } else if (t->is_closed || body->size > MAX_REFUSAL || clock_steady() > deadline) {
            return server_link_unreachable(t->http, CURLE_GOT_NOTHING, err);
        } else if (!exchange(t)) {
            struct pollfd watch = server_watch(t);
            poll(&watch, 1, POLL_MS);
        }
    }
    return 0;
}

static int await_upgrade(struct tunnel *t, struct error *err)
{
    struct http_reader response = {0};
    struct buf body = {0};
    http_reader_start(&response, HTTP_RESPONSE);
    int result = read_response(t, &response, &body, err);
    t->http->status = response.parser.status_code;
    if (result == 0 && t->http->status != 101)
        result = server_link_refused(t->http, &body, err);
    http_reader_release(&response);
    buf_release(&body);
    return result;
}

/* Copies bytes both ways until the terminal has closed its end. */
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

static void *run_terminal(void *context)
{
    struct terminal_thread *thread_state = context;
    thread_state->result =
        terminal_run(thread_state->terminal, thread_state->cancelled, thread_state->err);
    return NULL;
}

static int join_terminal(struct tunnel *t, struct terminal *terminal, struct error *err)
{
    struct terminal_thread thread_state = {terminal, t->http->cancelled, err, -1};
    pthread_t thread;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return error_errno(err, "cannot make a socket");
    terminal->socket = ends[1];
    errno = pthread_create(&thread, NULL, run_terminal, &thread_state);
    if (errno) {
        error_fill_errno(err, "cannot start a thread");
        close_fd(&terminal->socket);
    } else {
        carry(t, ends[0]);
        pthread_join(thread, NULL);
    }
    close_fd(&ends[0]);
    return thread_state.result;
}

/* The server collects a stopped job's changes only after its terminal has closed. */
static int await_changes(struct client_job *job, struct error *err)
{
    const atomic_bool *cancelled = http_client_of(job->client)->cancelled;
    while (!*cancelled) {
        if (client_job_call(job, OP_GET_JOB, NULL, err) < 0)
            return -1;
        if (!json_get(job->state, "in_terminal")) {
            http_refresh_out(job);
            break;
        }
        poll(NULL, 0, CHANGES_POLL_MS);
    }
    return 0;
}

int http_open_terminal(struct client_job *job, const char *vm, struct terminal *terminal,
                       struct error *err)
{
    struct tunnel t = {.http = http_client_of(job->client)};
    struct client_request request = {
        .operation = OP_OPEN_TERMINAL, .job = job, .params = cJSON_CreateObject()};
    json_set_string(request.params, "vm", vm);
    char *path = http_path_of(&request);
    server_link_stop_on_signal(t.http);
    bool has_run = dial(&t, path, err) == 0 && await_upgrade(&t, err) == 0 &&
                   join_terminal(&t, terminal, err) == 0;
    cJSON_Delete(request.params);
    free(path);
    buf_release(&t.up);
    buf_release(&t.down);
    server_link_reset(t.http);
    if (!has_run)
        return -1;
    bool was_in_use =
        job_status_is_active(client_job_status(job)) || json_get(job->state, "in_terminal");
    return was_in_use ? 0 : await_changes(job, err);
}
