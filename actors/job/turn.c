/* Asking the model: for its next turn, or for a summary when the conversation has grown too long.
 */
#include <stdio.h>

#include "actors/budget/budget.h"
#include "actors/job/internal.h"
#include "actors/job/non_answer.h"
#include "actors/model/dialect.h"
#include "actors/model/model.h"

#define MAX_EMPTY_SUMMARIES 3

static const cJSON *model_of(const struct job *job)
{
    return config_entry(job->services->config, "models", job->state.model);
}

static void tell_budget(struct job *job, const cJSON *usage, bool releases)
{
    if (!job->order->budget)
        return;
    struct budget_entry *entry = NEW(struct budget_entry);
    *entry = (struct budget_entry){.usd = json_number(usage, "usd", 0), .releases = releases};
    job->has_grant &= !releases;
    actor_ask(&job->actor, job->order->budget, &budget_charge, entry);
}

/* The most that the next reply can cost. */
static void reserve(struct job *job)
{
    struct usage worst = {.input = (int64_t)request_estimated_size(&job->request_body) / 3,
                          .output = request_max_output(&job->request_body)};
    usage_price(&worst, model_of(job));
    struct budget_entry *entry = NEW(struct budget_entry);
    entry->usd = worst.usd;
    job_await(job,
              job->asking = actor_ask(&job->actor, job->order->budget, &budget_reserve, entry));
}

void job_on_budget(void *self, struct message *reply)
{
    struct job *job = self;
    if (job_received(job, reply))
        job->has_grant = !reply->err;
    if (reply->err && !job_is_ending(job)) {
        job_end(job, JOB_LIMIT, reply->err->cause);
        job->ending.by_budget = true;
    }
    job_advance(job);
}

static void send(struct job *job, actor_id model)
{
    struct model_call *call = NEW(struct model_call);
    call->turn = job->state.turns;
    call->is_probe = job->state.recovery.tried && job->state.recovery.failures;
    job->streamed = 0;
    if (job->shrink.how == SHRINK_TO_SUMMARY) {
        compaction_write_request(&call->request, model_of(job), &job->state, &job->shrink);
    } else {
        if (!compaction_is_due(&job->state, &job->request_body))
            job_drop_sent_turns(job);
        call->request = job->request_body;
        job->request_body = (struct request){0};
    }
    job_await(job, job->asking = actor_ask(&job->actor, model, &model_ask, call));
}

/* False if that takes the turns which have been shed. */
static bool update_body(struct job *job)
{
    const struct job_state *state = &job->state;
    if (!job->request_body.dialect || job->body_rewrites != state->rewrites) {
        if (state->shed)
            return false;
        request_begin(&job->request_body, model_of(job), state->prompt);
    }
    job->body_rewrites = state->rewrites;
    request_update(&job->request_body, &state->conversation);
    return !state->shed || !(job->refusal || recovery_is_due(state, &job->request_body) ||
                             compaction_is_due(state, &job->request_body));
}

void job_ask_model(struct job *job)
{
    const struct job_state *state = &job->state;
    actor_id model = job_child(&job->services->models, state->model);
    if (!model) {
        char *reason = xformat("the model \"%s\" is not in the config. Put it back, then resume.",
                               state->model);
        job_end(job, JOB_PARKED, reason);
        free(reason);
        return;
    }
    if (!update_body(job)) {
        job_reread_turns(job);
        return;
    }
    if (job->refusal) {
        job_recover(job);
        return;
    }
    if (recovery_is_due(state, &job->request_body)) {
        job_record(job, EVENT_RECOVERY, recovery_due_step(state, &job->request_body));
        return;
    }
    job->shrink = compaction_plan(state, &job->request_body);
    if (job->shrink.how == SHRINK_RESULTS)
        job_record(job, EVENT_COMPACT, compaction_event(state, &job->shrink, NULL));
    else if (job->shrink.how == SHRINK_IMPOSSIBLE)
        job_recover(job);
    else if (job->order->budget && !job->has_grant)
        reserve(job);
    else
        send(job, model);
}

static void record_spend(struct job *job, const cJSON *usage)
{
    cJSON *spend = cJSON_CreateObject();
    json_set(spend, "usage", cJSON_Duplicate(usage, true));
    job_record(job, EVENT_SPEND, spend);
}

static void announce_thinking(struct job *job, const char *text)
{
    if (!job_is_watched(job, EVENT_THINKING) || job->shrink.how)
        return;
    cJSON *data = cJSON_CreateObject();
    json_set_string(data, "text", text);
    job_announce(job, EVENT_THINKING, data);
}

static void announce_text(struct job *job, enum event_type type, const char *text)
{
    size_t offset = job->streamed;
    job->streamed = type == EVENT_TEXT ? offset + strlen(text) : 0;
    if (!job_is_watched(job, type))
        return;
    cJSON *data = cJSON_CreateObject();
    json_set_string(data, "text", text);
    json_set_number(data, "offset", (double)offset);
    job_announce(job, type, data);
}

void job_on_model_event(void *self, struct message *note)
{
    struct job *job = self;
    const struct model_event *news = note->body;
    if (news->wasted_usage) {
        record_spend(job, news->wasted_usage);
        tell_budget(job, news->wasted_usage, false);
        job_is_out_of_money(job);
        job_advance(job);
    } else if (news->thinking) {
        announce_thinking(job, news->thinking);
    } else if (news->warning) {
        announce_text(job, EVENT_TROUBLE, news->warning);
    } else if (!job->shrink.how) {
        announce_text(job, EVENT_TEXT, news->text);
    }
}

/* Providers reuse ids, or give none, and then refuse a conversation that has them so. */
static void make_ids_unique(const struct job_state *state, cJSON *reply)
{
    struct map taken = {0};
    cJSON *part;
    uint32_t number = state->calls;
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        if (!part_is(part, "call"))
            continue;
        const char *id = json_string(part, "id", "");
        char made[48];
        number++;
        for (unsigned tries = 0;
             !*id || strlen(id) > 64 || map_get(&state->call_ids, id) || !map_add(&taken, id);
             tries++) {
            snprintf(made, sizeof made, "call%05u", number + tries * 100000);
            id = made;
        }
        if (id == made)
            json_set_string(part, "id", made);
    }
    map_release(&taken, NULL);
}

static bool fall_back(struct job *job, const struct error *err)
{
    const char *next = json_string(model_of(job), "fallback", NULL);
    list_add(&job->tried_models, job->state.model);
    if (!next || list_has(&job->tried_models, next))
        return false;
    cJSON *change = cJSON_CreateObject();
    json_set_string(change, "model", next);
    json_set_string(
        change, "model_name",
        json_string(config_entry(job->services->config, "models", next), "model", "replay"));
    json_set_string(change, "text", err->cause);
    job_record(job, EVENT_MODEL, change);
    return true;
}

static void handle_failure(struct job *job, size_t weight, long status, const struct error *err)
{
    /* These are mostly the key's fault or the server's, so the request is suspected only once a
     * round has ended on it already. */
    bool is_ambiguous = job->state.turns && (status == 403 || status == 500);
    if (err->kind == ERR_TOO_LONG || err->kind == ERR_REFUSED || err->kind == ERR_BLOCKED ||
        (is_ambiguous && job->state.recovery.failures)) {
        job_note_refusal(job, err, weight);
    } else if (err->kind != ERR_UNAVAILABLE || !fall_back(job, err)) {
        if (is_ambiguous)
            job_record(job, EVENT_RECOVERY, recovery_give_up(false));
        if (err->kind == ERR_UNAVAILABLE)
            string_set(&job->order->outage, json_string(job->state.spec, "model", ""));
        job_end_by_error(job, err);
    }
}

static void take_summary(struct job *job, const cJSON *reply)
{
    const cJSON *part;
    bool has_text = false;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        has_text |= part_is(part, "text") && part_is_shown(part);
    if (!has_text && !json_bool(reply, "refused", false) &&
        ++job->empty_summaries < MAX_EMPTY_SUMMARIES) {
        record_spend(job, json_get(reply, "usage"));
        return;
    }
    job->empty_summaries = 0;
    job_record(job, EVENT_COMPACT, compaction_event(&job->state, &job->shrink, reply));
}

/* Takes `reply`. */
static void record_reply(struct job *job, cJSON *reply, size_t weight)
{
    /* A replay's script has nothing else to say when it is asked again. */
    bool is_replay = streq(json_string(model_of(job), "api", ""), "replay");
    char *cause = is_replay ? NULL : non_answer_cause(reply, json_get(job->preset, "tools"));
    if (cause)
        json_set_string(reply, "non_answer", cause);
    json_set_number(reply, "weight", (double)weight);
    list_release(&job->tried_models);
    make_ids_unique(&job->state, reply);
    job_note_normalized_calls(job, reply);
    job_record(job, EVENT_REPLY, reply);
    free(cause);
}

void job_on_model_reply(void *self, struct message *reply)
{
    struct job *job = self;
    struct model_call *call = reply->body;
    size_t weight = request_estimated_size(&call->request);
    job_received(job, reply);
    tell_budget(job, json_get(call->reply, "usage"), true);
    if (!job->shrink.how) {
        job->request_body = call->request;
        call->request = (struct request){0};
    }
    if (reply->err) {
        if (!job_is_ending(job))
            handle_failure(job, weight, call->status, reply->err);
    } else if (job->shrink.how) {
        take_summary(job, call->reply);
    } else if (!job_handle_truncation(job, &job->request_body, call->reply)) {
        record_reply(job, call->reply, weight);
        call->reply = NULL;
    }
    job_advance(job);
}
