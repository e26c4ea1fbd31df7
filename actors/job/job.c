/* The job's loop: check the limits, ask the model, run its calls, and write each step down before
 * the next. What to do next is always read from the state, so a resumed job needs no code of its
 * own. */
#include "actors/job/internal.h"

#include <math.h>
#include <unistd.h>

#include "actors/budget/budget.h"
#include "actors/log_writer/log_writer.h"
#include "actors/mcp/mcp.h"
#include "actors/model/model.h"
#include "actors/tools/policy/policy.h"
#include "actors/tools/tool.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "store/job/summary.h"

#define CHECK_RETURNS 3

static void release_order(void *body)
{
    struct job_request *order = body;
    char *texts[] = {order->key,       order->clone_url, order->out,        order->skip,
                     order->unwritten, order->outage,    order->visited_vm, order->refusal};
    if (order->visitor)
        close(order->visitor);
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    list_release(&order->retry);
    list_release(&order->webhooks);
    subagent_handoff_free(order->down);
    cJSON_Delete(order->spec);
    cJSON_Delete(order->result);
    cJSON_Delete(order->stats);
}

void terminal_request_release(void *body)
{
    struct terminal_request *visitor = body;
    if (visitor->key)
        close_fd(&visitor->socket);
    free(visitor->key);
    free(visitor->vm);
}

const struct topic job_attach = {"job's visitor", terminal_request_release};
const struct topic job_run = {"job", release_order}, job_stop = {"stop", NULL};

bool job_is_watched(const struct job *job, enum event_type type)
{
    return bus_wants(job->services->bus, job->order->key, type);
}

void job_announce(struct job *job, enum event_type type, cJSON *data)
{
    json_set_number(data, "after", (double)job->position.seq);
    job_redact_event(data);
    char *text = json_text(data);
    bus_publish_live(job->services->bus, &job->actor, job->order->key, job->position.seq, type,
                     text);
    cJSON_Delete(data);
    free(text);
}

/* Gives the event as the log is to have it, and blanks `data` too. Only a reply is acted on as the
 * model gave it, since a file that it writes must not be altered. */
static char *blanked_text(enum event_type type, cJSON *data)
{
    char *text = json_text(data);
    if (!secrets_found(text, strlen(text)))
        return text;
    cJSON *copy = type == EVENT_REPLY ? cJSON_Duplicate(data, true) : NULL;
    job_redact_event(copy ? copy : data);
    free(text);
    text = json_text(copy ? copy : data);
    cJSON_Delete(copy);
    return text;
}

void job_record(struct job *job, enum event_type type, cJSON *data)
{
    if (job->order->did_work)
        json_set_number(data, "seconds", round((clock_steady() - job->began) * 1000) / 1000);
    struct usage usage =
        usage_from_json(json_get(data, "of_subagents") ? NULL : json_get(data, "usage"));
    if (!job->log_trouble)
        *PUSH(job->pending.events, job->pending.count) =
            (struct event){.time = clock_wall(),
                           .type = type,
                           .data = blanked_text(type, data),
                           .spent = {usage.usd, usage.input, usage.output}};
    state_apply(&job->state, type, data);
}

void job_record_text(struct job *job, enum event_type type, const char *text)
{
    cJSON *data = cJSON_CreateObject();
    json_set_string(data, "text", text);
    job_record(job, type, data);
}

static void commit(struct job *job)
{
    struct append *append = NEW(struct append);
    cJSON *summary = result_summary(&job->state, job->order->key);
    *append = job->pending;
    job->pending = (struct append){0};
    append->key = xstrdup(job->order->key);
    append->after = job->position;
    append->status = job->state.status;
    append->summary = json_text(summary);
    append->approvers = xstrdup(json_string(json_get(summary, "approval"), "approvers", NULL));
    append->inbox_done = MAX(append->inbox_done, job->state.inbox_done);
    job->position.seq += (int64_t)append->count;
    job->committing = true;
    cJSON_Delete(summary);
    actor_ask(&job->actor, job->services->log_writer, &log_writer_append, append);
}

/* After a failed commit the state is ahead of the log. Nothing more is logged or done: the next
 * owner goes on from what was acknowledged. */
static void on_committed(void *self, struct message *reply)
{
    struct job *job = self;
    job->committing = false;
    if (reply->err) {
        job->log_trouble = error_text(reply->err);
        append_release(&job->pending);
        job->ending.status = JOB_RUNNING;
        job_end(job, JOB_PARKED, job->log_trouble);
    }
    job_advance(job);
}

void job_await(struct job *job, uint64_t request)
{
    *PUSH(job->awaited, job->awaited_count) = request;
}

bool job_received(struct job *job, const struct message *reply)
{
    for (size_t i = 0; i < job->awaited_count; i++) {
        if (job->awaited[i] == reply->id) {
            job->awaited[i] = job->awaited[--job->awaited_count];
            return true;
        }
    }
    return false;
}

bool job_is_idle(const struct job *job)
{
    return !job->awaited_count || (job->awaited_count == 1 && job->awaited[0] == job->asking);
}

actor_id job_child(const struct map *children, const char *name)
{
    const actor_id *id = map_get(children, name);
    return id ? *id : 0;
}

void job_keep_child(struct map *children, const char *name, actor_id id)
{
    actor_id *kept = NEW(actor_id);
    *kept = id;
    free(map_put(children, name, kept));
}

static void pass_on_steer(struct job *job)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "from", "person");
    json_set_string(message, "text", job->state.steers.items[0]);
    job_record(job, EVENT_MESSAGE, message);
}

static void pass_on_notes(struct job *job)
{
    struct buf notes = {0}, text = {0};
    cJSON *message = cJSON_CreateObject();
    for (size_t i = 0; i < job->state.notes.count; i++)
        buf_printf(&notes, "%s%s", i ? "\n" : "", job->state.notes.items[i]);
    text_escape(&text, notes.data, notes.size);
    json_set_string(message, "text", text.data);
    json_set_bool(message, "notes", true);
    job_record(job, EVENT_MESSAGE, message);
    buf_release(&notes);
    buf_release(&text);
}

static void conclude(struct job *job)
{
    const struct job_state *state = &job->state;
    if (job_collect(job) || job_apply_ignore_rules(job) || job_tell_of_lost_work(job) ||
        job_take_out_unfinished_files(job))
        return;
    if (!state->view.changes && saved_work_is_missed(&state->saved_work))
        job_end(job, JOB_FAILED,
                "the overlay is empty, and work was left outside it. The warnings say where; "
                "`reins send` can ask for it again");
    else if (*json_string(job->preset, "check", "") && !state->check_passed)
        job_start_check(job);
    else if (!json_get(job->preset, "then"))
        job_end(job, JOB_DONE, NULL);
    else if (!job_end_vms(job))
        job_hand_over(job);
}

static void end_declined(struct job *job)
{
    const char *why = job->state.decline_reason ? job->state.decline_reason : job->state.answer;
    char *reason = xformat("the model declined the task%s%.500s", why ? ": " : "", why ? why : "");
    job_end(job, JOB_FAILED, reason);
    free(reason);
}

/* Starts the next piece of work, or records something, or ends the job. */
static void take_step(struct job *job)
{
    const struct job_state *state = &job->state;
    if (job_has_tries(job))
        job_step_tries(job);
    else if (state->declined && (state->turn || !state->steers.count))
        end_declined(job);
    else if (state->turn)
        job_clear_calls(job);
    else if (job_restore_secrets(job))
        return;
    else if (state->steers.count)
        pass_on_steer(job);
    else if (state->finished)
        conclude(job);
    else if (state->checks_failed > CHECK_RETURNS)
        job_end(job, JOB_CHECK_FAILED, "the check still fails; `reins logs` has its output");
    else if (state->notes.count && !state->needs_nudge)
        pass_on_notes(job);
    else if (!job_meets_limit(job) && !job_tell_date(job))
        job_ask_model(job);
}

void job_advance(struct job *job)
{
    while (job->request && !job->committing && !job->ending.exporting) {
        if (job->pending.count || job->pending.inbox_done) {
            commit(job);
        } else if (job_do_chore(job)) {
            continue;
        } else if (job_is_ending(job)) {
            if (job->awaited_count || job->taking_base || job->has_visitor ||
                job->subagents_running)
                return;
            job_wind_down(job);
        } else if (job->awaited_count || job->subagents_running || !job_prepare(job)) {
            return;
        } else {
            take_step(job);
        }
    }
}

static void release(void *self)
{
    struct job *job = self;
    state_release(&job->state);
    append_release(&job->pending);
    request_release(&job->request_body);
    list_release(&job->tried_models);
    map_release(&job->tools, free);
    map_release(&job->vms, free);
    map_release(&job->exits, free);
    map_release(&job->deferred_calls, free);
    map_release(&job->uncollected, NULL);
    map_release(&job->unsearched, NULL);
    map_release(&job->visited, NULL);
    map_release(&job->chores, free);
    job_forget_subagents(job);
    cJSON_Delete(job->preset);
    cJSON_Delete(job->offers);
    record_list_release(&job->vm_records);
    tree_drop(job->searched);
    tree_drop(job->without_stars);
    free(job->refusal);
    free(job->protect);
    free(job->log_trouble);
    free(job->awaited);
    free(job->ending.reason);
    free(job->ending.bad_input);
}

actor_id job_spawn(struct actor *parent, const struct services *services)
{
    static const struct route routes[] = {
        {MESSAGE_NOTE, &model_event, job_on_model_event},
        {MESSAGE_REPLY, &log_writer_append, on_committed},
        {MESSAGE_REPLY, &model_ask, job_on_model_reply},
        {MESSAGE_REPLY, &tool_run, job_on_tool_reply},
        {MESSAGE_REPLY, &job_run, job_on_subagent},
        {MESSAGE_REPLY, &job_merging, job_on_merged},
        {MESSAGE_REPLY, &policy_judge, job_on_decision},
        {MESSAGE_REPLY, &budget_reserve, job_on_budget},
        {MESSAGE_REPLY, &budget_charge, job_on_budget},
        {MESSAGE_REPLY, &job_searching, job_on_searched},
        {MESSAGE_REPLY, &job_restoring, job_on_restored},
        {MESSAGE_REPLY, &job_rereading, job_on_reread},
        {MESSAGE_REQUEST, &job_run, job_on_run},
        {MESSAGE_REPLY, &job_opening, job_on_opened},
        {MESSAGE_REPLY, &mcp_ask, job_on_server_listed},
        {MESSAGE_REPLY, &job_basing, job_on_base},
        {MESSAGE_REPLY, &job_rebasing, job_on_rebased},
        {MESSAGE_REPLY, &job_saving_unfinished, job_on_unfinished_saved},
        {MESSAGE_REPLY, &job_prompting, job_on_instructions},
        {MESSAGE_REPLY, &job_finding_instructions, job_on_instructions_found},
        {MESSAGE_REPLY, &vm_run, job_on_vm_reply},
        {MESSAGE_REPLY, &vm_end, job_on_vm_ended},
        {MESSAGE_REPLY, &vm_suspend, job_on_vm_ended},
        {MESSAGE_NOTE, &vm_exited, job_on_process_exit},
        {MESSAGE_NOTE, &vm_event, job_on_vm_event},
        {MESSAGE_REPLY, &job_publishing, job_on_published},
        {MESSAGE_REPLY, &job_exporting, job_on_exported},
        {MESSAGE_REPLY, &job_withdrawing, job_on_withdrawn},
        {MESSAGE_NOTE, &log_writer_inbox, job_on_inbox},
        {MESSAGE_NOTE, &job_stop, job_on_stop},
        {MESSAGE_REQUEST, &job_attach, job_on_attach},
        {MESSAGE_TIMER, &job_deadline, job_on_deadline},
        {0}};
    static const struct actor_kind kind = {"job", sizeof(struct job), routes, release};
    struct job *job = actor_spawn(&kind, parent);
    job->services = services;
    return job->actor.id;
}
