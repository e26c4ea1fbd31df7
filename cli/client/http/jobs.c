/* Finds a job on a server, and downloads its files. */
#include "actors/service/service.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/changes/destination.h"
#include "cli/client/http/internal.h"
#include "cli/client/http/upload.h"
#include "store/job/export.h"
#include "store/job/spec.h"

/* A subagent's id is its parent's, followed by "~" and a suffix. */
static int check_id(const char *id, struct error *err)
{
    size_t size = job_key_parse(id).root_size;
    bool has_valid_suffix = job_key_suffix_is_valid(id + size);
    char *parent = xmemdup(id, size);
    int result = spec_check_id(has_valid_suffix ? parent : id, err);
    free(parent);
    return result;
}

/* The id and the owner become names of folders, and the status is printed as it is. */
bool http_job_is_valid(const cJSON *state)
{
    struct error why_not;
    const char *status = json_string(state, "status", "");
    return check_id(json_string(state, "id", ""), &why_not) == 0 &&
           !strchr(json_string(state, "owner", ""), '/') && *status &&
           !status[strspn(status, "abcdefghijklmnopqrstuvwxyz_")];
}

char *http_job_folder(const struct client *client, const cJSON *state)
{
    struct hash server = hash_of(client->server, strlen(client->server));
    char *state_folder = context_state_folder(client->arguments);
    char *folder = xformat("%s/fetched/%.8s/@%s/%s", state_folder, hash_hex(&server).text,
                           json_string(state, "owner", ""), json_string(state, "id", ""));
    free(state_folder);
    return folder;
}

static bool add_name(void *names, const cJSON *job)
{
    if (http_job_is_valid(job))
        list_add(names, json_string(job, "key", ""));
    return true;
}

/* The API takes only whole ids, so that no program reaches another job by mistake. On entry, `err`
 * has the server's answer to the name as a whole id. */
static int find_by_prefix(struct client_job *job, struct error *err)
{
    struct list names = {0};
    struct error failure;
    char *owner;
    cJSON *filter = cJSON_CreateObject();
    json_set_string(filter, "prefix", job_name_split(job->name, &owner));
    json_set_string(filter, "owner", owner);
    free(owner);
    if (client_list_jobs(job->client, filter, add_name, &names, &failure) < 0) {
        log_failure(LOG_DEBUG, &failure, "cannot look for the job by the start of its id");
        list_release(&names);
    }
    int result = -1;
    if (names.count == 1) {
        string_set(&job->name, names.items[0]);
        result = client_job_call(job, OP_GET_JOB, NULL, err);
    } else if (names.count) {
        job_name_is_ambiguous(job->name, false, &names, err);
    } else if (!*err->remedy) {
        error_remedy(err, "`reins ls` lists the jobs. On a server, the id of a batch's line begins "
                          "with the batch's name.");
    }
    list_release(&names);
    return result;
}

int http_find_job(struct client_job *job, struct error *err)
{
    const char *slash = strchr(job->name, '/');
    if (check_id(slash ? slash + 1 : job->name, err) < 0)
        return -1;
    if (client_job_call(job, OP_GET_JOB, NULL, err) == 0)
        return 0;
    return job->client->refusal == ERR_NOT_FOUND ? find_by_prefix(job, err) : -1;
}

/* The server's word is not enough: this machine must remember that it uploaded that folder. */
char *http_find_project(const struct client_job *job)
{
    const char *name = json_string(job->state, "project", "");
    return upload_was_made(job->client, name) ? destination_project_folder(name) : NULL;
}

static int download(struct client_job *job, enum operation operation, cJSON *params,
                    const char *folder, const char *name, struct error *err)
{
    char *file = path_join(folder, name);
    int result = http_download(job, operation, params, file, err);
    free(file);
    return result;
}

int http_export_overlay(struct client_job *job, size_t earlier, const char *folder,
                        struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    if (earlier)
        json_set_number(params, "earlier", (double)earlier);
    return download(job, OP_GET_OVERLAY, params, folder, "overlay.zip", err);
}

static int download_saved_patches(struct client_job *job, const char *folder, struct error *err)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(job->state, "saved")) {
        if (!cJSON_IsString(name) || !export_is_saved_name(name->valuestring))
            continue;
        cJSON *params = cJSON_CreateObject();
        json_set_string(params, "name", name->valuestring);
        if (download(job, OP_GET_SAVED_PATCH, params, folder, name->valuestring, err) < 0)
            return -1;
    }
    return 0;
}

static int write_result(const struct client_job *job, const char *folder, struct error *err)
{
    struct buf text = {0};
    char *path = path_join(folder, "result.json");
    cJSON *result = client_job_result(job);
    json_print_pretty(&text, result);
    int written = file_replace(path, 0666, text.data, text.size, err);
    cJSON_Delete(result);
    buf_release(&text);
    free(path);
    return written;
}

int http_export(struct client_job *job, const char *folder, struct error *err)
{
    if (folder_make(folder, 0777, err) < 0)
        return -1;
    export_remove_old(folder);
    if (http_export_overlay(job, 0, folder, err) < 0 ||
        download(job, OP_GET_PATCH, NULL, folder, "changes.patch", err) < 0 ||
        download(job, OP_GET_TRAJECTORY, NULL, folder, "trajectory.json", err) < 0 ||
        download_saved_patches(job, folder, err) < 0)
        return -1;
    if (json_get(job->state, "outputs") &&
        download(job, OP_GET_OUTPUTS, NULL, folder, OUTPUTS_ZIP, err) < 0)
        return -1;
    return write_result(job, folder, err);
}
