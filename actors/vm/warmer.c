#include "actors/vm/warmer.h"

#include "actors/vm/provision.h"
#include "base/clock.h"
#include "base/map.h"

struct shelf {
    cJSON *facts;
    uint64_t work; /* 0 while no worker is at it */
    bool is_due;
};

struct warmer {
    struct actor actor;
    struct store *store;
    struct map shelves; /* by entry */
    struct message *ending;
};

static void release_want(void *body)
{
    cJSON_Delete(*(cJSON **)body);
}

const struct topic warmer_end = {"warmer's end", NULL};
static const struct topic want = {"want", release_want}, filling = {"warm VMs", machine_release},
                          round_time = {"round", NULL};

/* Destroys those that do not fit or would soon end by themselves, and counts the rest. */
static int64_t keep_fitting(struct machine *machine, int64_t wanted, const atomic_bool *cancelled)
{
    const cJSON *facts = machine->facts;
    double oldest = clock_wall() - vm_orphan_s(json_get(facts, "settings")) / 2;
    char *kind = provision_warm_kind(machine);
    cJSON *records = cJSON_CreateArray(), *record;
    struct error ignored;
    int64_t count = 0;
    store_vm_list(machine->store, json_string(facts, "warm", ""), records, &ignored);
    cJSON_ArrayForEach(record, records) {
        if (!same(json_string(record, "entry", ""), json_string(facts, "entry", "")))
            continue;
        if (count < wanted && same(json_string(record, "warm_as", ""), kind) &&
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

static void advance(struct warmer *warmer)
{
    bool busy = false;
    double pause = 60;
    MAP_EACH(item, &warmer->shelves) {
        struct shelf *shelf = item->value;
        if (shelf->is_due && !shelf->work) {
            shelf->is_due = false;
            shelf->work = actor_work(
                &warmer->actor, LANE_SLOW, &filling,
                machine_new(warmer->store, cJSON_Duplicate(shelf->facts, true), NULL), fill);
        }
        busy |= shelf->work != 0;
        pause = MIN(pause, vm_orphan_s(json_get(shelf->facts, "settings")) / 4);
    }
    actor_timer(&warmer->actor, &round_time, warmer->ending ? -1 : pause);
    if (warmer->ending && !busy) {
        actor_reply(warmer->ending, NULL);
        actor_stop(warmer->actor.id);
    }
}

static void on_want(void *self, struct message *note)
{
    struct warmer *warmer = self;
    const cJSON *facts = *(cJSON **)note->body;
    const char *entry = json_string(facts, "entry", "");
    if (warmer->ending)
        return;
    if (!map_get(&warmer->shelves, entry))
        map_put(&warmer->shelves, entry, NEW(struct shelf));
    struct shelf *shelf = map_get(&warmer->shelves, entry);
    cJSON_Delete(shelf->facts);
    shelf->facts = cJSON_Duplicate(facts, true);
    shelf->is_due = true;
    advance(warmer);
}

static void on_filled(void *self, struct message *reply)
{
    struct warmer *warmer = self;
    const struct machine *machine = reply->body;
    ((struct shelf *)map_get(&warmer->shelves, json_string(machine->facts, "entry", "")))->work = 0;
    advance(warmer);
}

static void on_round(void *self, struct message *message)
{
    struct warmer *warmer = self;
    if (message->topic == &warmer_end)
        warmer->ending = message;
    MAP_EACH(item, &warmer->shelves) {
        struct shelf *shelf = item->value;
        shelf->is_due = true;
        if (warmer->ending) {
            json_set_number(json_get(shelf->facts, "settings"), "warm", 0);
            actor_cancel(shelf->work);
        }
    }
    advance(warmer);
}

static void free_shelf(void *shelf)
{
    cJSON_Delete(((struct shelf *)shelf)->facts);
    free(shelf);
}

static void release(void *self)
{
    struct warmer *warmer = self;
    map_release(&warmer->shelves, free_shelf);
}

actor_id warmer_spawn(struct actor *parent, struct store *store)
{
    static const struct route routes[] = {{MESSAGE_NOTE, &want, on_want},
                                          {MESSAGE_REPLY, &filling, on_filled},
                                          {MESSAGE_TIMER, &round_time, on_round},
                                          {MESSAGE_REQUEST, &warmer_end, on_round},
                                          {0}};
    static const struct actor_kind kind = {"warmer", sizeof(struct warmer), routes, release};
    struct warmer *warmer = actor_spawn(&kind, parent);
    warmer->store = store;
    return warmer->actor.id;
}

void warmer_tell(struct actor *self, actor_id warmer, const cJSON *facts)
{
    if (!json_count(json_get(facts, "settings"), "warm", 0) || !json_get(facts, "entry"))
        return;
    cJSON **copy = NEW(cJSON *);
    *copy = cJSON_Duplicate(facts, true);
    actor_tell(self, warmer, &want, copy);
}
