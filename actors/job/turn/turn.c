#include <stdio.h>

#include "actors/job/actor_map.h"
#include "actors/job/calls/client_calls.h"
#include "actors/job/internal.h"
#include "actors/job/plan_mode.h"
#include "actors/job/rubric/grader.h"
#include "actors/job/trial/solver.h"
#include "actors/job/turn/messages.h"
#include "actors/job/turn/model_choice.h"
#include "actors/job/turn/non_answer.h"
#include "actors/job/turn/refusals.h"
#include "actors/job/turn/reload_conversation.h"
#include "actors/job/turn/requested_compaction.h"
#include "actors/model/dialect.h"
#include "actors/model/model.h"
#include "base/clock.h"

#define MAX_EMPTY_SUMMARIES 3
#define MAX_CALL_ID 64
/* For estimating tokens from a request's size: the worst case, and the usual one. */
#define MIN_BYTES_PER_TOKEN 3
#define TYPICAL_BYTES_PER_TOKEN 4
/* The assumed length of an interrupted reply, if there is no earlier reply to go by. */
#define TYPICAL_REPLY_TOKENS 200

static const cJSON *model_of(const struct job *job)
{
    return config_entry(job->services->config, "models", job->state.model);
}

static bool is_replay(const struct job *job)
{
    return streq(json_string(model_of(job), "api", ""), "replay");
}

static bool asks_for_summary(const struct job_turn *turn)
{
    return turn->shrink.how != SHRINK_NOTHING;
}

static double max_cost_of_request(const struct job *job)
{
    const struct request *body = &job->turn.body;
    struct usage worst = {.input = (int64_t)request_estimated_size(body) / MIN_BYTES_PER_TOKEN,
                          .output = request_max_output(body)};
    usage_price(&worst, model_of(job));
    return worst.usd;
}

static void send_request(struct job *job, actor_id model)
{
    struct job_turn *turn = &job->turn;
    struct model_call *call = NEW(struct model_call);
    call->turn = job->state.turns;
    call->may_cause_500 = job->state.recovery.tried && job->state.recovery.failures;
    turn->asked_at = clock_steady();
    string_set(&job->spending.asked_model, job->state.model);
    live_forget_reply(&job->live);
    defined_agent_note_request(job);
    trace_begin_request(job, asks_for_summary(turn));
    if (asks_for_summary(turn)) {
        compaction_write_request(&call->request, model_of(job), &job->state, &turn->shrink);
    } else {
        if (!compaction_is_due(&job->state, &turn->body))
            reload_conversation_drop_sent(job);
        call->request = turn->body;
        turn->body = (struct request){0};
    }
    job_await_model(job, actor_ask(&job->actor, model, &model_ask, call));
}

/* Adds the conversation's new entries to the body. Returns false if the next step needs turns that
 * have been freed. */
static bool update_body(struct job *job)
{
    const struct job_state *state = &job->state;
    struct job_turn *turn = &job->turn;
    if (!turn->body.dialect || turn->body_rewrites != state->rewrites) {
        if (state->freed_entries)
            return false;
        request_begin(&turn->body, model_of(job), state->prompt);
    }
    turn->body_rewrites = state->rewrites;
    request_update(&turn->body, &state->conversation);
    if (!state->freed_entries)
        return true;
    return !turn->refusal && !recovery_is_due(state, &turn->body) &&
           !compaction_is_due(state, &turn->body);
}

static void park_for_missing_model(struct job *job)
{
    char *reason = xformat("the model \"%s\" is not in the config. Put it back, then resume.",
                           job->state.model);
    job_end(job, JOB_PARKED, reason);
    free(reason);
}

/* Every request passes here, whichever way its agent and its model were chosen. */
static bool end_if_not_allowed(struct job *job)
{
    struct error err;
    if (model_choice_check(job, &err) == 0)
        return false;
    char *reason = error_text(&err);
    finish_for_error(job, reason);
    free(reason);
    return true;
}

static void compact_or_send(struct job *job, actor_id model)
{
    struct job_turn *turn = &job->turn;
    if (end_if_not_allowed(job))
        return;
    turn->shrink = compaction_plan(&job->state, &turn->body);
    if (turn->shrink.how == SHRINK_RESULTS)
        job_record(job, EVENT_COMPACT, compaction_event(&job->state, &turn->shrink, NULL));
    else if (turn->shrink.how == SHRINK_IMPOSSIBLE)
        refusals_recover(job);
    else if (spending_needs_reservation(job))
        spending_reserve(job, max_cost_of_request(job));
    else
        send_request(job, model);
}

void turn_ask_model(struct job *job)
{
    const struct job_state *state = &job->state;
    actor_id model = actor_map_get(&job->services->models, state->model);
    if (defined_agent_reload(job) || grading_check_needs(job) || solver_take_turn(job) ||
        client_calls_list_tools(job) || plan_mode_tell_model(job) || messages_tell_date(job))
        return;
    if (!model)
        park_for_missing_model(job);
    else if (!update_body(job))
        reload_conversation_start(job);
    else if (job->turn.refusal)
        refusals_recover(job);
    else if (recovery_is_due(state, &job->turn.body))
        job_record(job, EVENT_RECOVERY, recovery_due_step(state, &job->turn.body));
    else
        compact_or_send(job, model);
}

void turn_compact(struct job *job)
{
    actor_id model = actor_map_get(&job->services->models, job->state.model);
    if (requested_compaction_is_refused(job))
        return;
    if (!model)
        requested_compaction_fail(job, "the job's model is not in the config");
    else if (!update_body(job))
        reload_conversation_start(job);
    else
        compact_or_send(job, model);
}

static cJSON *spend_event(const cJSON *usage)
{
    cJSON *spend = cJSON_CreateObject();
    json_set(spend, "usage", cJSON_Duplicate(usage, true));
    return spend;
}

static const cJSON *last_reply(const struct conversation *conversation)
{
    for (size_t i = conversation->count; i > 0; i--)
        if (json_get(conversation->entries[i - 1], "parts"))
            return conversation->entries[i - 1];
    return NULL;
}

/* The request is assumed to be like the last one that was answered: as many tokens for each byte,
 * cached as far as that one went if it used the cache, and with a reply of the same length. */
static struct usage estimate_usage(const struct job *job)
{
    const cJSON *reply = last_reply(&job->state.conversation);
    struct usage last = usage_from_json(json_get(reply, "usage"));
    double size = (double)request_estimated_size(&job->turn.body);
    double last_size = json_number(reply, "weight", 0);
    struct usage usage = {.input = (int64_t)(size / TYPICAL_BYTES_PER_TOKEN),
                          .output = last.output ? last.output : TYPICAL_REPLY_TOKENS,
                          .estimated = true};
    if (last.input && last_size > 0)
        usage.input = (int64_t)((double)last.input * size / last_size);
    usage.output = MIN(usage.output, request_max_output(&job->turn.body));
    if (last.cached)
        usage.cached = MIN(last.input, usage.input);
    usage_price(&usage, model_of(job));
    return usage;
}

void turn_count_interrupted_request(struct job *job)
{
    struct job_facts facts = job_gather_facts(job);
    if (!next_was_asking_model(&job->state, &facts) || !model_of(job) || is_replay(job))
        return;
    update_body(job);
    struct usage estimate = estimate_usage(job);
    cJSON *usage = usage_to_json(&estimate);
    cJSON *spend = spend_event(usage);
    json_set_bool(spend, "interrupted", true);
    job_record(job, EVENT_SPEND, spend);
    spending_charge(job, usage, false);
    cJSON_Delete(usage);
    log_info("counted an estimate for the request that was open when the job's process was killed");
}

static void count_failed_attempt(struct job *job, const cJSON *usage)
{
    job_record(job, EVENT_SPEND, spend_event(usage));
    spending_charge(job, usage, false);
    if (spending_usd_left(job) <= MIN_USD)
        limits_end_job(job, REACHED_USD);
    job_advance(job);
}

/* A provider's failures must not use up a trial's time, which would count against the model. */
static void announce_failure(struct job *job, const char *warning)
{
    live_announce_trouble(job, warning);
    trace_note_retry(job);
    if (!job->state.spec.trial)
        return;
    job->turn.is_clock_stopped = true;
    limits_clear_deadline(job);
}

static void restart_clock(struct job *job)
{
    if (!job->turn.is_clock_stopped)
        return;
    job->turn.is_clock_stopped = false;
    limits_refund_seconds(&job->limits, clock_steady() - job->turn.asked_at);
    limits_set_deadline(job);
}

void turn_on_model_event(void *self, struct message *note)
{
    struct job *job = self;
    const struct model_event *event = note->body;
    if (event->text || event->thinking)
        trace_note_chunk(job);
    if (event->wasted_usage)
        count_failed_attempt(job, event->wasted_usage);
    else if (event->warning)
        announce_failure(job, event->warning);
    else if (asks_for_summary(&job->turn))
        return;
    else if (event->thinking)
        live_add_text(job, EVENT_THINKING, event->thinking);
    else
        live_add_text(job, EVENT_TEXT, event->text);
}

static bool is_free_id(const struct job_state *state, const struct map *in_reply, const char *id)
{
    return *id && strlen(id) <= MAX_CALL_ID && !map_get(&state->call_ids, id) &&
           !map_get(in_reply, id);
}

/* Some providers reuse the ids of calls or give none, and then refuse such a conversation. */
static void make_ids_unique(const struct job_state *state, cJSON *reply)
{
    struct map in_reply = {0};
    cJSON *part;
    uint32_t number = state->calls;
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        if (!part_is(part, "call"))
            continue;
        number++;
        /* Each attempt makes a different id, so one more than there are ids in use is enough. */
        size_t max_attempts = state->call_ids.count + in_reply.count + 1;
        for (size_t i = 0; i < max_attempts; i++) {
            char id[32];
            if (is_free_id(state, &in_reply, json_string(part, "id", "")))
                break;
            snprintf(id, sizeof id, "call%05zu", number + i * 100000);
            json_set_string(part, "id", id);
        }
        map_add(&in_reply, json_string(part, "id", ""));
    }
    map_release(&in_reply, NULL);
}

/* Returns false if there is no fallback model left to try. A trial measures one model, so it has
 * none. */
static bool fall_back(struct job *job, const struct error *err)
{
    const char *next = model_choice_fallback(job);
    list_add(&job->turn.failed_models, job->state.model);
    if (!next || job->state.spec.trial || list_has(&job->turn.failed_models, next))
        return false;
    log_failure(LOG_WARN, err, "switching from the model %s to %s", job->state.model, next);
    cJSON *change = model_choice_event(job, next);
    json_set_string(change, "text", err->cause);
    job_record(job, EVENT_MODEL, change);
    return true;
}

static const char *failure_name(long status)
{
    if (status == 429)
        return "model_rate_limited";
    return status == 503 || status == 529 ? "model_overloaded" : "model_request_failed";
}

static void handle_failure(struct job *job, size_t size, long status, const struct error *err)
{
    /* A 403 or a 500 is usually the fault of the key or the server. The request is suspected only
     * if the job has already ended once on it. */
    bool is_ambiguous = job->state.turns && (status == 403 || status == 500);
    if (err->kind == ERR_TOO_LONG || err->kind == ERR_REFUSED || err->kind == ERR_BLOCKED ||
        (is_ambiguous && job->state.recovery.failures)) {
        refusals_note(job, err, size);
        return;
    }
    if (err->kind == ERR_UNAVAILABLE && fall_back(job, err))
        return;
    if (is_ambiguous)
        job_record(job, EVENT_RECOVERY, recovery_give_up(false));
    if (err->kind == ERR_UNAVAILABLE)
        string_set(&job->request->outage, or_empty(job->state.spec.model));
    job->finish.cause = failure_name(status);
    /* The program that runs a defined agent decides itself whether to try again. */
    if (defined_agent_is_set(job) && !job->state.spec.parent) {
        char *reason = error_text(err);
        finish_for_error(job, reason);
        free(reason);
    } else {
        job_end_by_error(job, err);
    }
}

static void record_summary(struct job *job, const cJSON *reply)
{
    struct job_turn *turn = &job->turn;
    const cJSON *part;
    bool is_empty = !json_bool(reply, "refused", false);
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (part_is(part, "text") && part_is_shown(part))
            is_empty = false;
    if (is_empty && ++turn->empty_summaries < MAX_EMPTY_SUMMARIES) {
        job_record(job, EVENT_SPEND, spend_event(json_get(reply, "usage")));
        return;
    }
    turn->empty_summaries = 0;
    if (turn->shrink.is_requested && (is_empty || json_bool(reply, "refused", false))) {
        job_record(job, EVENT_SPEND, spend_event(json_get(reply, "usage")));
        requested_compaction_fail(job, "the model wrote no summary");
        return;
    }
    job_record(job, EVENT_COMPACT, compaction_event(&job->state, &turn->shrink, reply));
}

/* Takes ownership of `reply`. */
static void record_reply(struct job *job, cJSON *reply, size_t request_size)
{
    char *cause = job->state.spec.is_grader ? grader_read_reply(job, reply)
                                            : non_answer_cause(reply, job->agent.tools);
    /* A replay's script would have nothing else to say if it were asked again. */
    if (cause && !is_replay(job))
        json_set_string(reply, "non_answer", cause);
    json_set_number(reply, "weight", (double)request_size);
    json_set_number(reply, "window", (double)model_config_parse(model_of(job)).context);
    list_release(&job->turn.failed_models);
    make_ids_unique(&job->state, reply);
    open_call_add_normalized(&job->agent, reply);
    defined_agent_describe_calls(job, reply);
    live_finish_reply(job);
    job_record(job, EVENT_REPLY, reply);
    free(cause);
}

void turn_on_model_reply(void *self, struct message *reply)
{
    struct job *job = self;
    struct model_call *call = reply->body;
    size_t size = request_estimated_size(&call->request);
    job_received(job, reply);
    restart_clock(job);
    trace_note_reply(job, call->reply);
    spending_charge(job, json_get(call->reply, "usage"), true);
    if (!asks_for_summary(&job->turn)) {
        job->turn.body = call->request;
        call->request = (struct request){0};
    }
    if (reply->err && job_is_ending(job)) {
        log_failure(LOG_DEBUG, reply->err, "the request to the model ended with the job");
    } else if (reply->err && job->turn.shrink.is_requested) {
        requested_compaction_fail(job, reply->err->cause);
    } else if (reply->err) {
        handle_failure(job, size, call->status, reply->err);
    } else if (asks_for_summary(&job->turn)) {
        record_summary(job, call->reply);
    } else if (!refusals_handle_truncation(job, call->reply)) {
        record_reply(job, call->reply, size);
        call->reply = NULL;
    }
    trace_end_request(job, call->status, reply->err);
    job_advance(job);
}

bool turn_model_accepts_images(const struct job_turn *turn)
{
    /* A job that resumes in the middle of a turn has no body yet. If its model takes no images,
     * recovery removes them before the next request. */
    return !turn->body.dialect || turn->body.model.accepts_images;
}

void turn_release(struct job_turn *turn)
{
    request_release(&turn->body);
    list_release(&turn->failed_models);
    free(turn->refusal);
    *turn = (struct job_turn){0};
}
