/* A request about a job first looks it up, which gives its whole name and shows whether the caller
 * may use it. Then a worker runs the operation, and a watch waits for its effect. Requests run side
 * by side, so a wait never holds up a cancel. */
#include "cli/mcp/front_end.h"

#include "actors/runtime/actor.h"
#include "base/hash.h"
#include "cli/client/client.h"
#include "cli/mcp/internal.h"

#define MAX_CALLS 64
#define DEFAULT_MAX_JOBS 8
#define LISTED_JOBS 1000 /* the most that a page can have; some may be filtered out */

/* Takes ownership of the response, and frees the call. */
static void respond(struct call *call, cJSON *response)
{
    struct front_end *front_end = call->front_end;
    struct call **place = &front_end->calls;
    while (*place != call)
        place = &(*place)->next;
    *place = call->next;
    front_end->call_count--;
    if (call->is_cancelled)
        cJSON_Delete(response);
    else
        stdio_rpc_send(front_end->rpc, response);
    ev_timer_stop(runtime_loop(), &call->tick);
    mcp_request_release(&call->request);
    cJSON_Delete(call->job);
    free(call);
}

void call_succeed(struct call *call, const cJSON *reply)
{
    respond(call, mcp_request_succeed(&call->request, &(struct mcp_outcome){.reply = reply}));
}

void call_fail(struct call *call, const struct error *err)
{
    respond(call, mcp_request_fail(&call->request, err));
}

/* Takes ownership of `params`, which may be NULL. */
static cJSON *new_body(const struct call *call, enum operation operation, cJSON *params)
{
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "action", "call");
    json_set_string(body, "job", call->request.job);
    json_set_number(body, "operation", operation);
    json_set(body, "params", params);
    return body;
}

static void ask_worker(struct call *call, cJSON *body, session_callback *done)
{
    struct request_handlers handlers = {
        .on_notice = print_notice, .on_done = done, .context = call};
    worker_request_send(&call->front_end->worker_arguments, body, &handlers);
}

static void on_outcome(void *context, const cJSON *reply, const struct error *err)
{
    if (err)
        call_fail(context, err);
    else
        call_succeed(context, reply);
}

void call_finish_with_job(struct call *call)
{
    ask_worker(call, new_body(call, OP_GET_JOB, NULL), on_outcome);
}

static void on_listed(void *context, const cJSON *reply, const struct error *err)
{
    struct call *call = context;
    cJSON *page = cJSON_Duplicate(reply, true), *jobs = json_get(page, "jobs");
    for (cJSON *job = cJSON_GetArrayItem(jobs, 0), *next; job; job = next) {
        next = job->next;
        if (!mcp_projects_has_job(&call->front_end->projects, job))
            cJSON_Delete(cJSON_DetachItemViaPointer(jobs, job));
    }
    on_outcome(call, page, err);
    cJSON_Delete(page);
}

static void on_patch(void *context, const cJSON *reply, const struct error *err)
{
    struct call *call = context;
    if (err) {
        call_fail(call, err);
        return;
    }
    const char *digits = json_string(reply, "base64", "");
    struct mcp_outcome outcome = {.reply = call->job,
                                  .patch_size = (size_t)json_count(reply, "size", 0)};
    base64_decode(&outcome.page, digits, strlen(digits));
    respond(call, mcp_request_succeed(&call->request, &outcome));
    buf_release(&outcome.page);
}

static void get_patch(struct call *call)
{
    cJSON *body = new_body(call, OP_GET_PATCH, NULL);
    json_set_number(body, "offset", (double)call->request.offset);
    json_set_number(body, "max", MCP_PATCH_PAGE);
    ask_worker(call, body, on_patch);
}

/* Without a server, the job needs a watch, whose worker runs it if no other process does. Its
 * status is out of date until it has read the message. */
static void on_posted(void *context, const cJSON *reply, const struct error *err)
{
    struct call *call = context;
    bool has_server = call->front_end->worker_arguments.client->server;
    if (err || (has_server && call->request.wait_s == 0))
        on_outcome(call, reply, err);
    else
        watches_await(call, call->request.operation == OP_SEND ? AWAITS_DELIVERY : AWAITS_STOP);
}

static void run_operation(struct call *call)
{
    const struct mcp_request *request = &call->request;
    bool has_ended = job_status_is_final(job_status_get(call->job));
    if (request->operation == OP_GET_PATCH)
        get_patch(call);
    else if (request->operation == OP_SEND || (request->operation == OP_CANCEL && !has_ended))
        ask_worker(call, new_body(call, request->operation, cJSON_Duplicate(request->params, true)),
                   on_posted);
    else if (request->operation == OP_GET_JOB && request->wait_s > 0)
        watches_await(call, AWAITS_STOP);
    else
        call_succeed(call, call->job);
}

static void on_found(void *context, const cJSON *job, const struct error *err)
{
    struct call *call = context;
    struct error refusal;
    if (err) {
        call_fail(call, err);
    } else if (!mcp_projects_has_job(&call->front_end->projects, job)) {
        error_fill(&refusal, ERR_DENIED, "list_jobs shows those that you may use.",
                   "the job \"%.200s\" belongs to another project", call->request.job);
        call_fail(call, &refusal);
    } else {
        call->job = cJSON_Duplicate(job, true);
        string_set(&call->request.job, json_string(job, "name", ""));
        run_operation(call);
    }
}

static int check_new_job(struct call *call, struct error *err)
{
    const struct front_end *front_end = call->front_end;
    if (!front_end->worker_arguments.client->server &&
        front_end->watches.count >= front_end->max_jobs)
        return error_set(err, ERR_BUSY,
                         "Wait for one of them; the user can raise the limit with -j.",
                         "%zu jobs are running already", front_end->watches.count);
    return mcp_projects_resolve(&front_end->projects, call->request.params, err);
}

static void start_call(struct call *call)
{
    struct mcp_request *request = &call->request;
    struct error err;
    if (request->response) {
        respond(call, cJSON_Duplicate(request->response, true));
    } else if (call->front_end->call_count > MAX_CALLS) {
        error_fill(&err, ERR_BUSY, "Wait for some of them.", "%d requests are open", MAX_CALLS);
        call_fail(call, &err);
    } else if (request->operation == OP_LIST_JOBS) {
        cJSON *params = cJSON_CreateObject();
        json_set_number(params, "limit", LISTED_JOBS);
        ask_worker(call, new_body(call, OP_LIST_JOBS, params), on_listed);
    } else if (request->operation != OP_SUBMIT) {
        ask_worker(call, new_body(call, OP_GET_JOB, NULL), on_found);
    } else if (check_new_job(call, &err) < 0) {
        call_fail(call, &err);
    } else {
        watches_start_job(call);
    }
}

/* Only the request is cancelled, and never its job. */
static void cancel_request(struct front_end *front_end, const cJSON *id)
{
    for (struct call *call = front_end->calls; call; call = call->next) {
        if (mcp_request_has_id(&call->request, id)) {
            call->is_cancelled = true;
            watches_give_up(call);
        }
    }
}

static void on_message(void *context, const cJSON *id, const char *method, const cJSON *params)
{
    struct front_end *front_end = context;
    if (!id) {
        if (streq(method, "notifications/cancelled"))
            cancel_request(front_end, json_get(params, "requestId"));
        return;
    }
    struct call *call = NEW(struct call);
    *call = (struct call){.front_end = front_end, .next = front_end->calls};
    front_end->calls = call;
    front_end->call_count++;
    mcp_request_read(&call->request, id, method, params, front_end->projects.help);
    start_call(call);
}

static void on_end(void *context)
{
    struct front_end *front_end = context;
    front_end->has_input_ended = true;
    for (struct call *call = front_end->calls; call; call = call->next)
        watches_give_up(call);
}

/* Open requests are finished first, so that no job or message is dropped half way. */
static void serve(struct front_end *front_end)
{
    front_end->rpc = stdio_rpc_open(&(struct stdio_rpc_handlers){on_message, on_end, front_end});
    while (!front_end->has_input_ended || front_end->calls)
        ev_run(runtime_loop(), EVRUN_ONCE);
    watches_close_all(front_end);
    while (front_end->session_count)
        ev_run(runtime_loop(), EVRUN_ONCE);
    stdio_rpc_close(front_end->rpc);
}

int mcp_front_end_run(const struct arguments *arguments, struct error *err)
{
    static const struct actor_kind kind = {"main", sizeof(struct actor), NULL, NULL};
    double max_jobs = DEFAULT_MAX_JOBS;
    if (flag_number(arguments, "-j", true, 1000, &max_jobs, err) < 0)
        return -1;
    struct front_end front_end = {
        .worker_arguments = {.command = arguments->command, .client = arguments->client},
        .max_jobs = (size_t)max_jobs};
    MAP_EACH(item, &arguments->flags)
        if (!streq(item->key, "-C"))
            map_put(&front_end.worker_arguments.flags, item->key, item->value);
    bool is_ready =
        mcp_projects_init(&front_end.projects, arguments, err) == 0 && runtime_start(err) == 0;
    if (is_ready) {
        struct actor *self = actor_spawn(&kind, NULL);
        serve(&front_end);
        runtime_finish(self);
    }
    mcp_projects_release(&front_end.projects);
    map_release(&front_end.worker_arguments.flags, NULL);
    return is_ready ? EXIT_DONE : -1;
}
