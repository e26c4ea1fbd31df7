/* OP_SUBMIT_BATCH over HTTP. A line's project on this machine becomes an upload, and the lines go
 * in pages. Everything that can be checked is checked before the first job is stored. */
#include "cli/client/http/internal.h"
#include "store/job/spec.h"

#define PAGE_LINES 100
#define PAGE_BYTES (4 * MIB)

struct batch_upload {
    struct client *client;
    const cJSON *me;
    cJSON *settings; /* the request's parameters, without the lines */
    cJSON *lines;
    char *folder;             /* that the lines' paths are relative to */
    cJSON *refused, *removed; /* for the reply */
};

static int refuse_vm_settings(const cJSON *line, struct error *err)
{
    static const char *const refused[] = {"setup", "image", "env"};
    for (size_t i = 0; i < COUNT(refused); i++)
        if (json_get(line, refused[i]))
            return error_set(err, ERR_USAGE,
                             "Set it in the server's config, for a project or a VM.",
                             "\"%s\" cannot be used with a server", refused[i]);
    return 0;
}

/* A "project" that the server does not offer is a folder on this machine. */
static int resolve_project(const struct batch_upload *u, cJSON *line, struct error *err)
{
    const char *project = json_string(line, "project", NULL);
    struct job_spec *spec = NEW(struct job_spec);
    int result = 0;
    if (project && !http_is_offered(u->me, "projects", project)) {
        struct list offered = {0};
        json_strings(json_get(u->me, "projects"), &offered);
        result = spec_set_unlisted_project(spec, &offered, project, u->folder, err);
        list_release(&offered);
        json_set_string(line, "folder", spec->folder);
        cJSON_DeleteItemFromObjectCaseSensitive(line, "project");
    } else if (json_get(line, "repo")) {
        char *clone_url = NULL;
        spec_set_repository(spec, json_string(line, "repo", ""), u->folder, &clone_url);
        json_set_string(line, "repo", clone_url ? clone_url : or_empty(spec->repo));
        free(clone_url);
    }
    job_spec_free(spec);
    return result;
}

static int check_has_project(const struct batch_upload *u, const cJSON *line, struct error *err)
{
    if (json_get(line, "project") || json_get(line, "folder") || json_get(line, "repo") ||
        json_get(json_get(line, "trial"), "sandbox") ||
        (!json_get(line, "ref") && !http_needs_project(u->me, line)))
        return 0;
    return error_set(err, ERR_USAGE, "Give a \"project\" or a \"repo\".", "it names no project");
}

static int check_lines(const struct batch_upload *u, struct error *err)
{
    const cJSON *defaults = json_get(u->settings, "defaults");
    cJSON *line;
    if (http_check_submit(u->me, defaults, err) < 0)
        return -1;
    cJSON_ArrayForEach(line, u->lines) {
        /* What is uploaded depends on the agent. */
        if (!json_get(line, "agent") && json_get(defaults, "agent"))
            json_set_string(line, "agent", json_string(defaults, "agent", ""));
        if (refuse_vm_settings(line, err) < 0 || resolve_project(u, line, err) < 0 ||
            http_check_submit(u->me, line, err) < 0 || check_has_project(u, line, err) < 0) {
            if (json_get(line, "place"))
                error_context(err, "%s", json_string(line, "place", ""));
            else
                error_context(err, "line %lld", (long long)json_count(line, "line", 0));
            err->kind = ERR_USAGE;
            return -1;
        }
    }
    return 0;
}

static int upload_line(const struct batch_upload *u, cJSON *line, struct error *err)
{
    struct outage outage = {0};
    for (;;) {
        cJSON *params = cJSON_Duplicate(line, true), *include = NULL;
        int result = http_prepare_submit(u->client, params, &include, err);
        cJSON_Delete(include);
        if (result == 0) {
            cJSON_ReplaceItemViaPointer(u->lines, line, params);
            return 0;
        }
        cJSON_Delete(params);
        if (!outage_wait_and_retry(&outage, http_client_of(u->client), err))
            return -1;
    }
}

/* A project that cannot be read fails its own line only. */
static int upload_projects(const struct batch_upload *u, struct error *err)
{
    for (cJSON *line = u->lines->child, *next; line; line = next) {
        next = line->next;
        if (upload_line(u, line, err) == 0)
            continue;
        if (http_failure_ends_batch(u->client, err))
            return -1;
        cJSON *refusal = json_push(u->refused);
        char *reason = error_text(err);
        json_set_string(refusal, "id", json_string(line, "id", ""));
        job_status_set(refusal, JOB_FAILED);
        json_set_string(refusal, "reason", reason);
        free(reason);
        cJSON_Delete(cJSON_DetachItemViaPointer(u->lines, line));
    }
    return 0;
}

/* Returns a page of the lines from *next on, and moves that past them. */
static cJSON *make_page(const struct batch_upload *u, const cJSON **next, bool is_dry_run)
{
    cJSON *page = cJSON_Duplicate(u->settings, true);
    cJSON *lines = json_set(page, "lines", cJSON_CreateArray());
    json_set_bool(page, "dry_run", is_dry_run);
    for (size_t count = 0, size = 0; *next && count < PAGE_LINES; count++) {
        char *text = json_text(*next);
        size += strlen(text);
        free(text);
        if (count && size > PAGE_BYTES)
            break;
        cJSON_AddItemToArray(lines, cJSON_Duplicate(*next, true));
        *next = (*next)->next;
    }
    return page;
}

/* Sending a page twice does no harm. */
static cJSON *send_page(const struct batch_upload *u, const cJSON *page, struct error *err)
{
    struct http_client *http = http_client_of(u->client);
    struct outage outage = {0};
    cJSON *reply = NULL;
    do {
        struct client_request request = {.operation = OP_SUBMIT_BATCH,
                                         .params = cJSON_Duplicate(page, true)};
        reply = http_send_operation(http, &request, err);
        cJSON_Delete(request.params);
    } while (!reply && outage_wait_and_retry(&outage, http, err));
    return reply;
}

static int send_pages(const struct batch_upload *u, bool is_dry_run, struct error *err)
{
    const cJSON *next = u->lines->child;
    do {
        bool is_first = next == u->lines->child;
        cJSON *page = make_page(u, &next, is_dry_run);
        /* The server checks all of a page before it stores any of it. */
        if (is_dry_run && is_first && !next) {
            cJSON_Delete(page);
            return 0;
        }
        cJSON *reply = send_page(u, page, err);
        const cJSON *refusal;
        cJSON_Delete(page);
        if (!reply)
            return -1;
        cJSON_ArrayForEach(refusal, json_get(reply, "refused"))
            if (!is_dry_run)
                cJSON_AddItemToArray(u->refused, cJSON_Duplicate(refusal, true));
        const cJSON *id;
        cJSON_ArrayForEach(id, json_get(reply, "removed"))
            cJSON_AddItemToArray(u->removed, cJSON_Duplicate(id, true));
        cJSON_Delete(reply);
    } while (next);
    return 0;
}

cJSON *http_submit_batch(struct client *client, cJSON *params, struct error *err)
{
    cJSON *reply = cJSON_CreateObject(), *defaults = json_get(params, "defaults");
    struct batch_upload u = {.client = client,
                             .me = http_me(client, err),
                             .settings = params,
                             .lines = cJSON_DetachItemFromObjectCaseSensitive(params, "lines"),
                             .folder = xstrdup(json_string(defaults, "relative_to", NULL)),
                             .removed = json_set(reply, "removed", cJSON_CreateArray()),
                             .refused = json_set(reply, "refused", cJSON_CreateArray())};
    cJSON_DeleteItemFromObjectCaseSensitive(defaults, "relative_to");
    /* Jobs may run from here on, so a signal must not end the process without a word. */
    server_link_stop_on_signal(http_client_of(client));
    bool is_sent = u.me && check_lines(&u, err) == 0 && upload_projects(&u, err) == 0 &&
                   send_pages(&u, true, err) == 0 && send_pages(&u, false, err) == 0;
    cJSON_Delete(u.lines);
    free(u.folder);
    if (is_sent)
        return reply;
    cJSON_Delete(reply);
    return NULL;
}
