/* Each user's storage quota. Past it, whatever would add to the store is refused. Jobs that are
 * queued or running continue, so nothing is lost. */
#include "store/storage.h"

#include <pthread.h>

#include "actors/scheduler/config_snapshot.h"
#include "actors/service/internal.h"
#include "base/clock.h"

#define DEFAULT_STORAGE_MB 102400
/* Measuring reads a row for each job and upload. A result that leaves ample room is therefore
 * reused, for 100 times as long as it took. */
#define AMPLE_ROOM ((int64_t)GIB)
#define REUSE_FACTOR 100
#define MAX_REUSE_S 600

/* What this process remembers about an account. */
struct measurement {
    double until;
    int64_t bytes;     /* with the unused uploads, and with what has been let in since */
    struct hash trees; /* of the list of trees that `tree_bytes` is for */
    int64_t tree_bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map measurements;

/* The caller must unlock. */
static struct measurement *lock_measurement(const struct caller *user)
{
    pthread_mutex_lock(&lock);
    if (!map_get(&measurements, user->account))
        map_put(&measurements, user->account, NEW(struct measurement));
    return map_get(&measurements, user->account);
}

static int64_t quota_of(const struct service_call *call, const struct caller *user)
{
    return (int64_t)server_user_setting(call->config, user->user, "storage_mb",
                                        DEFAULT_STORAGE_MB) *
           (int64_t)MIB;
}

static struct hash hash_of_list(const struct list *names)
{
    struct buf text = {0};
    list_join(&text, names, SIZE_MAX);
    struct hash hash = hash_of(buf_text(&text), text.size);
    buf_release(&text);
    return hash;
}

/* Replaces the upper bound in use->projects with the true size. */
static int refine(struct store *store, const struct caller *user, struct storage_use *use,
                  struct error *err)
{
    struct list trees = {0};
    int result = storage_list_trees(store, user, &trees, err);
    struct hash hash = hash_of_list(&trees);
    struct measurement *known = lock_measurement(user);
    bool is_known = hash_equal(&known->trees, &hash);
    use->projects = known->tree_bytes;
    pthread_mutex_unlock(&lock);
    if (result == 0 && !is_known)
        result = storage_measure_trees(store, &trees, &use->projects, err);
    list_release(&trees);
    if (result < 0)
        return -1;
    known = lock_measurement(user);
    known->trees = hash;
    known->tree_bytes = use->projects;
    pthread_mutex_unlock(&lock);
    return 0;
}

static bool had_room_lately(const struct caller *user, int64_t more, int64_t quota)
{
    struct measurement *known = lock_measurement(user);
    bool has_room = clock_steady() < known->until && known->bytes + more + AMPLE_ROOM < quota;
    known->bytes += more;
    pthread_mutex_unlock(&lock);
    return has_room;
}

static void remember(const struct caller *user, int64_t bytes, double seconds)
{
    struct measurement *known = lock_measurement(user);
    known->bytes = bytes;
    known->until = clock_steady() + MIN(seconds * REUSE_FACTOR, MAX_REUSE_S);
    pthread_mutex_unlock(&lock);
}

static int refuse(const struct service_call *call, const struct caller *user, int64_t used,
                  int64_t more, struct error *err)
{
    static const char remedy[] =
        "`reins storage` shows what takes the space. Remove jobs with `reins rm`, erase memories "
        "or delete files, or ask the operator to raise \"storage_mb\".";
    const char *whose = streq(user->user, call->caller.user) ? "your" : "the owner's";
    double quota = (double)quota_of(call, user) / MIB;
    if ((double)used / MIB >= quota)
        return error_set(err, ERR_QUOTA, remedy,
                         "%s storage quota of %.0f MiB is full: %.1f MiB are in use", whose, quota,
                         (double)used / MIB);
    return error_set(err, ERR_QUOTA, remedy,
                     "%s storage quota of %.0f MiB has no room for %.1f MiB more: %.1f MiB are in "
                     "use",
                     whose, quota, (double)more / MIB, (double)used / MIB);
}

/* Nobody can remove an upload that no job has, so it must not keep its owner from other work. It
 * counts only against further uploads, and against twice the quota. */
int call_check_storage_of(const struct service_call *call, const struct caller *user, size_t bytes,
                          struct error *err)
{
    if (call_is_operator(call) || !user->account)
        return 0;
    int64_t more = (int64_t)bytes, quota = quota_of(call, user);
    struct storage_use use = {0};
    double began = clock_steady();
    if (had_room_lately(user, more, quota))
        return 0;
    if (storage_estimate(call->store, user, &use, err) < 0 ||
        (storage_total(&use) + more >= quota && refine(call->store, user, &use, err) < 0))
        return -1;
    int64_t used = storage_total(&use), with_unused = used + storage_unused_uploads(&use);
    remember(user, with_unused + more, clock_steady() - began);
    if (used + more >= quota)
        return refuse(call, user, used, more, err);
    if (call->operation == OP_PUT_BLOBS && with_unused + more > 2 * quota)
        return error_set(err, ERR_QUOTA,
                         "They are deleted after a day. Wait, or ask the operator to raise "
                         "\"storage_mb\".",
                         "you have %.1f MiB of uploads that no job has, which with the rest is "
                         "twice your storage quota",
                         (double)storage_unused_uploads(&use) / MIB);
    return 0;
}

int call_check_storage(const struct service_call *call, size_t bytes, struct error *err)
{
    return call_check_storage_of(call, &call->caller, bytes, err);
}

static int describe(const struct service_call *call, const struct caller *user, cJSON *shown,
                    struct error *err)
{
    struct storage_use use = {0};
    if (storage_estimate(call->store, user, &use, err) < 0 ||
        refine(call->store, user, &use, err) < 0)
        return -1;
    json_set_string(shown, "user", user->user);
    json_set_number(shown, "quota", (double)quota_of(call, user));
    json_set_number(shown, "bytes", (double)storage_total(&use));
    json_set_number(shown, "jobs", (double)use.jobs);
    json_set_number(shown, "projects", (double)(use.projects + use.clones));
    json_set_number(shown, "memories", (double)use.memories);
    json_set_number(shown, "managed", (double)use.objects);
    json_set_number(shown, "unused_uploads", (double)storage_unused_uploads(&use));
    return 0;
}

static int describe_users(const struct service_call *call, const struct list *names,
                          struct error *err)
{
    cJSON *users = json_set(call->reply, "users", cJSON_CreateArray());
    int result = 0;
    for (size_t i = 0; result == 0 && i < names->count; i++) {
        struct caller user = {0};
        result = users_get_any(call->store, names->items[i], &user, err);
        if (result == 0)
            result = describe(call, &user, json_push(users), err);
        caller_release(&user);
    }
    return result;
}

int op_get_storage(struct service_call *call, struct error *err)
{
    const char *named = param_text(call, "user");
    bool sees_all = call_is_operator(call) || call->caller.admin, all = false;
    if (param_flag(call, "all", &all, err) < 0)
        return -1;
    if (named && !sees_all && !streq(named, call->caller.user))
        return error_set(err, ERR_DENIED, NULL, "only an admin may see what others store");
    const char *one = or_default(named, all && sees_all ? NULL : call->caller.user);
    struct list names = {0};
    if (one)
        list_add(&names, one);
    int result = one ? 0 : storage_list_users(call->store, &names, err);
    if (result == 0)
        result = describe_users(call, &names, err);
    list_release(&names);
    if (result < 0 || !one)
        return result;
    return storage_list_largest(call->store, one,
                                json_set(call->reply, "largest_jobs", cJSON_CreateArray()), err);
}
