#include "vm/drivers/ssh/host_pool.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/map.h"

/* The first pause is as long as a silent host takes to fail. It doubles up to this many times that.
 */
#define MAX_PAUSE_GROWTH 16

struct outage {
    double failed, pause, due;
};

struct candidate {
    const char *host;
    size_t load;
    bool has_job;
    struct outage *outage;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map outages;

/* Behind two jump hosts, one address is two machines. */
static char *outage_key(const struct vm_spec *spec, const char *host)
{
    return xformat("%s %s", host, json_string(spec->settings, "jump", ""));
}

static void note_failure(const char *key, double first_pause)
{
    struct outage *outage = map_get(&outages, key);
    double now = clock_steady();
    if (!outage)
        map_put(&outages, key, outage = NEW(struct outage));
    /* Many jobs that fail together are one failure. */
    if (now < outage->failed + outage->pause)
        return;
    outage->pause = MIN(MAX(2 * outage->pause, first_pause), MAX_PAUSE_GROWTH * first_pause);
    outage->failed = now;
    outage->due = now + outage->pause;
}

void host_pool_report(const struct vm_spec *spec, const char *host, const struct error *failure)
{
    char *key = outage_key(spec, host);
    pthread_mutex_lock(&lock);
    if (!failure)
        free(map_remove(&outages, key));
    else if (failure->kind != ERR_CANCELLED)
        note_failure(key, vm_response_timeout_s(spec->settings));
    pthread_mutex_unlock(&lock);
    free(key);
}

/* A warm VM has no job yet, and holds a slot of its own. */
static const char *holder_of(const cJSON *record)
{
    const char *job = json_string(record, "job", "");
    return *job ? job : json_string(record, "name", "");
}

static struct candidate look_at(const struct vm_spec *spec, const cJSON *record, const char *host)
{
    struct map holders = {0};
    const cJSON *neighbour;
    cJSON_ArrayForEach(neighbour, spec->vms_in_use)
        if (streq(json_string(neighbour, "host", NULL), host))
            map_add(&holders, holder_of(neighbour));
    char *key = outage_key(spec, host);
    struct candidate candidate = {.host = host, .load = holders.count};
    candidate.has_job = !map_add(&holders, holder_of(record));
    candidate.outage = map_get(&outages, key);
    free(key);
    map_release(&holders, NULL);
    return candidate;
}

static bool is_dead(const struct candidate *candidate, double now)
{
    return candidate->outage && now < candidate->outage->due;
}

static bool is_better(const struct candidate *a, const struct candidate *b, double now)
{
    if (is_dead(a, now) != is_dead(b, now))
        return is_dead(b, now);
    if (is_dead(a, now))
        return a->outage->due < b->outage->due;
    return a->has_job != b->has_job ? a->has_job : a->load < b->load;
}

static const char *choose(const struct vm_spec *spec, const cJSON *record)
{
    size_t slots = (size_t)json_count(spec->settings, "slots", INT32_MAX);
    double now = clock_steady();
    struct candidate best = {0};
    bool any_alive = false;
    const cJSON *host;
    cJSON_ArrayForEach(host, json_get(spec->settings, "hosts")) {
        struct candidate next = look_at(spec, record, host->valuestring);
        any_alive |= !is_dead(&next, now);
        if ((next.has_job || next.load < slots) && (!best.host || is_better(&next, &best, now)))
            best = next;
    }
    if (any_alive && is_dead(&best, now))
        return NULL;
    /* One VM finds out whether the host is back, while the others go on skipping it. */
    if (best.outage)
        best.outage->due = now + best.outage->pause;
    return best.host;
}

int host_pool_place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    pthread_mutex_lock(&lock);
    const char *host = choose(spec, record);
    pthread_mutex_unlock(&lock);
    if (!host)
        return error_set(err, ERR_BUSY, "Wait for a job to end, or add \"hosts\" or \"slots\".",
                         "every slot on the hosts that answer is taken");
    json_set_string(record, "host", host);
    return 0;
}
