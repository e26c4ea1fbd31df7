/* The server's connections. libmicrohttpd walks all its suspended connections whenever it resumes
 * one, which would make every request slow while thousands of streams are open. So the connections
 * are spread over several of its daemons, which accept from the same socket. */
#include <fcntl.h>
#include <unistd.h>

#include "actors/server/http/internal.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/metrics.h"

/* The limit for a request's line and headers, and the size of a connection's buffer. */
#define HEADER_BYTES (32 * KIB)
/* This many are accepted beyond MAX_CONNECTIONS, so that they can be told why they are refused. */
#define SPARE_CONNECTIONS 200
#define CONNECTIONS_PER_DAEMON 256
#define IDLE_TIMEOUT_S 60

struct http_daemon {
    struct server *server;
    struct MHD_Daemon *library;
    ev_io io;
    ev_timer soon; /* the library's next timeout */
    size_t connections;
};

struct http_connection *server_connection(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void daemon_wake(struct http_daemon *daemon)
{
    ev_feed_event(runtime_loop(), &daemon->io, EV_READ);
}

METRIC(open_connections, .name = "reins_http_connections", .type = METRIC_GAUGE,
       .help = "Open connections.");

static size_t capacity_of(const struct server *server)
{
    return server->daemon_count * CONNECTIONS_PER_DAEMON;
}

static void add_if_full(struct server *server)
{
    struct error err;
    size_t connections = server->connection_count;
    if (connections >= capacity_of(server) && !server->is_stopping && !server->drain_deadline &&
        connections - server->session_streams < MAX_CONNECTIONS + SPARE_CONNECTIONS &&
        daemons_add(server, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot take more than %zu connections", connections);
}

static void on_closed(struct http_connection *client)
{
    *client->from = client->next;
    if (client->next)
        client->next->from = client->from;
    client->daemon->connections--;
    client->daemon->server->connection_count--;
    metric_add(&open_connections, -1);
    free(client);
}

static void on_connection(void *self, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode what)
{
    struct http_daemon *daemon = self;
    struct server *server = daemon->server;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        on_closed(*context);
        return;
    }
    struct http_connection *client = NEW(struct http_connection);
    *context = client;
    *client = (struct http_connection){
        .socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .idle_since = clock_steady(),
        .awaits_response = true,
        .daemon = daemon,
        .next = server->connections,
        .from = &server->connections};
    if (client->next)
        client->next->from = &client->next;
    server->connections = client;
    server->connection_count++;
    metric_add(&open_connections, 1);
    daemon->connections++;
    add_if_full(server);
}

static void run(struct http_daemon *daemon)
{
    MHD_UNSIGNED_LONG_LONG ms;
    MHD_run(daemon->library);
    ev_timer_stop(runtime_loop(), &daemon->soon);
    if (MHD_get_timeout(daemon->library, &ms) == MHD_YES) {
        ev_timer_set(&daemon->soon, (double)ms / 1000, 0);
        ev_timer_start(runtime_loop(), &daemon->soon);
    }
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    run(io->data);
}

static void on_soon(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    run(timer->data);
}

/* The library closes `listener`. */
static struct MHD_Daemon *start_library(struct http_daemon *daemon, int listener)
{
    struct server *server = daemon->server;
    bool has_tls = server->key.data != NULL;
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL}};
    return MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_ALLOW_UPGRADE | (has_tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, request_handle, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_PER_DAEMON,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        HEADER_BYTES, MHD_OPTION_NOTIFY_COMPLETED, request_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, daemon, MHD_OPTION_ARRAY,
        has_tls ? secure : &secure[COUNT(secure) - 1], MHD_OPTION_END);
}

int daemons_add(struct server *server, struct error *err)
{
    struct http_daemon *daemon = NEW(struct http_daemon);
    int listener = fcntl(server->listener, F_DUPFD_CLOEXEC, 0);
    daemon->server = server;
    daemon->library = listener < 0 ? NULL : start_library(daemon, listener);
    if (!daemon->library) {
        free(daemon);
        return error_errno(err, "cannot start the HTTP server");
    }
    ev_io_init(&daemon->io, on_io,
               MHD_get_daemon_info(daemon->library, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    ev_init(&daemon->soon, on_soon);
    daemon->io.data = daemon;
    daemon->soon.data = daemon;
    ev_io_start(runtime_loop(), &daemon->io);
    daemon_wake(daemon);
    *PUSH(server->daemons, server->daemon_count) = daemon;
    return 0;
}

static void stop(struct server *server, size_t index)
{
    struct http_daemon *daemon = server->daemons[index];
    server->daemons[index] = server->daemons[--server->daemon_count];
    ev_io_stop(runtime_loop(), &daemon->io);
    ev_timer_stop(runtime_loop(), &daemon->soon);
    MHD_stop_daemon(daemon->library);
    free(daemon);
}

/* Each new connection wakes every daemon that has space, so unused ones are stopped. */
void daemons_tick(struct server *server)
{
    for (size_t i = server->daemon_count; i-- > 0;)
        if (!server->daemons[i]->connections &&
            capacity_of(server) > server->connection_count + CONNECTIONS_PER_DAEMON)
            stop(server, i);
    add_if_full(server);
}

void daemons_stop_accepting(struct server *server)
{
    for (size_t i = 0; i < server->daemon_count; i++) {
        int listener = MHD_quiesce_daemon(server->daemons[i]->library);
        close_fd(&listener);
    }
}

void daemons_stop(struct server *server)
{
    while (server->daemon_count) {
        MHD_run(server->daemons[0]->library);
        stop(server, 0);
    }
    free(server->daemons);
    close(server->listener);
}
