#include "cli/remote/job.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "cli/changes/destination.h"
#include "cli/job_flags.h"
#include "cli/remote/upload.h"
#include "store/job/export.h"
#include "store/job_access.h"

#define PAGE "200"
#define INCLUDE_FILE ".include.json"

struct buf remote_job_path(const struct remote_job *job, const char *rest)
{
    struct buf path = {0};
    const char *slash = strchr(job->name, '/'), *first = job->name + (*job->name == '@');
    char *owner = slash ? xmemdup(first, (size_t)(slash - first)) : NULL;
    buf_puts(&path, "/v1/jobs/");
    client_add_escaped(&path, slash ? slash + 1 : job->name);
    buf_puts(&path, rest);
    client_add_query(&path, "owner", owner);
    free(owner);
    return path;
}

/* A subagent's id is its parent's, with more from "~" on. */
static int check_id(const char *id, struct error *err)
{
    size_t size = strcspn(id, "~");
    char *parent = xmemdup(id, size);
    int result = spec_check_id(id[size + strspn(id + size, "~.try0123456789")] ? id : parent, err);
    free(parent);
    return result;
}

/* The id and the owner become names of folders, and the status is printed as it is. */
static bool is_sound(const cJSON *reply)
{
    struct error ignored;
    const char *status = json_string(reply, "status", "");
    return check_id(json_string(reply, "id", ""), &ignored) == 0 &&
           !strchr(json_string(reply, "owner", ""), '/') && *status &&
           !status[strspn(status, "abcdefghijklmnopqrstuvwxyz_")];
}

int remote_job_take(struct remote_job *job, cJSON *reply, struct error *err)
{
    if (!reply)
        return -1;
    if (!is_sound(reply)) {
        cJSON_Delete(reply);
        return error_set(err, ERR_FAILED, "Check that this is the address of a reins server.",
                         "the reply of %s is not a job", job->client->url);
    }
    cJSON_Delete(job->now);
    job->now = reply;
    return 0;
}

static int ask(struct remote_job *job, const char *method, const char *rest, cJSON *body,
               struct error *err)
{
    struct buf path = remote_job_path(job, rest);
    int result = remote_job_take(job, client_json(job->client, method, path.data, body, err), err);
    buf_release(&path);
    cJSON_Delete(body);
    return result;
}

int remote_job_refresh(struct remote_job *job, struct error *err)
{
    return ask(job, "GET", "", NULL, err);
}

int remote_job_post(struct remote_job *job, const char *rest, cJSON *body, struct error *err)
{
    return ask(job, "POST", rest, body, err);
}

int remote_job_answer(struct remote_job *job, const char *id, bool approved, const char *reason,
                      struct error *err)
{
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "id", id);
    json_set_string(body, "reason", reason);
    return remote_job_post(job, approved ? "/approve" : "/deny", body, err);
}

void remote_job_release(struct remote_job *job)
{
    string_set(&job->name, NULL);
    cJSON_Delete(job->now);
    job->now = NULL;
}

const char *remote_job_status(const struct remote_job *job)
{
    return json_string(job->now, "status", "");
}

bool remote_job_is_active(const struct remote_job *job)
{
    return streq(remote_job_status(job), "queued") || streq(remote_job_status(job), "running");
}

int64_t remote_job_seq(const struct remote_job *job)
{
    return json_count(job->now, "seq", 0);
}

cJSON *remote_job_result(const struct remote_job *job)
{
    static const char *const extras[] = {"owner", "shared",  "task", "project",
                                         "agent", "created", "seq",  "usd_of_all_attempts"};
    cJSON *result = cJSON_Duplicate(job->now, true);
    for (size_t i = 0; i < COUNT(extras); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(result, extras[i]);
    return result;
}

int remote_job_download_file(const struct remote_job *job, const char *folder, const char *rest,
                             struct error *err)
{
    struct buf path = remote_job_path(job, rest);
    char *file = xformat("%s%s", folder, rest);
    int result = client_download(job->client, path.data, file, err);
    buf_release(&path);
    free(file);
    return result;
}

static int download_saved(const struct remote_job *job, const char *folder, struct error *err)
{
    struct list names = {0};
    int result = 0;
    json_strings(json_get(job->now, "saved"), &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        struct buf path = remote_job_path(job, "/saved");
        char *file = path_join(folder, names.items[i]);
        client_add_query(&path, "name", names.items[i]);
        if (export_is_saved_name(names.items[i]))
            result = client_download(job->client, path.data, file, err);
        buf_release(&path);
        free(file);
    }
    list_release(&names);
    return result;
}

int remote_job_download(const struct remote_job *job, const char *folder, struct error *err)
{
    static const char *const files[] = {"/overlay.zip", "/changes.patch", "/trajectory.json"};
    struct buf text = {0};
    char *last = path_join(folder, "result.json");
    cJSON *outcome = remote_job_result(job);
    int result = folder_make(folder, 0777, err);
    export_remove_old(folder);
    for (size_t i = 0; result == 0 && i < COUNT(files); i++)
        result = remote_job_download_file(job, folder, files[i], err);
    if (result == 0)
        result = download_saved(job, folder, err);
    json_print_pretty(&text, outcome);
    if (result == 0)
        result = file_replace(last, 0666, text.data, text.size, err);
    cJSON_Delete(outcome);
    buf_release(&text);
    free(last);
    return result;
}

char *remote_job_folder(const struct remote_job *job)
{
    struct hash server = hash_of(job->client->url, strlen(job->client->url));
    char *state = session_state_folder(job->arguments);
    char *folder = xformat("%s/fetched/%.8s/@%s/%s", state, hash_hex(&server).text,
                           json_string(job->now, "owner", ""), json_string(job->now, "id", ""));
    free(state);
    return folder;
}

void remote_job_save_include(const struct remote_job *job, const cJSON *include)
{
    struct error ignored; /* the job is told of the files that a later upload lacks */
    char *folder = remote_job_folder(job), *path = path_join(folder, INCLUDE_FILE);
    char *text = include ? json_text(include) : NULL;
    if (!text)
        unlink(path);
    else if (folder_make(folder, 0777, &ignored) == 0)
        file_replace(path, 0600, text, strlen(text), &ignored);
    free(text);
    free(path);
    free(folder);
}

cJSON *remote_job_load_include(const struct remote_job *job)
{
    struct buf text = {0};
    char *folder = remote_job_folder(job), *path = path_join(folder, INCLUDE_FILE);
    file_read_at(AT_FDCWD, path, 0, MIB, &text);
    cJSON *include = json_parse(buf_text(&text), text.size);
    buf_release(&text);
    free(path);
    free(folder);
    return include;
}

char *remote_job_project(const struct remote_job *job)
{
    const char *name = json_string(job->now, "project", "");
    return upload_was_made(job->client, name) ? destination_project_folder(name) : NULL;
}

/* Moves the jobs of one page to `jobs`. *cursor is NULL before the first page and after the last.
 */
static int read_page(struct client *client, const struct job_filter *filter, char **cursor,
                     cJSON *jobs, struct error *err)
{
    struct buf path = {0};
    buf_puts(&path, "/v1/jobs?limit=" PAGE);
    client_add_query(&path, "owner", filter->owner);
    client_add_query(&path, "status", filter->status);
    client_add_query(&path, "prefix", filter->id_prefix);
    client_add_query(&path, "cursor", *cursor);
    cJSON *page = client_json(client, "GET", path.data, NULL, err);
    cJSON *listed = json_get(page, "jobs");
    int result = page ? 0 : -1;
    string_set(cursor, json_string(page, "next", NULL));
    while (cJSON_IsArray(listed) && cJSON_IsObject(listed->child))
        cJSON_AddItemToArray(jobs, cJSON_DetachItemViaPointer(listed, listed->child));
    cJSON_Delete(page);
    buf_release(&path);
    return result;
}

static int list_jobs(struct client *client, const struct job_filter *filter, cJSON *jobs,
                     struct error *err)
{
    char *cursor = NULL;
    int result;
    do
        result = read_page(client, filter, &cursor, jobs, err);
    while (cursor);
    return result;
}

int remote_list_jobs(struct client *client, const char *owner, const char *status, cJSON *jobs,
                     struct error *err)
{
    return list_jobs(client, &(struct job_filter){.owner = owner, .status = status}, jobs, err);
}

static char *find_user(struct client *client, struct error *err)
{
    cJSON *me = client_json(client, "GET", "/v1/me", NULL, err);
    char *user = me ? xstrdup(json_string(me, "user", "")) : NULL;
    cJSON_Delete(me);
    return user;
}

int remote_job_find_newest(struct client *client,
                           bool (*is_wanted)(const cJSON *job, const void *context),
                           const void *context, char **name, struct error *err)
{
    char *user = find_user(client, err), *cursor = NULL;
    int result = user ? 0 : -1;
    for (bool has_more = user; has_more; has_more = cursor && !*name) {
        cJSON *jobs = cJSON_CreateArray();
        result = read_page(client, &(struct job_filter){.owner = user}, &cursor, jobs, err);
        for (const cJSON *job = jobs->child; job && !*name; job = job->next)
            if (is_sound(job) && is_wanted(job, context))
                *name = xstrdup(json_string(job, "id", ""));
        cJSON_Delete(jobs);
    }
    free(cursor);
    free(user);
    return result;
}

/* A server of an earlier release ignores the prefix, so it is compared here too. */
static int list_names(struct client *client, const char *word, struct list *names,
                      struct error *err)
{
    const char *slash = strchr(word, '/'), *first = word + (*word == '@');
    const char *prefix = slash ? slash + 1 : word;
    char *owner = slash ? xmemdup(first, (size_t)(slash - first)) : NULL;
    char *user = find_user(client, err);
    cJSON *jobs = cJSON_CreateArray();
    struct job_filter filter = {.owner = owner, .id_prefix = prefix};
    int result = user ? list_jobs(client, &filter, jobs, err) : -1;
    for (const cJSON *job = jobs->child; job; job = job->next) {
        const char *id = json_string(job, "id", ""), *whose = json_string(job, "owner", user);
        if (is_sound(job) && starts_with(id, prefix))
            list_take(names, streq(whose, user) ? xstrdup(id) : xformat("%s/%s", whose, id));
    }
    cJSON_Delete(jobs);
    free(owner);
    free(user);
    return result;
}

/* The API takes only whole ids, so that no program reaches another job by mistake. `err` has its
 * answer to the name as an id. */
static int find_by_prefix(struct remote_job *job, struct error *err)
{
    struct list names = {0};
    struct error ignored;
    int result = -1;
    if (list_names(job->client, job->name, &names, &ignored) < 0)
        list_release(&names);
    if (names.count == 1) {
        string_set(&job->name, names.items[0]);
        result = remote_job_refresh(job, err);
    } else if (names.count) {
        job_name_is_ambiguous(job->name, false, &names, err);
    } else if (!*err->remedy) {
        error_remedy(err,
                     "`reins ls` lists the jobs. A batch's line is a job only once it has been "
                     "submitted, and its id there begins with the batch's name.");
    }
    list_release(&names);
    return result;
}

static int open_job(struct remote_job *job, struct error *err)
{
    const char *slash = strchr(job->name, '/');
    if (check_id(slash ? slash + 1 : job->name, err) < 0)
        return -1;
    if (remote_job_refresh(job, err) == 0)
        return 0;
    return job->client->status == 404 ? find_by_prefix(job, err) : -1;
}

char *remote_job_find(struct client *client, const char *word, struct error *err)
{
    struct remote_job job = {client, NULL, xstrdup(word), NULL};
    char *name = open_job(&job, err) < 0 ? NULL : xstrdup(job.name);
    remote_job_release(&job);
    return name;
}

int remote_with_job(struct client *client, const struct arguments *arguments,
                    int (*act)(struct remote_job *job, struct error *err), struct error *err)
{
    struct remote_job job = {client, arguments, xstrdup(arguments->words.items[0]), NULL};
    int code = open_job(&job, err) < 0 ? -1 : act(&job, err);
    remote_job_release(&job);
    return code;
}
