/* An announcement is one of:
 *   {"wake"}                            a job may want a slot
 *   {"watch": KEYS}                     the sender has subscribers for these jobs
 *   {"watch": KEYS, "backlog"}          and one of them is new
 *   {"job", "after", "last"}            a watched job's log has grown
 *   {"job", "after", "type", "data"}    a live event of a watched job
 *   {"model", "seconds"}                a provider has asked for a pause
 *   {"tunnel"}                          part of a terminal; see tunnel.c */
#include "actors/scheduler/cluster.h"

#include "actors/events/bus.h"
#include "actors/model/model.h"
#include "actors/scheduler/scheduler.h"
#include "actors/scheduler/tunnel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "store/locks.h"

/* A watch is repeated this often, and expires if it has been missed three times. */
#define RENEW_S 2
#define WATCH_S 7
#define MAX_ANNOUNCEMENT 6900
/* The most text in one announcement. Escaping it for JSON can make it six times as long. */
#define PIECE_BYTES 1000
#define MAX_RECEIVED 10000

struct cluster {
    struct actor actor;
    struct store *store;
    struct event_bus *bus;
    struct map watched; /* a job's key to the time at which the watch expires */
    struct map models;  /* a model's name to its actor's id */
    struct map tunnels; /* a tunnel's id to its actor's id */
    /* The store's thread passes announcements to the loop through these. */
    ev_async wakeup;
    pthread_mutex_t lock;
    struct list received;
};

static const struct topic renew_timer = {"renew watches", NULL};

/* Takes ownership of the announcement. */
static void announce(struct store *store, cJSON *announcement)
{
    char *text = json_text(announcement);
    if (strlen(text) <= MAX_ANNOUNCEMENT)
        store_announce_soon(store, text);
    else
        log_debug("an event of %zu bytes is too large to relay to other servers", strlen(text));
    cJSON_Delete(announcement);
    free(text);
}

void cluster_wake(struct store *store)
{
    store_announce_soon(store, "{\"wake\":true}");
}

static void announce_watch(struct store *store, const struct list *keys)
{
    for (size_t i = 0; i < keys->count;) {
        cJSON *announcement = cJSON_CreateObject();
        cJSON *some = json_set(announcement, "watch", cJSON_CreateArray());
        for (size_t size = 0; i < keys->count && size < PIECE_BYTES; i++) {
            cJSON_AddItemToArray(some, cJSON_CreateString(keys->items[i]));
            size += strlen(keys->items[i]);
        }
        announce(store, announcement);
    }
}

static void on_subscribed(void *self, struct message *message)
{
    struct bus_note *note = message->body;
    cJSON *announcement = cJSON_CreateObject();
    json_set_strings(announcement, "watch", &(struct list){&note->key, 1});
    json_set_bool(announcement, "backlog", true);
    announce(((struct cluster *)self)->store, announcement);
}

static cJSON *about_job(const char *key, int64_t after)
{
    cJSON *announcement = cJSON_CreateObject();
    json_set_string(announcement, "job", key);
    json_set_number(announcement, "after", (double)after);
    return announcement;
}

static void on_logged(void *self, struct message *message)
{
    const struct bus_note *note = message->body;
    cJSON *announcement = about_job(note->key, note->after);
    json_set_number(announcement, "last", (double)note->last);
    announce(((struct cluster *)self)->store, announcement);
}

/* Takes ownership of `data`. */
static void announce_live(struct cluster *cluster, const struct bus_note *note, cJSON *data)
{
    cJSON *announcement = about_job(note->key, note->after);
    json_set_string(announcement, "type", event_type_name(note->events->type));
    json_set(announcement, "data", data);
    announce(cluster->store, announcement);
}

static void announce_in_pieces(struct cluster *cluster, const struct bus_note *note, cJSON *data)
{
    char *text = xstrdup(json_string(data, "text", ""));
    double offset = json_number(data, "offset", 0);
    size_t size = strlen(text);
    for (size_t at = 0; at < size;) {
        size_t end = size - at > PIECE_BYTES ? utf8_floor(text, at + PIECE_BYTES) : size;
        char *piece = xmemdup(text + at, end - at);
        json_set_string(data, "text", piece);
        json_set_number(data, "offset", offset + (double)at);
        announce_live(cluster, note, cJSON_Duplicate(data, true));
        free(piece);
        /* A second piece of a warning would look like a second warning. */
        at = note->events->type == EVENT_TROUBLE ? size : end;
    }
    free(text);
}

static void on_live(void *self, struct message *message)
{
    const struct bus_note *note = message->body;
    cJSON *data = json_parse_text(note->events->data);
    if (strlen(json_string(data, "text", "")) <= PIECE_BYTES) {
        announce_live(self, note, data);
        return;
    }
    announce_in_pieces(self, note, data);
    cJSON_Delete(data);
}

static void on_backlog(void *self, struct message *reply)
{
    if (!reply->err && ((struct bus_note *)reply->body)->count)
        on_live(self, reply);
}

static void on_pause(void *self, struct message *note)
{
    const struct model_pause *pause = note->body;
    cJSON *announcement = cJSON_CreateObject();
    json_set_string(announcement, "model", pause->model_name);
    json_set_number(announcement, "seconds", pause->seconds);
    announce(((struct cluster *)self)->store, announcement);
}

static void receive_watch(struct cluster *cluster, const char *key, bool has_new_subscriber)
{
    double *expiry = map_get(&cluster->watched, key);
    if (!expiry || has_new_subscriber)
        bus_ask_for_backlog(cluster->bus, &cluster->actor, key);
    if (!expiry) {
        expiry = NEW(double);
        map_put(&cluster->watched, key, expiry);
        bus_add(cluster->bus, key, cluster->actor.id, LIVE_EVENTS);
        /* What was logged since the watcher read the store has not been announced. */
        if (!streq(key, ALL_JOBS))
            announce(cluster->store, about_job(key, 0));
    }
    *expiry = clock_steady() + WATCH_S;
}

static void receive_pause(struct cluster *cluster, const cJSON *announcement)
{
    const actor_id *model = map_get(&cluster->models, json_string(announcement, "model", ""));
    if (!model)
        return;
    struct model_pause *pause = NEW(struct model_pause);
    pause->seconds = json_number(announcement, "seconds", 0);
    actor_tell(&cluster->actor, *model, &model_pause, pause);
}

static void add_tunnel(struct cluster *cluster, const char *id, actor_id tunnel)
{
    actor_id *kept = NEW(actor_id);
    *kept = tunnel;
    free(map_put(&cluster->tunnels, id, kept));
}

static void on_tunnel_open(void *self, struct message *request)
{
    struct cluster *cluster = self;
    char id[TUNNEL_ID_DIGITS + 1];
    random_hex(id, TUNNEL_ID_DIGITS);
    add_tunnel(cluster, id, tunnel_dial(&cluster->actor, cluster->store, id, request));
}

static void accept_tunnel(struct cluster *cluster, const char *key, const cJSON *announcement)
{
    int socket = -1;
    actor_id tunnel = tunnel_accept(&cluster->actor, cluster->store, announcement, &socket);
    if (!tunnel)
        return;
    add_tunnel(cluster, json_string(announcement, "tunnel", ""), tunnel);
    struct terminal_request *terminal = NEW(struct terminal_request);
    *terminal = (struct terminal_request){.key = xstrdup(key),
                                          .vm = xstrdup(json_string(announcement, "vm", NULL)),
                                          .socket = socket};
    actor_tell(&cluster->actor, cluster->actor.parent, &scheduler_attach, terminal);
}

static void receive_for_tunnel(struct cluster *cluster, const cJSON *announcement)
{
    const actor_id *tunnel = map_get(&cluster->tunnels, json_string(announcement, "tunnel", ""));
    const char *key = json_string(announcement, "open", NULL);
    if (tunnel) {
        struct tunnel_note *note = NEW(struct tunnel_note);
        note->announcement = cJSON_Duplicate(announcement, true);
        actor_tell(&cluster->actor, *tunnel, &tunnel_announcement, note);
    } else if (key && store_holds(cluster->store, key)) {
        accept_tunnel(cluster, key, announcement);
    }
}

static void receive(struct cluster *cluster, const cJSON *announcement)
{
    const cJSON *key;
    if (json_get(announcement, "tunnel"))
        receive_for_tunnel(cluster, announcement);
    const char *job = json_string(announcement, "job", "");
    if (*job)
        bus_publish_relayed(cluster->bus, &cluster->actor, job, announcement);
    if (json_get(announcement, "model"))
        receive_pause(cluster, announcement);
    cJSON_ArrayForEach(key, json_get(announcement, "watch"))
        if (cJSON_IsString(key))
            receive_watch(cluster, key->valuestring, json_get(announcement, "backlog"));
}

static void on_wakeup(struct ev_loop *loop, ev_async *wakeup, int events)
{
    (void)loop;
    (void)events;
    struct cluster *cluster = wakeup->data;
    bool wakes = false;
    pthread_mutex_lock(&cluster->lock);
    struct list received = cluster->received;
    cluster->received = (struct list){0};
    pthread_mutex_unlock(&cluster->lock);
    for (size_t i = 0; i < received.count; i++) {
        cJSON *announcement = json_parse_text(received.items[i]);
        wakes |= json_bool(announcement, "wake", false);
        receive(cluster, announcement);
        cJSON_Delete(announcement);
    }
    if (wakes)
        actor_tell(&cluster->actor, cluster->actor.parent, &scheduler_wake, NULL);
    list_release(&received);
}

/* Runs on the store's thread. */
static void on_announcement(void *context, const char *text)
{
    struct cluster *cluster = context;
    pthread_mutex_lock(&cluster->lock);
    if (cluster->received.count < MAX_RECEIVED)
        list_add(&cluster->received, text);
    pthread_mutex_unlock(&cluster->lock);
    ev_async_send(runtime_loop(), &cluster->wakeup);
}

static void expire_watches(struct cluster *cluster)
{
    struct list expired = {0};
    double now = clock_steady();
    MAP_EACH(item, &cluster->watched)
        if (*(double *)item->value < now)
            list_add(&expired, item->key);
    for (size_t i = 0; i < expired.count; i++) {
        free(map_remove(&cluster->watched, expired.items[i]));
        bus_remove(cluster->bus, expired.items[i], cluster->actor.id);
    }
    list_release(&expired);
}

static void forget_closed_tunnels(struct cluster *cluster)
{
    struct list closed = {0};
    MAP_EACH(item, &cluster->tunnels)
        if (!actor_lives(*(actor_id *)item->value))
            list_add(&closed, item->key);
    for (size_t i = 0; i < closed.count; i++)
        free(map_remove(&cluster->tunnels, closed.items[i]));
    list_release(&closed);
}

static void on_renew(void *self, struct message *tick)
{
    (void)tick;
    struct cluster *cluster = self;
    struct list keys = {0};
    expire_watches(cluster);
    forget_closed_tunnels(cluster);
    bus_list_keys(cluster->bus, &keys);
    announce_watch(cluster->store, &keys);
    list_release(&keys);
    actor_timer(&cluster->actor, &renew_timer, RENEW_S);
}

static void follow_models(struct cluster *cluster, const struct config_snapshot *config_snapshot)
{
    map_release(&cluster->models, free);
    MAP_EACH(item, &config_snapshot->services.models) {
        actor_id *model = NEW(actor_id);
        *model = *(actor_id *)item->value;
        map_put(&cluster->models, item->key, model);
        actor_tell(&cluster->actor, *model, &model_listen, NULL);
    }
}

static void on_config_snapshot(void *self, struct message *note)
{
    follow_models(self, ((struct config_snapshot_note *)note->body)->config_snapshot);
}

static void release(void *self)
{
    struct cluster *cluster = self;
    store_listen(cluster->store, NULL, NULL);
    ev_async_stop(runtime_loop(), &cluster->wakeup);
    pthread_mutex_destroy(&cluster->lock);
    list_release(&cluster->received);
    MAP_EACH(item, &cluster->watched)
        bus_remove(cluster->bus, item->key, cluster->actor.id);
    cluster->bus->relay = 0;
    map_release(&cluster->watched, free);
    map_release(&cluster->tunnels, free);
    map_release(&cluster->models, free);
}

actor_id cluster_spawn(struct actor *parent, const struct config_snapshot *config_snapshot)
{
    static const struct route routes[] = {
        {MESSAGE_NOTE, &bus_live, on_live},
        {MESSAGE_NOTE, &bus_logged, on_logged},
        {MESSAGE_NOTE, &bus_subscribed, on_subscribed},
        {MESSAGE_REPLY, &bus_backlog, on_backlog},
        {MESSAGE_REQUEST, &tunnel_open, on_tunnel_open},
        {MESSAGE_NOTE, &model_pause, on_pause},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {MESSAGE_TIMER, &renew_timer, on_renew},
        {0}};
    static const struct actor_kind kind = {"cluster", sizeof(struct cluster), routes, release};
    if (!store_is_shared(config_snapshot->services.store))
        return 0;
    struct cluster *cluster = actor_spawn(&kind, parent);
    cluster->store = config_snapshot->services.store;
    cluster->bus = config_snapshot->services.bus;
    cluster->bus->relay = cluster->actor.id;
    pthread_mutex_init(&cluster->lock, NULL);
    ev_async_init(&cluster->wakeup, on_wakeup);
    cluster->wakeup.data = cluster;
    ev_async_start(runtime_loop(), &cluster->wakeup);
    follow_models(cluster, config_snapshot);
    store_listen(cluster->store, on_announcement, cluster);
    actor_timer(&cluster->actor, &renew_timer, RENEW_S);
    return cluster->actor.id;
}
