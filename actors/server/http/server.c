#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "actors/events/subscription.h"
#include "actors/server/http/internal.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

/* The limit for a request's line and headers, and the size of a connection's buffer. */
#define HEADER_BYTES (32 * KIB)
/* This many are accepted beyond MAX_CONNECTIONS, so that they can be told why they are refused. */
#define SPARE_CONNECTIONS 200
#define IDLE_TIMEOUT_S 60
/* A request's headers must arrive within this time, however slowly they trickle in. */
#define HEADER_TIMEOUT_S 60

static const struct topic tick = {"tick", NULL};

struct http_connection *server_connection(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

bool peer_has_closed(int socket)
{
    return poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, 0) > 0;
}

static void on_connection(void *self, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode what)
{
    struct server *server = self;
    struct http_connection *client = *context;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        *client->from = client->next;
        if (client->next)
            client->next->from = client->from;
        free(client);
        server->counts.connections--;
        return;
    }
    client = NEW(struct http_connection);
    *context = client;
    *client = (struct http_connection){
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        clock_steady(), server->connections, &server->connections};
    if (client->next)
        client->next->from = &client->next;
    server->connections = client;
    server->counts.connections++;
    /* The library's own limit also covers the streams of sessions. */
    if (server->counts.connections - server->session_streams > MAX_CONNECTIONS + SPARE_CONNECTIONS)
        shutdown(client->socket, SHUT_RDWR);
}

static void run(struct server *server)
{
    MHD_UNSIGNED_LONG_LONG ms;
    MHD_run(server->daemon);
    ev_timer_stop(runtime_loop(), &server->soon);
    if (MHD_get_timeout(server->daemon, &ms) == MHD_YES) {
        ev_timer_set(&server->soon, (double)ms / 1000, 0);
        ev_timer_start(runtime_loop(), &server->soon);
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

static void on_tick(void *self, struct message *message)
{
    (void)message;
    struct server *server = self;
    double oldest = clock_steady() - HEADER_TIMEOUT_S;
    for (const struct http_connection *client = server->connections; client; client = client->next)
        if (client->idle_since && client->idle_since < oldest)
            shutdown(client->socket, SHUT_RDWR);
    event_stream_tick(server);
    terminal_tick(server);
    actor_timer(&server->actor, &tick, TICK_S);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct server *server = self;
    config_snapshot_drop(server->config_snapshot);
    server->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
}

/* The library must not be stopped with a connection suspended. */
static void release(void *self)
{
    struct server *server = self;
    server->is_stopping = true;
    MAP_EACH(item, &server->working)
        request_resume(item->value);
    user_quotas_resume_all(server);
    event_stream_tick(server);
    terminal_tick(server);
    delay_meter_stop(&server->meter);
    ev_io_stop(runtime_loop(), &server->io);
    ev_timer_stop(runtime_loop(), &server->soon);
    if (server->daemon) {
        MHD_run(server->daemon);
        MHD_stop_daemon(server->daemon);
    }
    map_release(&server->working, NULL);
    map_release(&server->streams, NULL);
    map_release(&server->quotas, free);
    free(server->terminals);
    buf_release(&server->certificate);
    buf_release(&server->key);
    config_snapshot_drop(server->config_snapshot);
}

static int start_daemon(struct server *server, int listener, struct error *err)
{
    const cJSON *tls = json_get(json_get(server->config_snapshot->config.root, "server"), "tls");
    if (tls &&
        (file_read(json_string(tls, "certificate", ""), MIB, &server->certificate, err) < 0 ||
         file_read(json_string(tls, "key", ""), MIB, &server->key, err) < 0)) {
        err->kind = ERR_USAGE;
        return -1;
    }
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL}};
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_ALLOW_UPGRADE | (tls ? MHD_USE_TLS : 0), 0,
        NULL, NULL, request_handle, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)(MAX_CONNECTIONS + MAX_SESSION_STREAMS + SPARE_CONNECTIONS),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        HEADER_BYTES, MHD_OPTION_NOTIFY_COMPLETED, request_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_ARRAY,
        tls ? secure : &secure[COUNT(secure) - 1], MHD_OPTION_END);
    if (server->daemon)
        return 0;
    if (tls)
        return error_set(err, ERR_USAGE, "Both are PEM files, and the key has no passphrase.",
                         "server.tls: the certificate and the key cannot be used together");
    return error_errno(err, "cannot start the HTTP server");
}

/* Removes the files that a killed server was writing for clients. */
static void remove_downloads(const struct store *store)
{
    char *folder = path_join(store->folder, DOWNLOAD_FOLDER);
    folder_remove_at(AT_FDCWD, folder);
    free(folder);
}

actor_id server_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                      actor_id scheduler, int listener, struct error *err)
{
    static const struct route routes[] = {
        {MESSAGE_REPLY, &request_work, request_on_work_done},
        {MESSAGE_REPLY, &subscription_page, event_stream_on_page},
        {MESSAGE_REPLY, &event_stream_check, event_stream_on_checked},
        {MESSAGE_REPLY, &stream_sweep_topic, stream_sweep_on_done},
        {MESSAGE_REPLY, &terminal_check, terminal_on_checked},
        {MESSAGE_TIMER, &tick, on_tick},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"server", sizeof(struct server), routes, release};
    struct server *server = actor_spawn(&kind, parent);
    server->config_snapshot = config_snapshot_retain(config_snapshot);
    server->scheduler = scheduler;
    if (start_daemon(server, listener, err) < 0) {
        actor_stop(server->actor.id);
        return 0;
    }
    remove_downloads(config_snapshot->services.store);
    ev_io_init(&server->io, on_io,
               MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    ev_init(&server->soon, on_soon);
    server->io.data = server;
    server->soon.data = server;
    ev_io_start(runtime_loop(), &server->io);
    ev_feed_event(runtime_loop(), &server->io, EV_READ);
    delay_meter_start(&server->meter, &server->counts.delays);
    actor_timer(&server->actor, &tick, TICK_S);
    return server->actor.id;
}
