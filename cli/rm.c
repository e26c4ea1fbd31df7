#include <fcntl.h>
#include <stdio.h>

#include "actors/vm/record.h"
#include "base/file.h"
#include "cli/remote/job.h"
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

/* Takes `files`, the folder that the job's files went to without --out. */
static int conclude(const struct arguments *arguments, const char *key, char *files,
                    const char *hint)
{
    folder_remove_at(AT_FDCWD, files);
    free(files);
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "removed", key);
    if (wants_json(arguments))
        print_json(result);
    else
        printf("Removed the job %s.%s\n", key, hint);
    cJSON_Delete(result);
    return EXIT_DONE;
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
    return conclude(session->arguments, key, files, " `reins gc` frees its room.");
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, remove_job, err);
}

static int remove_remotely(struct remote_job *job, struct error *err)
{
    struct buf path = remote_job_path(job, "");
    cJSON *reply = client_json(job->client, "DELETE", path.data, NULL, err);
    int code = reply ? conclude(job->arguments, job->name, remote_job_folder(job), "") : -1;
    cJSON_Delete(reply);
    buf_release(&path);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, remove_remotely, err);
}

const struct command rm_command = {
    "rm",       "JOB",           "Remove a job from the store, and destroy its VMs", 1, 1, NULL,
    .run = run, .remote = remote};
