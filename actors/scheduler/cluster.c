/* An announcement is one of {"wake"}, {"watch": KEYS}, {"job", "type", "data"} and {"model",
 * "seconds"}. A job that no other server watches costs none. */
#include "actors/scheduler/cluster.h"

#include "actors/model/model.h"
#include "actors/scheduler/dispatcher.h"
#include "base/clock.h"
#include "base/text.h"

#define WATCH_S 7
/* Of text in one announcement. In JSON it can grow sixfold. */
#define PIECE_BYTES 1000
#define MAX_HEARD 10000

struct peers {
    struct actor actor;
    struct store *store;
    struct map watched; /* a job's key to when the interest in it ends */
    struct map models;  /* an entry's name to its actor's id */
    ev_async bell;
    pthread_mutex_t hearing;
    struct list heard;
};

const struct topic cluster_event = {"other server's news", dispatcher_release_event};
static const struct topic forgetting = {"forgetting", NULL};

static void announce(struct store *store, cJSON *word)
{
    char *text = json_text(word);
    store_announce_soon(store, text);
    cJSON_Delete(word);
    free(text);
}

void cluster_wake(struct store *store)
{
    store_announce_soon(store, "{\"wake\":true}");
}

void cluster_watch(struct store *store, const struct list *keys)
{
    for (size_t i = 0; store_is_shared(store) && i < keys->count;) {
        cJSON *word = cJSON_CreateObject(), *some = json_set(word, "watch", cJSON_CreateArray());
        for (size_t size = 0; i < keys->count && size < PIECE_BYTES; i++) {
            cJSON_AddItemToArray(some, cJSON_CreateString(keys->items[i]));
            size += strlen(keys->items[i]);
        }
        announce(store, word);
    }
}

static void announce_news(struct peers *peers, const char *key, const char *type, cJSON *data)
{
    cJSON *word = cJSON_CreateObject();
    json_set_string(word, "job", key);
    json_set_string(word, "type", type);
    if (data)
        json_set(word, "data", data);
    announce(peers->store, word);
}

/* Of a "trouble", the first piece is enough. */
static void announce_text(struct peers *peers, const struct dispatcher_event *news)
{
    const char *text = json_string(news->data, "text", "");
    size_t size = strlen(text), at = 0;
    do {
        size_t end = size - at > PIECE_BYTES ? utf8_floor(text, at + PIECE_BYTES) : size;
        char *piece = xmemdup(text + at, end - at);
        cJSON *data = cJSON_CreateObject();
        json_set_string(data, "text", piece);
        json_set_number(data, "after", json_number(news->data, "after", 0));
        json_set_number(data, "offset", json_number(news->data, "offset", 0) + (double)at);
        announce_news(peers, news->key, news->type, data);
        free(piece);
        at = end;
    } while (at < size && streq(news->type, "text"));
}

static void on_own_news(void *self, struct message *note)
{
    struct peers *peers = self;
    const struct dispatcher_event *news = note->body;
    if (!map_get(&peers->watched, news->key))
        return;
    if (news->data)
        announce_text(peers, news);
    else
        announce_news(peers, news->key, news->type, NULL);
}

static void on_own_pause(void *self, struct message *note)
{
    struct peers *peers = self;
    const struct model_pause *pause = note->body;
    cJSON *word = cJSON_CreateObject();
    json_set_string(word, "model", pause->model_name);
    json_set_number(word, "seconds", pause->seconds);
    announce(peers->store, word);
}

static void hear_watch(struct peers *peers, const cJSON *keys)
{
    const cJSON *key;
    cJSON_ArrayForEach(key, keys) {
        if (!cJSON_IsString(key))
            continue;
        double *until = NEW(double);
        *until = clock_steady() + WATCH_S;
        double *before = map_put(&peers->watched, key->valuestring, until);
        /* What was logged since the watcher read the store has gone unannounced. */
        if (!before)
            announce_news(peers, key->valuestring, "commit", NULL);
        free(before);
    }
}

static void hear_news(struct peers *peers, const cJSON *word)
{
    const char *type = json_string(word, "type", "");
    struct dispatcher_event *news = NEW(struct dispatcher_event);
    *news = (struct dispatcher_event){xstrdup(json_string(word, "job", "")),
                                      streq(type, "text")      ? "text"
                                      : streq(type, "trouble") ? "trouble"
                                                               : "commit",
                                      cJSON_Duplicate(json_get(word, "data"), true)};
    actor_tell(&peers->actor, peers->actor.parent, &cluster_event, news);
}

static void hear_pause(struct peers *peers, const cJSON *word)
{
    const actor_id *model = map_get(&peers->models, json_string(word, "model", ""));
    if (!model)
        return;
    struct model_pause *pause = NEW(struct model_pause);
    pause->seconds = json_number(word, "seconds", 0);
    actor_tell(&peers->actor, *model, &model_pause, pause);
}

static void on_bell(struct ev_loop *loop, ev_async *bell, int events)
{
    (void)loop, (void)events;
    struct peers *peers = bell->data;
    bool wakes = false;
    pthread_mutex_lock(&peers->hearing);
    struct list heard = peers->heard;
    peers->heard = (struct list){0};
    pthread_mutex_unlock(&peers->hearing);
    for (size_t i = 0; i < heard.count; i++) {
        cJSON *word = json_parse_text(heard.items[i]);
        wakes |= json_bool(word, "wake", false);
        if (json_get(word, "job"))
            hear_news(peers, word);
        else if (json_get(word, "model"))
            hear_pause(peers, word);
        else
            hear_watch(peers, json_get(word, "watch"));
        cJSON_Delete(word);
    }
    if (wakes)
        actor_tell(&peers->actor, peers->actor.parent, &dispatcher_wake, NULL);
    list_release(&heard);
}

/* On the store's thread. */
static void hear(void *context, const char *text)
{
    struct peers *peers = context;
    pthread_mutex_lock(&peers->hearing);
    if (peers->heard.count < MAX_HEARD)
        list_add(&peers->heard, text);
    pthread_mutex_unlock(&peers->hearing);
    ev_async_send(runtime_loop(), &peers->bell);
}

static void on_forgetting(void *self, struct message *tick)
{
    (void)tick;
    struct peers *peers = self;
    struct list over = {0};
    double now = clock_steady();
    MAP_EACH(item, &peers->watched)
        if (*(double *)item->value < now)
            list_add(&over, item->key);
    for (size_t i = 0; i < over.count; i++)
        free(map_remove(&peers->watched, over.items[i]));
    list_release(&over);
    actor_timer(&peers->actor, &forgetting, WATCH_S);
}

static void follow_models(struct peers *peers, const struct config_snapshot *config_snapshot)
{
    map_release(&peers->models, free);
    MAP_EACH(item, &config_snapshot->services.models) {
        actor_id *model = NEW(actor_id);
        *model = *(actor_id *)item->value;
        map_put(&peers->models, item->key, model);
        actor_tell(&peers->actor, *model, &model_listen, NULL);
    }
}

static void on_config_snapshot(void *self, struct message *note)
{
    follow_models(self, ((struct config_snapshot_note *)note->body)->config_snapshot);
}

static void release(void *self)
{
    struct peers *peers = self;
    store_listen(peers->store, NULL, NULL);
    ev_async_stop(runtime_loop(), &peers->bell);
    pthread_mutex_destroy(&peers->hearing);
    list_release(&peers->heard);
    map_release(&peers->watched, free);
    map_release(&peers->models, free);
}

actor_id cluster_spawn(struct actor *parent, const struct config_snapshot *config_snapshot)
{
    static const struct route routes[] = {
        {MESSAGE_NOTE, &dispatcher_event, on_own_news},
        {MESSAGE_NOTE, &model_pause, on_own_pause},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {MESSAGE_TIMER, &forgetting, on_forgetting},
        {0}};
    static const struct actor_kind kind = {"peers", sizeof(struct peers), routes, release};
    if (!store_is_shared(config_snapshot->services.store))
        return 0;
    struct peers *peers = actor_spawn(&kind, parent);
    peers->store = config_snapshot->services.store;
    pthread_mutex_init(&peers->hearing, NULL);
    ev_async_init(&peers->bell, on_bell);
    peers->bell.data = peers;
    ev_async_start(runtime_loop(), &peers->bell);
    follow_models(peers, config_snapshot);
    store_listen(peers->store, hear, peers);
    actor_timer(&peers->actor, &forgetting, WATCH_S);
    return peers->actor.id;
}
