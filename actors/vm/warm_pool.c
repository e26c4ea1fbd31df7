#include "actors/vm/warm_pool.h"

#include "actors/vm/operations.h"
#include "actors/vm/params.h"
#include "actors/vm/provision.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"

/* The warm VMs of one entry in the config. */
struct warm_entry {
    cJSON *params;
    uint64_t work; /* the id of the work that is refilling them, or 0 */
    bool is_due;   /* they need to be checked and refilled */
};

struct warm_pool {
    struct actor actor;
    struct store *store;
    struct map entries;     /* a struct warm_entry for each entry's name */
    struct message *ending; /* the warm_pool_end request, once it has come */
};

static void release_want(void *body)
{
    cJSON_Delete(*(cJSON **)body);
}

const struct topic warm_pool_end = {"warm pool end", NULL};
static const struct topic wanted_topic = {"warm VM wanted", release_want},
                          refill_topic = {"warm VMs", machine_release},
                          refill_timer = {"warm pool timer", NULL};

/* Destroys the warm VMs that no longer match or would soon expire. Returns how many remain. */
static int64_t prune(struct machine *machine, const struct vm_spec *spec, int64_t wanted)
{
    const cJSON *params = machine->params;
    double oldest = clock_wall() - vm_orphan_timeout_s(json_get(params, "settings")) / 2;
    struct vm_record_list records = {0};
    struct error err;
    int64_t count = 0;
    if (record_list(machine->store, json_string(params, "warm", ""), &records, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot list the warm VMs");
    for (size_t i = 0; i < records.count; i++) {
        struct vm_record *record = records.items[i];
        if (!streq(record->entry, json_string(params, "entry", "")))
            continue;
        if (count < wanted && record->created > oldest &&
            provision_warm_fits(machine, spec, record))
            count++;
        else if (record_try_take(machine->store, record, OWNER_NOBODY))
            vm_op_discard(machine->store, record, spec->cancelled);
    }
    record_list_release(&records);
    return count;
}

/* A failure is only logged. A job that meets the same failure reports it to the user. */
static int fill(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct machine *machine = body;
    struct vm_spec spec = vm_params_spec(machine->params, machine->store->folder, cancelled);
    int64_t wanted = json_count(spec.settings, "warm", 0);
    spec.epoch = 0;
    int64_t count = prune(machine, &spec, wanted);
    for (; count < wanted && !*cancelled; count++) {
        if (provision_warm(machine, &spec, err) < 0) {
            bool is_expected = err->kind == ERR_BUSY || *cancelled;
            log_failure(is_expected ? LOG_DEBUG : LOG_WARN, err, "cannot start a warm VM");
            break;
        }
    }
    list_release(&spec.dependencies);
    return 0;
}

static void advance(struct warm_pool *warm_pool)
{
    bool busy = false;
    double pause = 60;
    MAP_EACH(item, &warm_pool->entries) {
        struct warm_entry *warm = item->value;
        if (warm->is_due && !warm->work) {
            warm->is_due = false;
            warm->work = actor_work(
                &warm_pool->actor, LANE_SLOW, &refill_topic,
                machine_new(warm_pool->store, cJSON_Duplicate(warm->params, true), NULL), fill);
        }
        busy |= warm->work != 0;
        pause = MIN(pause, vm_orphan_timeout_s(json_get(warm->params, "settings")) / 4);
    }
    actor_timer(&warm_pool->actor, &refill_timer, warm_pool->ending ? -1 : pause);
    if (warm_pool->ending && !busy) {
        actor_reply(warm_pool->ending, NULL);
        actor_stop(warm_pool->actor.id);
    }
}

static void on_want(void *self, struct message *note)
{
    struct warm_pool *warm_pool = self;
    const cJSON *params = *(cJSON **)note->body;
    const char *entry = json_string(params, "entry", "");
    if (warm_pool->ending)
        return;
    if (!map_get(&warm_pool->entries, entry))
        map_put(&warm_pool->entries, entry, NEW(struct warm_entry));
    struct warm_entry *warm = map_get(&warm_pool->entries, entry);
    cJSON_Delete(warm->params);
    warm->params = cJSON_Duplicate(params, true);
    warm->is_due = true;
    advance(warm_pool);
}

static void on_filled(void *self, struct message *reply)
{
    struct warm_pool *warm_pool = self;
    const struct machine *machine = reply->body;
    struct warm_entry *warm =
        map_get(&warm_pool->entries, json_string(machine->params, "entry", ""));
    warm->work = 0;
    advance(warm_pool);
}

static void refill_all(void *self, struct message *message)
{
    struct warm_pool *warm_pool = self;
    if (message->topic == &warm_pool_end)
        warm_pool->ending = message;
    MAP_EACH(item, &warm_pool->entries) {
        struct warm_entry *warm = item->value;
        warm->is_due = true;
        if (warm_pool->ending) {
            json_set_number(json_get(warm->params, "settings"), "warm", 0);
            actor_cancel(warm->work);
        }
    }
    advance(warm_pool);
}

static void free_warm_entry(void *warm)
{
    cJSON_Delete(((struct warm_entry *)warm)->params);
    free(warm);
}

static void release(void *self)
{
    struct warm_pool *warm_pool = self;
    map_release(&warm_pool->entries, free_warm_entry);
}

actor_id warm_pool_spawn(struct actor *parent, struct store *store)
{
    static const struct route routes[] = {{MESSAGE_NOTE, &wanted_topic, on_want},
                                          {MESSAGE_REPLY, &refill_topic, on_filled},
                                          {MESSAGE_TIMER, &refill_timer, refill_all},
                                          {MESSAGE_REQUEST, &warm_pool_end, refill_all},
                                          {0}};
    static const struct actor_kind kind = {"warm pool", sizeof(struct warm_pool), routes, release};
    struct warm_pool *warm_pool = actor_spawn(&kind, parent);
    warm_pool->store = store;
    return warm_pool->actor.id;
}

void warm_pool_tell(struct actor *self, actor_id warm_pool, const cJSON *params)
{
    if (!json_count(json_get(params, "settings"), "warm", 0) || !json_get(params, "entry"))
        return;
    cJSON **copy = NEW(cJSON *);
    *copy = cJSON_Duplicate(params, true);
    actor_tell(self, warm_pool, &wanted_topic, copy);
}
