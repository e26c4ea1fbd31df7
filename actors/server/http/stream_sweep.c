/* Checks the streams that stay open while their jobs are idle. There can be tens of thousands, so
 * they are checked together, with a few queries for each token. Only a stream for which something
 * has changed then gets a check of its own. */
#include "actors/server/http/internal.h"
#include "store/job_access.h"

struct stream_sweep {
    struct store *store;
    struct map tokens; /* a token -> its struct swept_streams */
    struct list changed;
};

struct swept_streams {
    struct list names, keys;
    int64_t *seqs;
    size_t count;
};

static void free_streams(void *value)
{
    struct swept_streams *streams = value;
    list_release(&streams->names);
    list_release(&streams->keys);
    free(streams->seqs);
    free(streams);
}

static void release(void *body)
{
    struct stream_sweep *sweep = body;
    map_release(&sweep->tokens, free_streams);
    list_release(&sweep->changed);
}

const struct topic stream_sweep_topic = {"check idle streams", release};

void stream_sweep_add(struct server *server, const char *name, const char *token, const char *key,
                      int64_t seq)
{
    if (!server->sweep)
        server->sweep = NEW(struct stream_sweep);
    struct map *tokens = &server->sweep->tokens;
    if (!map_get(tokens, token))
        map_put(tokens, token, NEW(struct swept_streams));
    struct swept_streams *streams = map_get(tokens, token);
    list_add(&streams->names, name);
    list_add(&streams->keys, key);
    *PUSH(streams->seqs, streams->count) = seq;
}

static int sweep_token(struct stream_sweep *sweep, const char *token,
                       const struct swept_streams *streams, struct error *err)
{
    struct caller caller = {0};
    struct map seqs = {0};
    int result = tokens_authenticate(sweep->store, token, NULL, &caller, err);
    if (result == 0)
        result = access_read_seqs(sweep->store, caller.user, &streams->keys, &seqs, err);
    else if (err->kind == ERR_NOT_FOUND)
        result = 0;
    for (size_t i = 0; result == 0 && i < streams->count; i++) {
        const int64_t *seq = map_get(&seqs, streams->keys.items[i]);
        if (!seq || *seq != streams->seqs[i])
            list_add(&sweep->changed, streams->names.items[i]);
    }
    map_release(&seqs, free);
    caller_release(&caller);
    return result;
}

static int run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct stream_sweep *sweep = body;
    MAP_EACH(item, &sweep->tokens)
        if (!*cancelled && sweep_token(sweep, item->key, item->value, err) < 0)
            return -1;
    return 0;
}

void stream_sweep_start(struct server *server)
{
    if (!server->sweep)
        return;
    server->sweep->store = server->config_snapshot->services.store;
    actor_work(&server->actor, LANE_API, &stream_sweep_topic, server->sweep, run);
    server->sweep = NULL;
    server->is_sweeping = true;
}

/* After a failure nothing is closed: no event is sent without a check of its own anyway. */
void stream_sweep_on_done(void *self, struct message *reply)
{
    struct server *server = self;
    const struct stream_sweep *sweep = reply->body;
    server->is_sweeping = false;
    for (size_t i = 0; i < sweep->changed.count; i++)
        event_stream_check_soon(server, sweep->changed.items[i]);
}
