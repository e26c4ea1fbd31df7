/* session/list: the user's jobs on folders of this machine. */
#include <time.h>

#include "cli/acp/internal.h"

struct listing {
    struct acp *acp;
    cJSON *id;
    char *cwd; /* or NULL for every folder */
};

static void add_session(cJSON *sessions, const cJSON *job, const char *cwd)
{
    char text[32];
    struct tm parts;
    time_t seconds = (time_t)json_count(job, "updated", 0);
    cJSON *session = json_push(sessions);
    json_set_string(session, "sessionId", json_string(job, "name", ""));
    json_set_string(session, "cwd", or_default(cwd, json_string(job, "folder", "")));
    json_set_string(session, "title", json_string(job, "task", ""));
    if (gmtime_r(&seconds, &parts) && strftime(text, sizeof text, "%FT%TZ", &parts))
        json_set_string(session, "updatedAt", text);
}

static cJSON *result_of(const cJSON *page, const char *cwd)
{
    const cJSON *job;
    cJSON *result = cJSON_CreateObject();
    cJSON *sessions = json_set(result, "sessions", cJSON_CreateArray());
    cJSON_ArrayForEach(job, json_get(page, "jobs"))
        add_session(sessions, job, cwd);
    if (json_get(page, "next"))
        json_set_string(result, "nextCursor", json_string(page, "next", ""));
    return result;
}

static void on_listed(void *context, const cJSON *page, const struct error *err)
{
    struct listing *listing = context;
    if (err)
        acp_fail(listing->acp, listing->id, err);
    else
        stdio_rpc_reply(listing->acp->rpc, listing->id, result_of(page, listing->cwd));
    acp_count_closed(listing->acp);
    cJSON_Delete(listing->id);
    free(listing->cwd);
    free(listing);
}

void list_sessions(struct acp *acp, const cJSON *id, const cJSON *params)
{
    const char *cwd = json_string(params, "cwd", NULL),
               *cursor = json_string(params, "cursor", NULL);
    if ((json_get(params, "cwd") && !starts_with(or_empty(cwd), "/")) ||
        (json_get(params, "cursor") && !cursor)) {
        stdio_rpc_fail(acp->rpc, id, JSONRPC_INVALID_PARAMS,
                       "\"cwd\" must be an absolute path, and \"cursor\" a page's \"nextCursor\".");
        return;
    }
    struct listing *listing = NEW(struct listing);
    *listing = (struct listing){acp, cJSON_Duplicate(id, true), xstrdup(cwd)};
    cJSON *request = cJSON_CreateObject();
    json_set_string(request, "action", "list");
    json_set_string(request, "folder", cwd);
    json_set_string(request, "cursor", cursor);
    acp->open_count++;
    worker_request_send(acp->arguments, request,
                        &(struct request_handlers){.on_done = on_listed, .context = listing});
}
