#include "actors/job/actor_map.h"
#include "actors/job/calls/client_calls.h"
#include "actors/job/calls/delegation.h"
#include "actors/job/calls/result_instructions.h"
#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/plan_mode.h"
#include "actors/job/rubric/grader.h"
#include "actors/tools/background.h"
#include "actors/tools/images.h"
#include "store/memory/scope.h"

void tool_calls_load(struct job *job)
{
    struct open_call call = {0};
    job->calls.first_may_have_started =
        open_call_next(&call, &job->state, &job->agent) && call.approval == APPROVAL_ALLOWED;
}

void tool_calls_announce(struct job *job, const struct open_call *call)
{
    trace_begin_call(job, call);
    if (job_is_watched(job, EVENT_CALL))
        job_announce(job, EVENT_CALL, cJSON_Duplicate(call->part, true));
}

struct memory_context *tool_calls_memory_context(const struct job *job, uint32_t call)
{
    const struct job_state *state = &job->state;
    struct memory_context borrowed = {
        .store = job->services->store,
        .owner = (char *)state->spec.owner,
        .account = state->spec.account,
        .stores = json_get(state->spec.definition, "memory_stores"),
        .skills = json_get(state->spec.definition, "skills"),
        .job = job->request->key,
        .call = xformat("%lld/%u", (long long)state->spec.attempt, call),
        .scope = scope_of_job(&state->spec, state->base, job->request->key),
        .rules = json_get(job->services->config->root, "memory"),
        .skills_only = job->agent.is_memory_off,
        .project = state_project_files(state),
        .seen = state->seen,
        .memory_roots = state->memory_roots};
    struct memory_context *context = memory_context_copy(&borrowed);
    free(borrowed.call);
    free(borrowed.scope);
    return context;
}

struct tool_call *tool_calls_new_body(const struct job *job, const struct open_call *call)
{
    const struct job_state *state = &job->state;
    struct tool_call *body = NEW(struct tool_call);
    *body = (struct tool_call){.arguments = tool_parse_arguments(call->settings, call->part),
                               .id = call->number,
                               .maybe_started = job->calls.first_may_have_started,
                               .blobs = &body->blob_cache.blobs,
                               .view = view_copy(&state->view),
                               .has_mnt = job->agent.has_mnt,
                               .start = xstrdup(state_start_folder(state)),
                               .before_new_rules = tree_retain(state->before_new_rules),
                               .stale_reads = tree_retain(state->stale_reads),
                               .policy = cJSON_Duplicate(job->agent.policy, true),
                               .memory_context = tool_calls_memory_context(job, call->number)};
    blob_cache_init(&body->blob_cache, job->services->store);
    list_extend(&body->roots, &state->roots);
    list_extend(&body->left_out, &state->left_out);
    json_strings(json_get(state->base, "dependencies"), &body->left_out);
    vm_file_calls_describe(job, &body->vm_files);
    return body;
}

/* Returns the VM of the background command that the call is about, or NULL. */
static const char *vm_of_background_command(const struct job *job, const struct open_call *call)
{
    if (!call->kind->background_command)
        return NULL;
    const cJSON *normalized = json_get(call->part, "normalized");
    cJSON *arguments =
        json_parse_text(json_string(normalized ? normalized : call->part, "arguments", "{}"));
    uint32_t number = call->kind->background_command(arguments);
    cJSON_Delete(arguments);
    return map_get(&job->state.processes, background_key(number).text);
}

static actor_id vm_for(struct job *job, const struct open_call *call)
{
    const char *vm_name = vm_of_background_command(job, call);
    if (!vm_name)
        vm_name = agent_config_vm_of_tool(&job->agent, call->settings);
    return vms_get(job, vm_name);
}

uint64_t tool_calls_send(struct job *job, const struct open_call *call, struct tool_call *body)
{
    const char *name = json_string(call->settings, "name", "");
    actor_id tool = actor_map_get(&job->calls.tools, name);
    if (!tool) {
        tool = tool_spawn(&job->actor, call->settings);
        actor_map_put(&job->calls.tools, name, tool);
    }
    uint64_t request = actor_ask(&job->actor, tool, &tool_run, body);
    job_await(job, request);
    return request;
}

static uint64_t start(struct job *job, const struct open_call *call)
{
    struct tool_call *body = tool_calls_new_body(job, call);
    if (call->kind->prepare)
        body->vm = vm_for(job, call);
    if (call->kind->server)
        tool_servers_connect_call(job, call->settings, body);
    /* A call that was deferred has been announced before. */
    if (!vm_file_calls_resume(job, body))
        tool_calls_announce(job, call);
    if (call->kind->prepare)
        live_begin_command(job, body->vm, call->number, call->id);
    return tool_calls_send(job, call, body);
}

static void refuse(struct job *job, const struct open_call *call)
{
    struct error err;
    if (call->is_broken)
        error_fill(&err, ERR_USAGE,
                   "Send the call again with valid JSON, and send less: write a large file in "
                   "several parts.",
                   "the arguments were cut off or are not a valid JSON object, so nothing was run");
    else
        tool_explain_unknown(job->agent.tools, call->name, &err);
    tool_calls_announce(job, call);
    results_record_error(job, call, &err, NULL);
}

static bool can_run_with_others(const struct job *job, const struct open_call *call)
{
    return open_call_only_reads(call) && call->approval == APPROVAL_ALLOWED &&
           !vm_file_calls_is_deferred(&job->file_calls, call->number);
}

static void start_reads(struct job *job)
{
    for (struct open_call call = {0}; open_call_next(&call, &job->state, &job->agent);) {
        if (!can_run_with_others(job, &call) || job->awaited_count >= MAX_CALLS_AT_ONCE)
            return;
        start(job, &call);
    }
}

/* The VMs may have to be brought in sync first. The call then starts in a later step. */
static void start_alone(struct job *job, const struct open_call *call)
{
    if (vm_upkeep_scan_before_call(job, call->number))
        return;
    if (call->kind->server && tool_servers_prepare_vm(job, call->settings))
        return;
    start(job, call);
}

/* Returns false if the call may run. One that an earlier process may have sent is not refused, so
 * that the model hears that its outcome is unknown. */
static bool refuse_for_plan_mode(struct job *job, const struct open_call *call)
{
    struct error err;
    if (plan_mode_check_call(job, call, &err) == 0)
        return false;
    if (job->calls.first_may_have_started && tool_has_effects(call->settings))
        return false;
    tool_calls_announce(job, call);
    results_record_error(job, call, &err, NULL);
    return true;
}

static void step_with_policy(struct job *job, const struct open_call *call)
{
    if (call->approval != APPROVAL_ALLOWED)
        approval_step(job, call);
    else if (open_call_is_delegated(call))
        delegation_step(job, call);
    else if (can_run_with_others(job, call))
        start_reads(job);
    else
        start_alone(job, call);
}

void tool_calls_step(struct job *job)
{
    struct open_call call = open_call_first(&job->state, &job->agent);
    if (client_calls_was_asked(&call))
        client_calls_step_asked(job, &call);
    else if (!call.kind)
        refuse(job, &call);
    else if (call.kind == &verdict_tool)
        grader_take_call(job, &call);
    else if (!refuse_for_plan_mode(job, &call) && !client_calls_ask(job, &call))
        step_with_policy(job, &call);
    job->calls.first_may_have_started = false;
}

/* Whether the call can continue after the process that started it has died. */
static bool can_outlive_job(const struct open_call *call)
{
    return call->kind && (call->kind->prepare || tool_has_effects(call->settings));
}

void tool_calls_close(struct job *job)
{
    struct open_call call = open_call_first(&job->state, &job->agent);
    if (open_call_is_delegated(&call))
        delegation_step(job, &call);
    else if (job->calls.first_may_have_started && can_outlive_job(&call))
        actor_cancel(start(job, &call)); /* finds the command, kills it, and keeps its changes */
    else if (!client_calls_close(job, &call))
        results_record_not_run(job, &call);
    job->calls.first_may_have_started = false;
}

/* The call comes back to tool_calls_on_reply with its images in the result. */
static void fit_images(struct job *job, struct message *reply)
{
    uint64_t work = actor_work(&job->actor, LANE_IMAGE, &tool_run, reply->body, images_fit);
    reply->body = NULL;
    job_await(job, work);
    if (job_is_ending(job))
        actor_cancel(work);
}

static void handle_failure(struct job *job, struct tool_call *done, const struct error *err)
{
    bool ends_job = err->kind == ERR_FAILED || err->kind == ERR_UNAVAILABLE;
    /* An ending job would send a subagent's outcome to the tool again and again. */
    bool needs_result = done->subagent && job_is_ending(job);
    if (ends_job && !needs_result)
        job_end_by_error(job, err);
    else
        results_record_failure(job, done, err);
}

void tool_calls_on_reply(void *self, struct message *reply)
{
    struct job *job = self;
    struct tool_call *done = reply->body;
    live_end_command(job, done->id, !reply->err);
    if (!job_received(job, reply))
        return;
    if (done->image_count && !turn_model_accepts_images(&job->turn))
        images_refuse(done);
    if (done->vm_files.is_needed)
        vm_file_calls_defer(&job->file_calls, done);
    else if (reply->err)
        handle_failure(job, done, reply->err);
    else if (done->image_count)
        fit_images(job, reply);
    else if (!result_instructions_find(job, reply))
        results_record(job, done, "");
    job_advance(job);
}

void tool_calls_stop_tools(struct job *job)
{
    actor_map_stop_all(&job->calls.tools);
    tool_servers_stop(&job->servers);
}

void tool_calls_release(struct tool_calls *calls)
{
    map_release(&calls->tools, free);
}
