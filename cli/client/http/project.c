/* A server takes no paths, so a project on this machine is uploaded, and the request names the
 * upload. Whatever can be wrong with the request is found before that. */
#include <fcntl.h>
#include <unistd.h>

#include "actors/job/project/snapshot_project.h"
#include "actors/service/job_spec.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/schema.h"
#include "cli/client/http/internal.h"
#include "cli/client/http/upload.h"
#include "store/job/spec.h"

#define INCLUDE_FILE ".include.json"

bool http_is_offered(const cJSON *me, const char *list, const char *name)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(me, list))
        if (streq(cJSON_GetStringValue(item), name))
            return true;
    return false;
}

bool http_needs_project(const cJSON *me, const cJSON *params)
{
    return *json_string(params, "check", "") ||
           !http_is_offered(me, "agents_without_project", json_string(params, "agent", "default"));
}

static int check_name(const cJSON *me, const char *list, const cJSON *params, const char *param,
                      struct error *err)
{
    const char *name = json_string(params, param, NULL);
    if (!name || http_is_offered(me, list, name))
        return 0;
    struct list names = {0};
    json_strings(json_get(me, list), &names);
    schema_unknown(err, param, name, &names);
    /* The server does not say whether it has one that it does not offer. */
    error_fill(err, ERR_USAGE, err->remedy, "%s, or one that you may not use", err->cause);
    if (!names.count)
        error_remedy(err, "The server offers you none.");
    list_release(&names);
    return -1;
}

int http_check_submit(const cJSON *me, const cJSON *params, struct error *err)
{
    static const struct {
        const char *param, *flag;
    } refused[] = {
        {"vm", "--vm"}, {"mounts", "--mount"}, {"setup", "--setup"}, {"allow", "--allow"}};
    for (size_t i = 0; i < COUNT(refused); i++)
        if (json_get(params, refused[i].param))
            return error_set(
                err, ERR_USAGE,
                "A server's VMs are set in its config; choose among them with --agent.",
                "%s cannot be used with a server", refused[i].flag);
    if (check_name(me, "agents", params, "agent", err) < 0 ||
        check_name(me, "models", params, "model", err) < 0)
        return -1;
    return check_name(me, "projects", params, "project", err);
}

static void drop_local_params(cJSON *params)
{
    static const char *const local[] = {"folder", "default_folder", "repo", "include",
                                        "needs_folder"};
    for (size_t i = 0; i < COUNT(local); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(params, local[i]);
}

/* What is uploaded depends on the agent and on "include" too. */
static const cJSON *upload_once(struct client *client, const struct job_spec *spec,
                                const char *clone_url, struct error *err)
{
    struct map *uploads = &http_client_of(client)->uploads;
    char *name = upload_name(spec), *include = job_spec_include_rules(spec);
    char *key = xformat("%s\n%s\n%s", job_spec_agent(spec), include, name);
    cJSON *upload = map_get(uploads, key);
    if (!upload) {
        upload = upload_project(client, spec, clone_url, NULL, err);
        if (upload)
            map_put(uploads, key, upload);
    }
    free(include);
    free(name);
    free(key);
    return upload;
}

static int add_upload(struct client *client, cJSON *params, struct job_spec *spec,
                      const char *clone_url, struct error *err)
{
    string_set(&spec->agent, json_string(params, "agent", NULL));
    const cJSON *upload = upload_once(client, spec, clone_url, err);
    if (!upload)
        return -1;
    json_set(params, "upload", cJSON_Duplicate(upload, true));
    cJSON_DeleteItemFromObjectCaseSensitive(params, "ref");
    return 0;
}

static cJSON *include_to_json(const struct job_spec *spec)
{
    if (!spec->include.count)
        return NULL;
    return cJSON_CreateStringArray((const char *const *)spec->include.items,
                                   (int)spec->include.count);
}

int http_prepare_submit(struct client *client, cJSON *params, cJSON **include, struct error *err)
{
    const cJSON *me = http_me(client, err);
    if (!me || http_check_submit(me, params, err) < 0)
        return -1;
    struct job_spec *spec = NEW(struct job_spec);
    char *clone_url = NULL;
    int result =
        job_spec_set_local_project(spec, params, http_needs_project(me, params), &clone_url, err);
    if (result == 0)
        result = job_spec_check_home(spec, params, err);
    if (result == 0)
        result = client_make_out(client, err);
    if (result == 0 && job_spec_has_project(spec))
        result = add_upload(client, params, spec, clone_url, err);
    drop_local_params(params);
    *include = include_to_json(spec);
    job_spec_free(spec);
    free(clone_url);
    return result;
}

void http_save_include(const struct client *client, const cJSON *state, const cJSON *include)
{
    struct error err;
    char *folder = http_job_folder(client, state), *path = path_join(folder, INCLUDE_FILE);
    char *text = include ? json_text(include) : NULL;
    /* If this fails, the job is told about the files that a later upload lacks. */
    if (!text)
        unlink(path);
    else if (folder_make(folder, 0777, &err) < 0 ||
             file_replace(path, 0600, text, strlen(text), &err) < 0)
        log_failure(LOG_WARN, &err, "cannot keep the job's --include");
    free(text);
    free(path);
    free(folder);
}

static void load_include(const struct client_job *job, struct list *patterns)
{
    struct buf text = {0};
    char *folder = http_job_folder(job->client, job->state);
    char *path = path_join(folder, INCLUDE_FILE);
    file_read_at(AT_FDCWD, path, 0, MIB, &text);
    cJSON *saved = json_parse(buf_text(&text), text.size);
    json_strings(saved, patterns);
    cJSON_Delete(saved);
    buf_release(&text);
    free(path);
    free(folder);
}

int http_prepare_send(struct client_job *job, cJSON *params, struct error *err)
{
    if (!json_get(params, "folder"))
        return 0;
    struct job_spec spec = {.folder = xstrdup(json_string(params, "folder", "")),
                            .agent = xstrdup(json_string(job->state, "agent", NULL))};
    load_include(job, &spec.include);
    json_strings(json_get(params, "include"), &spec.include);
    cJSON *include = include_to_json(&spec);
    if (include)
        http_save_include(job->client, job->state, include);
    cJSON *upload = upload_project(job->client, &spec, NULL, json_get(params, "applied"), err);
    json_set(params, "upload", upload);
    drop_local_params(params);
    cJSON_Delete(include);
    job_spec_release(&spec);
    return upload ? 0 : -1;
}
