#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "actors/events/subscription.h"
#include "actors/server/health.h"
#include "actors/server/http/internal.h"
#include "base/certificate.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/metrics.h"
#include "base/path.h"

/* A request's headers must arrive within this time, however slowly they trickle in. */
#define HEADER_TIMEOUT_S 60
/* The rest of the time that a stopping server has is for parking its jobs. */
#define DRAIN_TIMEOUT_S 0.5
#define DRAIN_POLL_S 0.005

METRIC(certificate_expiry, .name = "reins_tls_expiry_timestamp_seconds", .type = METRIC_GAUGE,
       .help = "When the certificate in use expires, or 0 without TLS.");

const struct topic server_drain = {"drain", NULL};
static const struct topic tick = {"tick", NULL}, drain_timer = {"check the drain", NULL};

bool peer_has_closed(int socket)
{
    return poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, 0) > 0;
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
    daemons_tick(server);
    actor_timer(&server->actor, &tick, TICK_S);
}

static void on_drain_timer(void *self, struct message *message)
{
    (void)message;
    struct server *server = self;
    const struct http_connection *client = server->connections;
    while (client && !client->awaits_response)
        client = client->next;
    if (client && clock_steady() < server->drain_deadline)
        actor_timer(&server->actor, &drain_timer, DRAIN_POLL_S);
    else
        actor_reply(server->drain, NULL);
}

static void on_drain(void *self, struct message *request)
{
    struct server *server = self;
    server->drain = request;
    server->drain_deadline = clock_steady() + DRAIN_TIMEOUT_S;
    daemons_stop_accepting(server);
    actor_timer(&server->actor, &drain_timer, 0);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct server *server = self;
    config_snapshot_drop(server->config_snapshot);
    server->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    actor_tell(&server->actor, server->health, &config_snapshot_topic, note->body);
    note->body = NULL;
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
    daemons_stop(server);
    map_release(&server->working, NULL);
    map_release(&server->streams, NULL);
    map_release(&server->quotas, free);
    free(server->terminals);
    buf_release(&server->certificate);
    buf_release(&server->key);
    config_snapshot_drop(server->config_snapshot);
}

static bool belong_together(const struct buf *certificate, const struct buf *key)
{
    struct MHD_Daemon *trial =
        MHD_start_daemon(MHD_USE_TLS | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, request_handle,
                         NULL, MHD_OPTION_HTTPS_MEM_CERT, buf_text(certificate),
                         MHD_OPTION_HTTPS_MEM_KEY, buf_text(key), MHD_OPTION_END);
    bool has_started = trial != NULL;
    MHD_stop_daemon(trial);
    return has_started;
}

/* Leaves both empty if the config has no "tls". */
static int read_tls(const struct config *config, struct buf *certificate, struct buf *key,
                    struct error *err)
{
    const cJSON *tls = json_get(json_get(config->root, "server"), "tls");
    if (!tls)
        return 0;
    if (file_read(json_string(tls, "certificate", ""), MIB, certificate, err) < 0 ||
        file_read(json_string(tls, "key", ""), MIB, key, err) < 0) {
        err->kind = ERR_USAGE;
        return -1;
    }
    if (!belong_together(certificate, key))
        return error_set(err, ERR_USAGE, "Both are PEM files, and the key has no passphrase.",
                         "server.tls: the certificate and the key cannot be used together");
    return 0;
}

int server_check_tls(const struct config *config, struct error *err)
{
    struct buf certificate = {0}, key = {0};
    int result = read_tls(config, &certificate, &key, err);
    buf_release(&certificate);
    buf_release(&key);
    return result;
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
        {MESSAGE_REQUEST, &server_drain, on_drain},
        {MESSAGE_TIMER, &drain_timer, on_drain_timer},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"server", sizeof(struct server), routes, release};
    struct server *server = actor_spawn(&kind, parent);
    server->config_snapshot = config_snapshot_retain(config_snapshot);
    server->scheduler = scheduler;
    server->listener = listener;
    if (read_tls(&config_snapshot->config, &server->certificate, &server->key, err) < 0 ||
        daemons_add(server, err) < 0) {
        actor_stop(server->actor.id);
        return 0;
    }
    struct validity validity;
    if (server->key.data && certificate_validity(&server->certificate, &validity))
        metric_set(&certificate_expiry, validity.until);
    remove_downloads(config_snapshot->services.store);
    server->health = health_spawn(&server->actor, config_snapshot, scheduler);
    delay_meter_start(&server->meter);
    actor_timer(&server->actor, &tick, TICK_S);
    return server->actor.id;
}
