#include <fcntl.h>

#include "actors/server/routes.h"
#include "base/file.h"
#include "base/url_encoding.h"
#include "cli/client/http/internal.h"

#define MAX_REPLY (512 * MIB)
#define NOT_A_SERVER "Check that this is the address of a reins server."

static void add_value(struct buf *path, const cJSON *value)
{
    char *text = cJSON_IsString(value) ? xstrdup(value->valuestring) : json_text(value);
    url_escape(path, text, "");
    free(text);
}

static void start_query_parameter(struct buf *path, const char *name)
{
    buf_printf(path, "%c%s=", strchr(buf_text(path), '?') ? '&' : '?', name);
}

static void add_route_path(struct buf *path, const char *pattern, struct client_request *request)
{
    size_t before = strcspn(pattern, "{");
    buf_add(path, pattern, before);
    if (!pattern[before])
        return;
    const char *end = strchr(pattern, '}');
    char *name = xmemdup(pattern + before + 1, (size_t)(end - pattern) - before - 1), *owner = NULL;
    if (streq(name, "id")) {
        url_escape(path, job_name_split(request->job->name, &owner), "");
    } else {
        add_value(path, json_get(request->params, name));
        cJSON_DeleteItemFromObjectCaseSensitive(request->params, name);
    }
    buf_puts(path, end + 1);
    if (owner) {
        start_query_parameter(path, "owner");
        url_escape(path, owner, "");
    }
    free(owner);
    free(name);
}

char *http_path_of(struct client_request *request)
{
    const struct api_route *route = route_of_operation(request->operation);
    struct buf path = {0};
    add_route_path(&path, route->path, request);
    for (cJSON *param = request->params ? request->params->child : NULL, *next; param;
         param = next) {
        next = param->next;
        if (!route_parameter_type(route, "query", param->string))
            continue;
        if (!cJSON_IsNull(param)) {
            start_query_parameter(&path, param->string);
            add_value(&path, param);
        }
        cJSON_Delete(cJSON_DetachItemViaPointer(request->params, param));
    }
    return buf_detach(&path);
}

static int receive_in_memory(void *context, const char *bytes, size_t size, struct error *err)
{
    struct buf *out = context;
    if (out->size + size > MAX_REPLY)
        return error_set(err, ERR_FAILED, NULL, "the server's reply is longer than 512 MiB");
    buf_add(out, bytes, size);
    return 0;
}

static int send_request(struct http_client *http, struct client_request *request,
                        struct buf *response, struct error *err)
{
    const struct api_route *route = route_of_operation(request->operation);
    char *path = http_path_of(request), *json = json_text(request->params);
    struct server_link_request sent = {
        .method = route->method, .path = path, .receive = receive_in_memory, .context = response};
    if (request->data) {
        sent.type = "application/octet-stream";
        sent.body = buf_text(request->data);
        sent.size = request->data->size;
        sent.more = request->more;
        sent.more_size = request->more_size;
    } else if (route_body_schema(route) || streq(route->method, "POST")) {
        sent.type = "application/json";
        sent.body = json;
        sent.size = strlen(json);
    }
    int result = server_link_send(http, &sent, err);
    request->created = http->status == 201;
    free(json);
    free(path);
    return result;
}

cJSON *http_send_operation(struct http_client *http, struct client_request *request,
                           struct error *err)
{
    if (request->bytes)
        return send_request(http, request, request->bytes, err) < 0 ? NULL : cJSON_CreateObject();
    struct buf text = {0};
    int result = send_request(http, request, &text, err);
    cJSON *reply = result < 0 ? NULL : json_parse(buf_text(&text), text.size);
    buf_release(&text);
    if (result < 0 || cJSON_IsObject(reply))
        return reply;
    error_fill(err, ERR_FAILED, NOT_A_SERVER, "the reply of %s is not a JSON object",
               http->client.server);
    cJSON_Delete(reply);
    return NULL;
}

const cJSON *http_me(struct client *client, struct error *err)
{
    struct http_client *http = http_client_of(client);
    if (!http->me)
        http->me = client_call(client, OP_DESCRIBE_CALLER, NULL, err);
    return http->me;
}

static int get_user(struct client *client, const char **user, struct error *err)
{
    const cJSON *me = http_me(client, err);
    *user = json_string(me, "user", "");
    return me ? 0 : -1;
}

/* The operator's replies have these, and commands take them for things on this machine. */
static void drop_local_fields(cJSON *job)
{
    cJSON_DeleteItemFromObjectCaseSensitive(job, "key");
    cJSON_DeleteItemFromObjectCaseSensitive(job, "config");
}

static cJSON *call_for_job(struct http_client *http, struct client_request *request,
                           struct error *err)
{
    cJSON *job = http_send_operation(http, request, err);
    if (job && !http_job_is_valid(job)) {
        error_fill(err, ERR_FAILED, NOT_A_SERVER, "the reply of %s is not a job",
                   http->client.server);
        cJSON_Delete(job);
        return NULL;
    }
    if (job && request->created)
        http_save_out(&http->client, job);
    drop_local_fields(job);
    return job;
}

/* Gives each job the name by which commands take it. */
static cJSON *list_jobs(struct http_client *http, struct client_request *request, struct error *err)
{
    const char *user;
    if (get_user(&http->client, &user, err) < 0)
        return NULL;
    cJSON *page = http_send_operation(http, request, err), *job;
    cJSON_ArrayForEach(job, json_get(page, "jobs")) {
        if (!cJSON_IsObject(job))
            continue;
        const char *owner = json_string(job, "owner", user), *id = json_string(job, "id", "");
        char *name = streq(owner, user) ? xstrdup(id) : xformat("%s/%s", owner, id);
        drop_local_fields(job);
        json_set_string(job, "key", name);
        free(name);
    }
    return page;
}

static cJSON *submit(struct http_client *http, struct client_request *request, struct error *err)
{
    const struct arguments *arguments = http->client.arguments;
    bool needs_state = !flag_text(arguments, "--out") && !flag_text(arguments, "--detach");
    if (needs_state && http_make_state_folder(&http->client, err) < 0)
        return NULL;
    cJSON *include = NULL, *job = NULL;
    if (http_prepare_submit(&http->client, request->params, &include, err) == 0)
        job = call_for_job(http, request, err);
    if (job && request->created)
        http_save_include(&http->client, job, include);
    cJSON_Delete(include);
    return job;
}

/* The job's files on this machine go with it. */
static cJSON *remove_job(struct http_client *http, struct client_request *request,
                         struct error *err)
{
    cJSON *reply = http_send_operation(http, request, err);
    char *folder = http_job_folder(&http->client, request->job->state);
    if (reply)
        folder_remove_at(AT_FDCWD, folder);
    free(folder);
    return reply;
}

static cJSON *call_server(struct client *client, struct client_request *request, struct error *err)
{
    struct http_client *http = http_client_of(client);
    switch (request->operation) {
    case OP_SUBMIT:
        return submit(http, request, err);
    case OP_SUBMIT_BATCH:
        return http_submit_batch(client, request->params, err);
    case OP_LIST_JOBS:
        return list_jobs(http, request, err);
    case OP_REMOVE_JOB:
        return remove_job(http, request, err);
    case OP_SEND:
        if (http_prepare_send(request->job, request->params, err) < 0)
            return NULL;
        break;
    default:
        break;
    }
    if (request->job && !request->bytes)
        return call_for_job(http, request, err);
    return http_send_operation(http, request, err);
}

static int receive_in_file(void *context, const char *bytes, size_t size, struct error *err)
{
    const struct draft *draft = context;
    if (file_write_all(draft->fd, bytes, size) < 0)
        return error_errno(err, "cannot write %s", draft->path);
    return 0;
}

int http_download(struct client_job *job, enum operation operation, cJSON *params, const char *file,
                  struct error *err)
{
    struct draft draft;
    char *path = http_path_of(
        &(struct client_request){.operation = operation, .job = job, .params = params});
    struct server_link_request request = {
        .method = "GET", .path = path, .receive = receive_in_file, .context = &draft};
    int result = draft_open(&draft, file, 0666, err);
    if (result == 0 && server_link_send(http_client_of(job->client), &request, err) < 0) {
        draft_discard(&draft);
        result = -1;
    }
    if (result == 0)
        result = draft_commit(&draft, err);
    cJSON_Delete(params);
    free(path);
    return result;
}

static void delete_upload(void *upload)
{
    cJSON_Delete(upload);
}

static void release(struct client *client)
{
    struct http_client *http = http_client_of(client);
    server_link_close(http);
    cJSON_Delete(http->me);
    map_release(&http->uploads, delete_upload);
}

struct client *http_client_new(const char *url, struct error *err)
{
    static const struct transport transport = {.call = call_server,
                                               .user = get_user,
                                               .find_job = http_find_job,
                                               .project = http_find_project,
                                               .export = http_export,
                                               .export_overlay = http_export_overlay,
                                               .read_events = http_read_events,
                                               .attend = http_attend,
                                               .attend_batch = http_attend_batch,
                                               .is_answered = http_is_answered,
                                               .collect = http_collect,
                                               .open_terminal = http_open_terminal,
                                               .release = release};
    struct http_client *http = NEW(struct http_client);
    http->client.transport = &transport;
    if (server_link_open(http, url, err) == 0 && server_link_find_token(http, err) == 0)
        return &http->client;
    client_close(&http->client);
    return NULL;
}
