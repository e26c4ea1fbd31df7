#include "actors/scheduler/remove_job.h"

#include <fcntl.h>

#include "actors/vm/eviction.h"
#include "actors/vm/operations.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "store/audit.h"
#include "store/expiry.h"

static void release_vms(struct store *store, const char *key, struct error *warning)
{
    struct vm_record_list records = {0};
    struct error err;
    if (record_list(store, key, &records, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot list a removed job's VMs");
    for (size_t i = 0; i < records.count; i++) {
        if (vm_op_release(store, records.items[i], NULL, &err) == 0)
            continue;
        *warning = err;
        error_context(warning, "warning: a VM is left, and `reins gc` will try again");
    }
    record_list_release(&records);
}

static int remove_one(struct store *store, const char *user, const char *key, struct error *warning,
                      struct error *err)
{
    if (store_remove(store, user, key, err) < 0)
        return -1;
    char *files = xformat("%s/out/%s", store->folder, key);
    release_vms(store, key, warning);
    eviction_remove_job(store, key);
    folder_remove_at(AT_FDCWD, files);
    free(files);
    return 0;
}

/* Its subagents go first, so that an interrupted removal can be repeated. */
static int remove_family(struct store *store, const char *user, const char *key,
                         struct error *warning, struct error *err)
{
    struct list family = {0};
    int result = store_list_subagents(store, key, &family, err);
    list_add(&family, key);
    for (size_t i = 0; result == 0 && i < family.count; i++)
        result = remove_one(store, user, family.items[i], warning, err);
    list_release(&family);
    return result;
}

int remove_job(struct store *store, const char *user, const char *key, struct error *warning,
               struct error *err)
{
    warning->kind = ERR_NONE;
    if (!store_lock(store, key))
        return error_set(err, ERR_BUSY, "Cancel it first.", "the job \"%s\" is running",
                         job_id_of(key));
    int result = remove_family(store, user, key, warning, err);
    store_unlock(store, key);
    return result;
}

int remove_job_sandboxes(struct store *store, const char *key, struct error *err)
{
    struct list family = {0};
    struct error warning = {0};
    if (!store_lock(store, key))
        return error_set(err, ERR_BUSY, NULL, "the job \"%s\" is running", job_id_of(key));
    int result = store_list_subagents(store, key, &family, err);
    list_add(&family, key);
    for (size_t i = 0; i < family.count; i++) {
        release_vms(store, family.items[i], &warning);
        eviction_remove_job(store, family.items[i]);
    }
    if (warning.kind != ERR_NONE)
        log_failure(LOG_WARN, &warning, "deleted the sandboxes of %s", key);
    store_unlock(store, key);
    list_release(&family);
    return result;
}

double remove_job_age_s(const cJSON *config)
{
    return json_number(config, "expire_days", 0) * 86400;
}

/* The job may have been resumed since it was listed, so it is checked again under its lock. */
static int expire_one(struct expiry *expiry, double before, const char *key, struct error *err)
{
    struct error warning = {0};
    if (!store_lock(expiry->store, key))
        return 0;
    int result = expiry_is_due(expiry->store, before, key, err);
    if (result > 0) {
        result = remove_family(expiry->store, AUDIT_REINS, key, &warning, err);
        expiry->removed += result == 0;
    }
    if (warning.kind != ERR_NONE)
        log_failure(LOG_WARN, &warning, "removed the expired job %s", key);
    store_unlock(expiry->store, key);
    return result;
}

int remove_jobs_expired(struct expiry *expiry, const atomic_bool *cancelled, struct error *err)
{
    double before = clock_wall() - expiry->age_s;
    char *after = expiry->age_s > 0 ? xstrdup("") : NULL;
    int result = 0;
    while (result == 0 && after) {
        struct list keys = {0};
        result = expiry_list(expiry->store, before, after, &keys, err);
        string_set(&after, NULL);
        for (size_t i = 0; result == 0 && i < keys.count && !(cancelled && *cancelled); i++) {
            result = expire_one(expiry, before, keys.items[i], err);
            string_set(&after, keys.items[i]);
        }
        list_release(&keys);
    }
    free(after);
    return result;
}
