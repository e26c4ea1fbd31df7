/* Opens and closes an ACP session. Opening starts the editor's MCP servers, and for an existing job
 * reads its log up to where it was. Only then is the request answered. */
#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/acp/internal.h"
#include "store/job/spec.h"

#define MAX_THREADS 100

static const char modes[] =
    "[{\"id\":\"work\",\"name\":\"Work\","
    "\"description\":\"Edits and runs commands in a sandbox. Your files change when you agree.\"},"
    "{\"id\":\"plan\",\"name\":\"Plan\","
    "\"description\":\"Looks at the project and proposes a plan, but changes nothing.\"}]";

static const char *mode_name(const struct thread *thread)
{
    return session_is_in_plan_mode(thread->session) ? "plan" : "work";
}

void thread_report_mode(struct thread *thread)
{
    if (thread->open_request ||
        thread->is_shown_in_plan_mode == session_is_in_plan_mode(thread->session))
        return;
    thread->is_shown_in_plan_mode = !thread->is_shown_in_plan_mode;
    cJSON *update = update_new("current_mode_update");
    json_set_string(update, "currentModeId", mode_name(thread));
    update_send(thread, update);
}

void thread_set_mode(struct thread *thread, const cJSON *id, const cJSON *params)
{
    const char *mode = json_string(params, "modeId", "");
    if (!streq(mode, "work") && !streq(mode, "plan")) {
        stdio_rpc_fail(thread->acp->rpc, id, JSONRPC_INVALID_PARAMS,
                       "\"modeId\" must be \"work\" or \"plan\".");
        return;
    }
    thread->is_shown_in_plan_mode = streq(mode, "plan");
    session_set_plan_mode(thread->session, thread->is_shown_in_plan_mode);
    stdio_rpc_reply(thread->acp->rpc, id, NULL);
}

/* Returns the folder of which the editor's is the subfolder `inside`. The editor knows its files by
 * the path that it gave, so links in that are kept if possible. */
static char *folder_above(const char *cwd, const char *inside)
{
    if (!*inside)
        return xstrdup(cwd);
    char *real = realpath(cwd, NULL), *ending = xformat("/%s", inside);
    const char *path = ends_with(cwd, ending) || !real ? cwd : real;
    char *above = xmemdup(path, strlen(path) - (ends_with(path, ending) ? strlen(ending) : 0));
    free(real);
    free(ending);
    return above;
}

void thread_set_start(struct thread *thread, const char *start)
{
    if (thread->opening == OPEN_NEW) {
        free(thread->root);
        thread->root = folder_above(thread->cwd, or_empty(start));
    }
    free(thread->start);
    thread->start = start ? path_join(thread->root, start) : xstrdup(thread->root);
}

static void on_closed(void *context)
{
    struct thread *thread = context;
    if (thread->close_request)
        stdio_rpc_reply(thread->acp->rpc, thread->close_request, NULL);
    acp_count_closed(thread->acp);
    calls_release(thread);
    map_release(&thread->warnings, NULL);
    buf_release(&thread->chunks.streamed);
    list_release(&thread->chunks.own_messages);
    cJSON_Delete(thread->open_request);
    cJSON_Delete(thread->close_request);
    cJSON_Delete(thread->prompts);
    free(thread->id);
    free(thread->cwd);
    free(thread->root);
    free(thread->start);
    free(thread->workspace);
    free(thread->model);
    free(thread);
}

void thread_close(struct thread *thread)
{
    if (thread->is_closing)
        return;
    thread->is_closing = true;
    map_remove(&thread->acp->threads, thread->id);
    apply_abandon(thread);
    approvals_forget(thread);
    editor_tools_close(thread->tools);
    thread->tools = NULL;
    session_close(thread->session, on_closed, thread);
}

void thread_fail_opening(struct thread *thread, const struct error *err)
{
    acp_fail(thread->acp, thread->open_request, err);
    thread_close(thread);
}

void thread_finish_opening(struct thread *thread)
{
    if (!thread->open_request)
        return;
    cJSON *result = cJSON_CreateObject();
    if (thread->opening == OPEN_NEW)
        json_set_string(result, "sessionId", thread->id);
    cJSON *state = json_set(result, "modes", cJSON_CreateObject());
    json_set_string(state, "currentModeId", mode_name(thread));
    json_set(state, "availableModes", json_parse_text(modes));
    thread->is_shown_in_plan_mode = session_is_in_plan_mode(thread->session);
    stdio_rpc_reply(thread->acp->rpc, thread->open_request, result);
    cJSON_Delete(thread->open_request);
    thread->open_request = NULL;

    commands_announce(thread);
    /* The log does not say when a call starts. */
    if (thread->call_count && !thread->was_waiting)
        calls_start(thread, thread->calls->id);
    const struct list *problems = editor_tools_problems(thread->tools);
    for (size_t i = 0; i < problems->count; i++)
        update_notice(thread, "Warning: %s", problems->items[i]);
}

/* A job with no folder on this machine is taken to belong to the editor's. */
static int find_root(struct thread *thread, const char *folder, struct error *err)
{
    char *real = realpath(thread->cwd, NULL);
    const char *inside = folder && real ? path_inside(real, folder) : "";
    int result = 0;
    free(thread->root);
    thread->root = inside ? folder_above(thread->cwd, inside) : xstrdup(folder);
    if (!inside && !path_inside(folder, real))
        result =
            error_set(err, ERR_USAGE, "Open that folder in the editor.",
                      "the project of the job %s is %s, not %s", thread->id, folder, thread->cwd);
    free(real);
    return result;
}

static void on_found(void *context, const cJSON *job, const struct error *err)
{
    struct thread *thread = context;
    struct error failure = err ? *err : (struct error){0};
    if (thread->is_closing)
        return;
    /* To a command, a name that no job has is wrong usage. */
    if (failure.kind == ERR_USAGE)
        failure.kind = ERR_NOT_FOUND;
    if (err || find_root(thread, json_string(job, "folder", NULL), &failure) < 0) {
        thread_fail_opening(thread, &failure);
        return;
    }
    thread->history_end = json_count(job, "seq", 0);
    thread->was_waiting = json_get(job, "approval");
    thread->was_unfinished = !job_status_is_final(job_status_get(job));
}

static void on_tools_listed(void *context, cJSON *definitions)
{
    struct thread *thread = context;
    session_set_tools(thread->session, definitions);
    if (thread->opening == OPEN_NEW)
        thread_finish_opening(thread);
    else
        session_open(thread->session, thread->id, 0, on_found, thread);
}

/* Through a server each prompt uploads the folder's changes, which is not worth a message. */
static void on_notice(void *context, const char *line)
{
    if (!starts_with(line, "Uploaded "))
        update_notice(context, "%s", line);
}

static int check_cwd(const char *cwd, struct error *err)
{
    struct stat status;
    if (*cwd != '/' || json_has_nul(cwd))
        return error_set(err, ERR_USAGE, NULL, "\"cwd\" must be an absolute path");
    if (stat(cwd, &status) < 0)
        return error_set(err, ERR_USAGE, "Open a folder that exists.", "cannot open %s: %s", cwd,
                         strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return error_set(err, ERR_USAGE, "Open the project's folder.", "%s is not a folder", cwd);
    return 0;
}

static int check_request(const struct acp *acp, enum opening opening, const cJSON *params,
                         struct error *err)
{
    const char *id = json_string(params, "sessionId", "");
    const struct thread *open = opening == OPEN_NEW ? NULL : map_get(&acp->threads, id);
    if (opening != OPEN_NEW && !*id)
        return error_set(err, ERR_USAGE, NULL, "\"sessionId\" must be a session's id");
    if (open && (open->open_request || open->close_request || open->prompts->child))
        return error_set(err, ERR_BUSY, "Wait for the answer, or cancel the turn.",
                         "the session %s is open, and has a request in progress", id);
    if (!open && acp->threads.count >= MAX_THREADS)
        return error_set(err, ERR_BUSY, "Close one.", "%d sessions are open", MAX_THREADS);
    if (editor_tools_check(json_get(params, "mcpServers"), err) < 0)
        return -1;
    return check_cwd(json_string(params, "cwd", ""), err);
}

/* Takes ownership of `id`. */
static struct thread *new_thread(struct acp *acp, char *id, const char *cwd)
{
    struct thread *thread = NEW(struct thread);
    *thread = (struct thread){.acp = acp,
                              .id = id,
                              .cwd = path_tidy(cwd),
                              .root = path_tidy(cwd),
                              .start = path_tidy(cwd),
                              .workspace = xstrdup("/workspace"),
                              .prompts = cJSON_CreateArray()};
    random_hex(thread->chunks.prefix, sizeof thread->chunks.prefix - 1);
    calls_init(thread);
    thread->session = session_new(&(struct session_options){.arguments = acp->arguments,
                                                            .is_attended = true,
                                                            .on_event = events_on_event,
                                                            .on_notice = on_notice,
                                                            .on_stopped = turn_on_stopped,
                                                            .context = thread});
    if (map_get(&acp->threads, id))
        thread_close(map_get(&acp->threads, id));
    map_put(&acp->threads, id, thread);
    acp->open_count++;
    return thread;
}

void thread_open(struct acp *acp, enum opening opening, const cJSON *id, const cJSON *params)
{
    struct error err;
    if (check_request(acp, opening, params, &err) < 0) {
        acp_fail(acp, id, &err);
        return;
    }
    char *name =
        opening == OPEN_NEW ? spec_new_id() : xstrdup(json_string(params, "sessionId", ""));
    struct thread *thread = new_thread(acp, name, json_string(params, "cwd", ""));
    thread->opening = opening;
    thread->open_request = cJSON_Duplicate(id, true);
    thread->tools = editor_tools_open(acp->self, json_get(params, "mcpServers"), thread->cwd,
                                      on_tools_listed, thread);
}
