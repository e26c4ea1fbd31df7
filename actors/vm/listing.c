#include "actors/vm/listing.h"

#include "actors/vm/record.h"
#include "store/job_access.h"
#include "store/vm_records.h"

static const char *state_of(struct store *store, const cJSON *record)
{
    const char *owner = json_string(record, "job", ""), *state = json_string(record, "state", "");
    bool is_held = store_is_locked(store, owner), is_ready = json_bool(record, "ready", false);
    if (starts_with(owner, OWNER_KEPT))
        return "asleep";
    if (!is_held && !(is_ready && record_owner_lives(store, owner)))
        return "unowned";
    if (starts_with(owner, OWNER_WARM))
        return json_get(record, "instance") ? "warm" : "starting";
    return streq(state, "asleep") ? "asleep" : is_ready ? "running" : "starting";
}

static void describe(struct store *store, const char *user, const cJSON *record, cJSON *vm)
{
    const char *owner = json_string(record, "job", "");
    json_set_string(vm, "name", json_string(record, "name", ""));
    json_set_string(vm, "vm", json_string(record, "entry", NULL));
    json_set_string(vm, "driver", driver_for(json_get(record, "settings"))->name);
    json_set_string(vm, "host", json_string(record, "host", NULL));
    json_set_string(vm, "job", *owner == '/' ? NULL : user ? job_id_of(owner) : owner);
    json_set_string(vm, "state", state_of(store, record));
    json_set_bool(vm, "kept", json_get(record, "kept_as"));
    json_set_number(vm, "created", json_number(record, "created", 0));
}

static bool is_seen(struct store *store, const char *user, const cJSON *record)
{
    struct error ignored;
    if (!user)
        return true;
    char *kept = xformat(OWNER_KEPT "%s/", user);
    cJSON *job = access_get_job(store, user, json_string(record, "job", ""), &ignored);
    bool seen = job || starts_with(json_string(record, "kept_as", ""), kept);
    cJSON_Delete(job);
    free(kept);
    return seen;
}

int listing_make(struct store *store, const char *user, cJSON *vms, struct error *err)
{
    cJSON *records = cJSON_CreateArray(), *record;
    int result = store_vm_list(store, NULL, records, err);
    cJSON_ArrayForEach(record, records)
        if (!json_get(record, "is_copy") && !json_get(record, "is_gone") &&
            is_seen(store, user, record))
            describe(store, user, record, json_push(vms));
    cJSON_Delete(records);
    return result;
}
