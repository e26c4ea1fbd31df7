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

static int remove_one(struct store *store, const char *user, const char *key, struct error *warning,
                      struct error *err)
{
    if (store_remove(store, user, key, err) < 0)
        return -1;
    char *files = xformat("%s/out/%s", store->folder, key);
    give_up_vms(store, key, warning);
    folder_remove_at(AT_FDCWD, files);
    free(files);
    return 0;
}

int removal_run(struct store *store, const char *user, const char *key, struct error *warning,
                struct error *err)
{
    warning->kind = ERR_NONE;
    if (!store_lock(store, key))
        return error_set(err, ERR_BUSY, "Cancel it first.", "the job \"%s\" is running",
                         job_id_of(key));
    /* Its subagents go first, so that a removal that is cut off can be done again. */
    struct list family = {0};
    int result = store_list_subagents(store, key, &family, err);
    list_add(&family, key);
    for (size_t i = 0; result == 0 && i < family.count; i++)
        result = remove_one(store, user, family.items[i], warning, err);
    store_unlock(store, key);
    list_release(&family);
    return result;
}
