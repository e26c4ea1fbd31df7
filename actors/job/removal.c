#include "actors/job/removal.h"

#include <fcntl.h>

#include "actors/vm/record.h"
#include "base/file.h"

static void give_up_vms(struct store *store, const char *key, struct error *warning)
{
    cJSON *records = cJSON_CreateArray();
    const cJSON *record;
    struct error err;
    store_vm_list(store, key, records, &err);
    cJSON_ArrayForEach(record, records) {
        if (record_give_up(store, record, NULL, &err) == 0)
            continue;
        *warning = err;
        error_context(warning, "warning: a VM is left, and `reins gc` will try again");
    }
    cJSON_Delete(records);
}

int removal_run(struct store *store, const char *user, const char *key, struct error *warning,
                struct error *err)
{
    warning->kind = ERR_NONE;
    if (!store_lock(store, key))
        return error_set(err, ERR_BUSY, "Cancel it first.", "the job \"%s\" is running",
                         job_id_of(key));
    int result = store_remove(store, user, key, err);
    char *files = xformat("%s/out/%s", store->folder, key);
    if (result == 0) {
        give_up_vms(store, key, warning);
        folder_remove_at(AT_FDCWD, files);
    }
    store_unlock(store, key);
    free(files);
    return result;
}
