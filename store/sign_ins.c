#include "store/sign_ins.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/audit.h"

#define HOUR_S 3600
#define MAX_STRANGERS_SERIES 20
#define MAX_USERS_SERIES 100
/* A token's last use is stored only if the stored one is older than this. */
#define USE_PRECISION_S 300

struct series {
    cJSON *data;
    int64_t count, audited;
};

static void audit_series(struct store *store, struct series *series)
{
    if (series->count == series->audited)
        return;
    cJSON *data = cJSON_Duplicate(series->data, true);
    json_set_number(data, "count", (double)(series->count - series->audited));
    audit_enqueue(store, NULL, AUDIT_STRANGER, "sign_in_refused", data);
    series->audited = series->count;
}

static void free_series(void *series)
{
    cJSON_Delete(((struct series *)series)->data);
    free(series);
}

static void end_all_series(struct store *store, struct map *all)
{
    MAP_EACH(item, all)
        audit_series(store, item->value);
    map_release(all, free_series);
}

void sign_ins_end_hour(struct store *store, double now)
{
    struct sign_ins *noted = &store->sign_ins;
    pthread_mutex_lock(&noted->lock);
    if (now >= noted->hour_ends) {
        end_all_series(store, &noted->refused_strangers);
        end_all_series(store, &noted->refused_users);
    }
    pthread_mutex_unlock(&noted->lock);
}

/* Takes ownership of `data`. Returns NULL if the series is new and there are `max` already. */
static struct series *find_series(struct map *all, size_t max, cJSON *data)
{
    char *key = json_text(data);
    struct series *series = map_get(all, key);
    if (!series && all->count < max) {
        series = NEW(struct series);
        series->data = cJSON_Duplicate(data, true);
        map_put(all, key, series);
    }
    cJSON_Delete(data);
    free(key);
    return series;
}

void sign_ins_note_refusal(struct store *store, const struct origin *origin, const char *reason,
                           const char *user, const char *token_id)
{
    struct sign_ins *noted = &store->sign_ins;
    cJSON *data = audit_data("reason", reason, "address", origin->address, "forwarded_for",
                             *origin->forwarded_for ? origin->forwarded_for : NULL, "user", user,
                             "id", token_id, NULL);
    pthread_mutex_lock(&noted->lock);
    if (!noted->refused_strangers.count && !noted->refused_users.count)
        noted->hour_ends = clock_steady() + HOUR_S;
    struct map *all = user ? &noted->refused_users : &noted->refused_strangers;
    struct series *series = find_series(all, user ? MAX_USERS_SERIES : MAX_STRANGERS_SERIES, data);
    if (!series)
        series = find_series(all, SIZE_MAX, audit_data("reason", "various", NULL));
    if (++series->count >= 10 * series->audited)
        audit_series(store, series);
    pthread_mutex_unlock(&noted->lock);
}

void sign_ins_note_use(struct store *store, const char *token_hash, double stored_use)
{
    double now = clock_wall();
    if (now - stored_use < USE_PRECISION_S)
        return;
    pthread_mutex_lock(&store->sign_ins.lock);
    free(map_put(&store->sign_ins.uses, token_hash, xmemdup(&now, sizeof now)));
    pthread_mutex_unlock(&store->sign_ins.lock);
}

bool sign_ins_has_uses(struct store *store)
{
    pthread_mutex_lock(&store->sign_ins.lock);
    bool has_any = store->sign_ins.uses.count;
    pthread_mutex_unlock(&store->sign_ins.lock);
    return has_any;
}

/* If this fails, the next request with each token notes its use again. */
int sign_ins_store_uses(struct store *store, struct error *err)
{
    pthread_mutex_lock(&store->sign_ins.lock);
    struct map uses = store->sign_ins.uses;
    store->sign_ins.uses = (struct map){0};
    pthread_mutex_unlock(&store->sign_ins.lock);
    if (!uses.count)
        return 0;
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    MAP_EACH(use, &uses)
        database_send(writing, "UPDATE tokens SET used = $2 WHERE hash = $1",
                      VALUES(TEXT(use->key), REAL(*(double *)use->value)));
    map_release(&uses, free);
    return database_end(writing);
}

void sign_ins_close(struct store *store)
{
    struct error err;
    sign_ins_end_hour(store, INFINITY);
    if (sign_ins_store_uses(store, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot record the last use of tokens");
}
