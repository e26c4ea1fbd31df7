#include <fcntl.h>
#include <stdio.h>

#include "actors/vm/record.h"
#include "base/file.h"
#include "cli/session.h"

static void destroy_vms(struct store *store, const char *key)
{
    cJSON *records = cJSON_CreateArray();
    const cJSON *record;
    struct error err;
    store_vm_list(store, key, records, &err);
    cJSON_ArrayForEach(record, records) {
        if (record_give_up(store, record, NULL, &err) == 0)
            continue;
        error_context(&err, "warning: a VM is left, and `reins gc` will try again");
        print_error(&err);
    }
    cJSON_Delete(records);
}

static int remove_job(struct session *session, const char *key, struct error *err)
{
    struct store *store = session->services.store;
    if (!store_lock(store, key))
        return error_set(err, ERR_BUSY, "Cancel it first.", "the job \"%s\" is running", key);
    if (store_remove(store, key, err) < 0)
        return -1;
    destroy_vms(store, key);
    char *files = xformat("%s/out/%s", store->folder, key);
    folder_remove_at(AT_FDCWD, files);
    free(files);
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "removed", key);
    if (wants_json(session->arguments))
        print_json(result);
    else
        printf("Removed the job %s. `reins gc` frees its room.\n", key);
    cJSON_Delete(result);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, remove_job, err);
}

const struct command rm_command = {
    "rm", "JOB", "Remove a job from the store, and destroy its VMs", 1, 1, NULL, .run = run};
