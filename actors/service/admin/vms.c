#include "actors/service/internal.h"
#include "actors/vm/home_server.h"
#include "actors/vm/listing.h"
#include "actors/vm/operations.h"
#include "store/audit.h"

int op_list_vms(struct service_call *call, struct error *err)
{
    return listing_make(call->store, &call->caller,
                        json_set(call->reply, "vms", cJSON_CreateArray()), err);
}

static int check_is_free(struct store *store, const struct vm_record *record, struct error *err)
{
    const char *owner = record->owner;
    if (store_is_locked(store, owner) || record_owner_lives(store, owner))
        return error_set(err, ERR_CONFLICT,
                         starts_with(owner, OWNER_WARM) ? "Lower its \"warm\" in the config."
                                                        : "Cancel that job first.",
                         "the VM belongs to \"%s\"", owner);
    if (home_server_is_other(store, record))
        return error_set(err, ERR_CONFLICT, "Run this on that server's state folder.",
                         "the VM is on another server's machine");
    return 0;
}

/* A client that hangs up does not cancel this, since half a VM is of no use. */
static int destroy(const struct service_call *call, struct vm_record *record, const char *key,
                   struct error *err)
{
    int taken = record_take(call->store, record, key, err);
    if (!taken)
        return error_set(err, ERR_CONFLICT, NULL, "a job has just taken the VM");
    if (taken < 0 || audit_record(call->store, NULL, call->caller.user, "vm_remove",
                                  audit_data("name", record->name, NULL), err) < 0)
        return -1;
    return vm_op_destroy(call->store, record, NULL, err);
}

int op_remove_vm(struct service_call *call, struct error *err)
{
    const char *name = json_string(call->params, "name", "");
    struct vm_record *record = NULL;
    if (record_get(call->store, name, &record, err) < 0)
        return -1;
    if (!record)
        return error_set(err, ERR_NOT_FOUND, "`reins vm ls` lists them.",
                         "there is no VM \"%.100s\"", name);
    char *key = NULL;
    if (check_is_free(call->store, record, err) == 0)
        key = record_new_owner(call->store, "/rm-", err);
    int result = key ? destroy(call, record, key, err) : -1;
    if (key)
        store_unlock(call->store, key);
    json_set_string(call->reply, "removed", name);
    free(key);
    record_free(record);
    return result;
}
