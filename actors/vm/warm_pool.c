#include "actors/vm/warm_pool.h"

#include "actors/vm/provision.h"
#include "base/clock.h"
#include "base/map.h"
#include "store/vm_records.h"

struct memory_view {
    cJSON *facts;
    uint64_t work; /* 0 while no worker is at it */
    bool is_due;
};

struct warm_pool {
    struct actor actor;
    struct store *store;
    struct map shelves; /* by entry */
    struct message *ending;
};

static void release_want(void *body)
{
    cJSON_Delete(*(cJSON **)body);
}

const struct topic warm_pool_end = {"warmer's end", NULL};
static const struct topic want = {"want", release_want}, filling = {"warm VMs", machine_release},
                          round_time = {"round", NULL};

/* Destroys those that do not fit or would soon end by themselves, and counts the rest. */
static int64_t keep_fitting(struct machine *machine, int64_t wanted, const atomic_bool *cancelled)
{
    const cJSON *facts = machine->facts;
    double oldest = clock_wall() - vm_orphan_timeout_s(json_get(facts, "settings")) / 2;
    char *kind = provision_warm_kind(machine);
    cJSON *records = cJSON_CreateArray(), *record;
    struct error ignored;
    int64_t count = 0;
    store_vm_list(machine->store, json_string(facts, "warm", ""), records, &ignored);
    cJSON_ArrayForEach(record, records) {
        if (!streq(json_string(record, "entry", ""), json_string(facts, "entry", "")))
            continue;
        if (count < wanted && streq(json_string(record, "warm_as", ""), kind) &&
            json_number(record, "created", 0) > oldest)
            count++;
        else if (store_vm_take(machine->store, record, OWNER_NOBODY, &ignored) > 0)
            record_destroy(machine->store, record, cancelled, &ignored);
    }
    cJSON_Delete(records);
    free(kind);
    return count;
}

/* A failure is left for a job to meet and to report. */
static int fill(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    struct vm_spec spec = record_spec(machine->facts, machine->store->folder, cancelled);
    int64_t wanted = json_count(spec.settings, "warm", 0);
    spec.epoch = 0;
    for (int64_t count = keep_fitting(machine, wanted, cancelled); count < wanted; count++)
        if (*cancelled || provision_warm(machine, &spec, err) < 0)
            break;
    list_release(&spec.dependencies);
    return 0;
}

static void advance(struct warm_pool *warm_pool)
{
    bool busy = false;
    double pause = 60;
    MAP_EACH(item, &warm_pool->shelves) {
        struct memory_view *memory_view = item->value;
        if (memory_view->is_due && !memory_view->work) {
            memory_view->is_due = false;
            memory_view->work = actor_work(
                &warm_pool->actor, LANE_SLOW, &filling,
                machine_new(warm_pool->store, cJSON_Duplicate(memory_view->facts, true), NULL),
                fill);
        }
        busy |= memory_view->work != 0;
        pause = MIN(pause, vm_orphan_timeout_s(json_get(memory_view->facts, "settings")) / 4);
    }
    actor_timer(&warm_pool->actor, &round_time, warm_pool->ending ? -1 : pause);
    if (warm_pool->ending && !busy) {
        actor_reply(warm_pool->ending, NULL);
        actor_stop(warm_pool->actor.id);
    }
}

static void on_want(void *self, struct message *note)
{
    struct warm_pool *warm_pool = self;
    const cJSON *facts = *(cJSON **)note->body;
    const char *entry = json_string(facts, "entry", "");
    if (warm_pool->ending)
        return;
    if (!map_get(&warm_pool->shelves, entry))
        map_put(&warm_pool->shelves, entry, NEW(struct memory_view));
    struct memory_view *memory_view = map_get(&warm_pool->shelves, entry);
    cJSON_Delete(memory_view->facts);
    memory_view->facts = cJSON_Duplicate(facts, true);
    memory_view->is_due = true;
    advance(warm_pool);
}

static void on_filled(void *self, struct message *reply)
{
    struct warm_pool *warm_pool = self;
    const struct machine *machine = reply->body;
    ((struct memory_view *)map_get(&warm_pool->shelves, json_string(machine->facts, "entry", "")))
        ->work = 0;
    advance(warm_pool);
}

static void on_round(void *self, struct message *message)
{
    struct warm_pool *warm_pool = self;
    if (message->topic == &warm_pool_end)
        warm_pool->ending = message;
    MAP_EACH(item, &warm_pool->shelves) {
        struct memory_view *memory_view = item->value;
        memory_view->is_due = true;
        if (warm_pool->ending) {
            json_set_number(json_get(memory_view->facts, "settings"), "warm", 0);
            actor_cancel(memory_view->work);
        }
    }
    advance(warm_pool);
}

static void free_memory_view(void *memory_view)
{
    cJSON_Delete(((struct memory_view *)memory_view)->facts);
    free(memory_view);
}

static void release(void *self)
{
    struct warm_pool *warm_pool = self;
    map_release(&warm_pool->shelves, free_memory_view);
}

actor_id warm_pool_spawn(struct actor *parent, struct store *store)
{
    static const struct route routes[] = {{MESSAGE_NOTE, &want, on_want},
                                          {MESSAGE_REPLY, &filling, on_filled},
                                          {MESSAGE_TIMER, &round_time, on_round},
                                          {MESSAGE_REQUEST, &warm_pool_end, on_round},
                                          {0}};
    static const struct actor_kind kind = {"warmer", sizeof(struct warm_pool), routes, release};
    struct warm_pool *warm_pool = actor_spawn(&kind, parent);
    warm_pool->store = store;
    return warm_pool->actor.id;
}

void warm_pool_tell(struct actor *self, actor_id warm_pool, const cJSON *facts)
{
    if (!json_count(json_get(facts, "settings"), "warm", 0) || !json_get(facts, "entry"))
        return;
    cJSON **copy = NEW(cJSON *);
    *copy = cJSON_Duplicate(facts, true);
    actor_tell(self, warm_pool, &want, copy);
}
