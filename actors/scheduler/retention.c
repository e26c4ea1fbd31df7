#include "actors/scheduler/retention.h"

#include "actors/job/project/user_clones.h"
#include "actors/scheduler/remove_job.h"
#include "actors/vm/orphan_gc.h"
#include "base/log.h"
#include "store/blob_gc.h"
#include "store/job_size.h"

#define MIN_EXPIRY_INTERVAL_S 1.0
#define MAX_EXPIRY_INTERVAL_S 3600.0
#define SWEEP_INTERVAL_S 600
#define COLLECTION_INTERVAL_S 3600
#define POSTPONED_INTERVAL_S 300

struct retention {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    bool is_expiring;
    bool config_has_changed; /* since the running expiry began */
};

/* Each names a timer, and the work that the timer starts. */
static const struct topic expiry_topic = {"expire jobs", NULL};
static const struct topic sweep_topic = {"sweep VMs", orphan_gc_release};
static const struct topic collection_topic = {"free stored files", NULL};

struct collection {
    struct store *store;
    struct blob_gc_result gc;
};

static int expire(void *expiry, const atomic_bool *cancelled, struct error *err)
{
    return remove_jobs_expired(expiry, cancelled, err);
}

static void on_expiry_due(void *self, struct message *tick)
{
    (void)tick;
    struct retention *r = self;
    double age_s = remove_job_age_s(r->config_snapshot->config.root);
    r->config_has_changed = r->is_expiring;
    if (r->is_expiring || !age_s)
        return;
    struct expiry *expiry = NEW(struct expiry);
    *expiry = (struct expiry){.store = r->config_snapshot->services.store, .age_s = age_s};
    r->is_expiring = true;
    actor_work(&r->actor, LANE_SLOW, &expiry_topic, expiry, expire);
}

static void on_expired(void *self, struct message *reply)
{
    struct retention *r = self;
    const struct expiry *expiry = reply->body;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "old jobs are kept until the next try");
    if (expiry->removed)
        log_info("removed %zu expired jobs", expiry->removed);
    double interval_s = MIN(MAX(MIN_EXPIRY_INTERVAL_S, expiry->age_s / 10), MAX_EXPIRY_INTERVAL_S);
    r->is_expiring = false;
    actor_timer(&r->actor, &expiry_topic, r->config_has_changed ? 0 : interval_s);
}

static void on_sweep_due(void *self, struct message *tick)
{
    (void)tick;
    struct retention *r = self;
    struct vm_sweep *sweep = NEW(struct vm_sweep);
    sweep->store = r->config_snapshot->services.store;
    sweep->entries = cJSON_Duplicate(json_get(r->config_snapshot->config.root, "vms"), true);
    actor_work(&r->actor, LANE_SLOW, &sweep_topic, sweep, orphan_gc_run);
}

static void on_swept(void *self, struct message *reply)
{
    struct retention *r = self;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot sweep orphaned VMs");
    actor_timer(&r->actor, &sweep_topic, SWEEP_INTERVAL_S);
}

static int collect(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct collection *collection = body;
    /* Until an old job is counted, the store does not know which clones it holds. */
    if (job_size_count_old(collection->store, cancelled, err) < 0 ||
        user_clones_remove_unused(collection->store, err) < 0)
        return -1;
    return blob_gc_unused(collection->store, cancelled, &collection->gc, err);
}

static void on_collection_due(void *self, struct message *tick)
{
    (void)tick;
    struct retention *r = self;
    struct collection *collection = NEW(struct collection);
    collection->store = r->config_snapshot->services.store;
    actor_work(&r->actor, LANE_SLOW, &collection_topic, collection, collect);
}

static void on_collected(void *self, struct message *reply)
{
    struct retention *r = self;
    const struct blob_gc_result *gc = &((struct collection *)reply->body)->gc;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "unused stored files are kept until the next try");
    if (gc->blobs)
        log_info("freed %lld stored files of %.1f MB", (long long)gc->blobs,
                 (double)gc->bytes / 1e6);
    actor_timer(&r->actor, &collection_topic,
                gc->postponed ? POSTPONED_INTERVAL_S : COLLECTION_INTERVAL_S);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct retention *r = self;
    config_snapshot_drop(r->config_snapshot);
    r->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    on_expiry_due(r, note);
}

static void release(void *self)
{
    config_snapshot_drop(((struct retention *)self)->config_snapshot);
}

actor_id retention_spawn(struct actor *parent, struct config_snapshot *config_snapshot)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &expiry_topic, on_expiry_due},
        {MESSAGE_REPLY, &expiry_topic, on_expired},
        {MESSAGE_TIMER, &sweep_topic, on_sweep_due},
        {MESSAGE_REPLY, &sweep_topic, on_swept},
        {MESSAGE_TIMER, &collection_topic, on_collection_due},
        {MESSAGE_REPLY, &collection_topic, on_collected},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"retention", sizeof(struct retention), routes, release};
    struct retention *r = actor_spawn(&kind, parent);
    r->config_snapshot = config_snapshot_retain(config_snapshot);
    actor_timer(&r->actor, &expiry_topic, 0);
    actor_timer(&r->actor, &collection_topic, 0);
    /* Every process sweeps once as it starts. */
    actor_timer(&r->actor, &sweep_topic, SWEEP_INTERVAL_S);
    return r->actor.id;
}
