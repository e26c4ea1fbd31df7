#include "actors/vm/listing.h"

#include "actors/vm/record.h"
#include "base/log.h"
#include "store/job_access.h"
#include "vm/driver.h"

static const char *describe_state(struct store *store, const struct vm_record *record)
{
    const char *owner = record->owner;
    if (starts_with(owner, OWNER_KEPT))
        return "asleep";
    if (!store_is_locked(store, owner) && !(record->ready && record_owner_lives(store, owner)))
        return "unowned";
    if (starts_with(owner, OWNER_WARM))
        return record->instance ? "warm" : "starting";
    if (record->state == VM_STATE_ASLEEP)
        return "asleep";
    return record->ready ? "running" : "starting";
}

static const char *describe_job(const char *user, const char *owner)
{
    if (job_key_parse(owner).kind == JOB_KEY_NO_JOB)
        return NULL;
    return user ? job_id_of(owner) : owner;
}

/* Whose job has the VM, or for whom it is kept. */
static void set_user(cJSON *vm, const struct vm_record *record)
{
    char *user = job_account_of(record->owner);
    if (!user && record->kept_as) {
        const char *name = record->kept_as + strlen(OWNER_KEPT);
        user = xmemdup(name, strcspn(name, "/"));
    }
    json_set_string(vm, "user", user && *user ? user : NULL);
    free(user);
}

static void describe(struct store *store, const char *user, const struct vm_record *record,
                     cJSON *vm)
{
    json_set_string(vm, "name", record->name);
    json_set_string(vm, "vm", record->entry);
    json_set_string(vm, "driver", driver_for(record->settings)->name);
    json_set_string(vm, "host", record_host(record));
    json_set_string(vm, "job", describe_job(user, record->owner));
    set_user(vm, record);
    json_set_string(vm, "state", describe_state(store, record));
    json_set_bool(vm, "kept", record->kept_as != NULL);
    json_set_number(vm, "created", record->created);
}

static bool is_visible(struct store *store, const char *user, const struct vm_record *record)
{
    struct error err;
    if (!user)
        return true;
    char *own_kept = xformat(OWNER_KEPT "%s/", user);
    cJSON *job = access_get_job(store, user, record->owner, &err);
    if (!job && err.kind != ERR_NOT_FOUND)
        log_failure(LOG_DEBUG, &err, "cannot see the job of the VM %s", record->name);
    bool visible = job || (record->kept_as && starts_with(record->kept_as, own_kept));
    cJSON_Delete(job);
    free(own_kept);
    return visible;
}

int listing_make(struct store *store, const struct caller *caller, cJSON *vms, struct error *err)
{
    const char *user = caller->user;
    struct vm_record_list records = {0};
    int result = record_list(store, NULL, &records, err);
    for (size_t i = 0; i < records.count; i++)
        if (record_is_vm(records.items[i]) &&
            (caller->admin || is_visible(store, user, records.items[i])))
            describe(store, user, records.items[i], json_push(vms));
    record_list_release(&records);
    return result;
}
