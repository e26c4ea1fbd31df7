#include "vm/drivers/ssh/host_pool.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"

/* A failed host is first skipped for one response timeout. The backoff doubles with each failure,
 * up to this factor. */
#define MAX_BACKOFF_FACTOR 16

struct outage {
    double failed_at, backoff_s, retry_at;
};

struct candidate {
    const char *host;
    size_t load;
    bool has_job;
    struct outage *outage;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map outages;

/* The key includes the jump host, because the same address behind two jump hosts is two
 * machines. */
static char *outage_key(const struct vm_spec *spec, const char *host)
{
    return xformat("%s %s", host, json_string(spec->settings, "jump", ""));
}

static void record_failure(const char *key, const char *host, double first_backoff_s)
{
    struct outage *outage = map_get(&outages, key);
    double now = clock_steady();
    if (!outage) {
        outage = NEW(struct outage);
        map_put(&outages, key, outage);
    }
    /* Failures during the backoff do not count, so that many jobs failing together count once. */
    if (now < outage->failed_at + outage->backoff_s)
        return;
    outage->backoff_s =
        MIN(MAX(2 * outage->backoff_s, first_backoff_s), MAX_BACKOFF_FACTOR * first_backoff_s);
    outage->failed_at = now;
    outage->retry_at = now + outage->backoff_s;
    log_warn("cannot reach the host %s; new VMs avoid it for %g s", host, outage->backoff_s);
}

void host_pool_report(const struct vm_spec *spec, const char *host, const struct error *failure)
{
    char *key = outage_key(spec, host);
    pthread_mutex_lock(&lock);
    if (!failure) {
        struct outage *outage = map_remove(&outages, key);
        if (outage)
            log_info("the host %s is reachable again", host);
        free(outage);
    } else if (failure->kind != ERR_CANCELLED) {
        record_failure(key, host, vm_response_timeout_s(spec->settings));
    }
    pthread_mutex_unlock(&lock);
    free(key);
}

bool host_pool_is_down(const struct vm_spec *spec, const char *host)
{
    char *key = outage_key(spec, host);
    pthread_mutex_lock(&lock);
    const struct outage *outage = map_get(&outages, key);
    bool is_skipped = outage && clock_steady() < outage->failed_at + outage->backoff_s;
    pthread_mutex_unlock(&lock);
    free(key);
    return is_skipped;
}

/* Returns who occupies the VM's slot: its job, or the VM itself if it is warm and has no job
 * yet. */
static const char *slot_user(const cJSON *record)
{
    const char *job = json_string(record, "job", "");
    return *job ? job : json_string(record, "name", "");
}

static struct candidate evaluate_host(const struct vm_spec *spec, const cJSON *record,
                                      const char *host)
{
    struct map slot_users = {0};
    const cJSON *vm;
    cJSON_ArrayForEach(vm, spec->vms_in_use)
        if (streq(json_string(vm, "host", NULL), host))
            map_add(&slot_users, slot_user(vm));
    char *key = outage_key(spec, host);
    struct candidate candidate = {.host = host, .load = slot_users.count};
    candidate.has_job = !map_add(&slot_users, slot_user(record));
    candidate.outage = map_get(&outages, key);
    free(key);
    map_release(&slot_users, NULL);
    return candidate;
}

static bool is_down(const struct candidate *candidate, double now)
{
    return candidate->outage && now < candidate->outage->retry_at;
}

static bool is_better(const struct candidate *a, const struct candidate *b, double now)
{
    if (is_down(a, now) != is_down(b, now))
        return is_down(b, now);
    if (is_down(a, now))
        return a->outage->retry_at < b->outage->retry_at;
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
        struct candidate next = evaluate_host(spec, record, host->valuestring);
        bool has_room = next.has_job || next.load < slots;
        if (!is_down(&next, now) && streq(next.host, json_string(record, "host", NULL)))
            return has_room ? next.host : NULL;
        any_alive |= !is_down(&next, now);
        if (has_room && (!best.host || is_better(&next, &best, now)))
            best = next;
    }
    if (any_alive && is_down(&best, now))
        return NULL;
    /* Postponing the retry lets this one VM test the host while the others keep skipping it. */
    if (best.outage)
        best.outage->retry_at = now + best.outage->backoff_s;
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
