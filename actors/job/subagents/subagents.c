#include "actors/job/calls/delegation.h"
#include "actors/job/internal.h"
#include "actors/job/plan_mode.h"
#include "actors/job/subagents/thread_log.h"
#include "config/roster.h"
#include "store/job/summary.h"
#include "store/job/trial.h"

struct subagent *subagents_find(const struct job_subagents *subagents, uint32_t number)
{
    return map_get(&subagents->by_number, number_key(number).text);
}

static void free_subagent(void *value)
{
    struct subagent *subagent = value;
    if (!subagent)
        return;
    if (subagent->reply)
        job_run.release(subagent->reply);
    free(subagent->reply);
    free(subagent->err);
    free(subagent->key);
    free(subagent);
}

void subagents_forget(struct job_subagents *subagents, uint32_t number)
{
    free_subagent(map_remove(&subagents->by_number, number_key(number).text));
}

void subagents_release(struct job_subagents *subagents)
{
    map_release(&subagents->by_number, free_subagent);
}

static void choose_from_roster(const struct job *job, const struct subagent_request *request,
                               struct job_spec *spec)
{
    if (!request->is_advisor) {
        roster_choose_agent(spec, request->agent, request->system);
        return;
    }
    roster_choose_advisor(spec, request->agent);
    free(spec->task);
    spec->task =
        xformat("<task>\n%s\n</task>\n\n%s", or_empty(job->state.spec.task), request->task);
}

static struct job_spec *spec_for(const struct job *job, const struct subagent_request *request)
{
    struct job_spec *spec = job_spec_duplicate(&job->state.spec);
    const char *agent = job_spec_agent(spec);
    const cJSON *entry = config_entry(job->services->config, "agents", request->agent);
    /* A roster's names are the user's own, and mean nothing in the config. */
    bool is_other = !spec->definition && request->agent && !streq(request->agent, agent);
    /* The parent's check is for the whole task, so only a try has to pass it. */
    if (!request->is_try)
        string_set(&spec->extra_check, NULL);
    if (!request->is_try && is_other)
        string_set(&spec->check, NULL);
    else if (!request->is_try)
        string_set(&spec->check, "");
    if (is_other && json_get(entry, "vm"))
        string_set(&spec->vm, NULL);
    if (is_other && json_get(entry, "model"))
        string_set(&spec->model, json_string(entry, "model", ""));
    if (is_other)
        string_set(&spec->agent, request->agent);
    string_set(&spec->out, NULL);
    string_set(&spec->fingerprint, NULL);
    string_set(&spec->after, NULL);
    string_set(&spec->first_agent, NULL);
    spec->tries = 0;
    trial_keep_only_vm(spec);
    cJSON_Delete(spec->settings);
    spec->settings = NULL;
    cJSON_Delete(spec->rubric);
    spec->rubric = NULL;
    spec->is_grader = request->is_grader;
    if (request->is_grader)
        string_set(&spec->instructions, NULL);
    string_set(&spec->task, request->task);
    if (!request->is_try) {
        cJSON_Delete(spec->images);
        spec->images = NULL;
    }
    string_set(&spec->parent, job->request->key);
    spec->number = request->known_as;
    spec->depth += !request->is_try;
    if (spec->definition && request->agent)
        choose_from_roster(job, request, spec);
    return spec;
}

/* Returns what a job was told about the job that it comes after, or NULL. Until its tries are over,
 * its conversation has only its task and that message. */
static const char *briefing_of(const struct job_state *state)
{
    if (state->conversation.count < 2)
        return NULL;
    return json_string(state->conversation.entries[1], "text", NULL);
}

static struct subagent_handoff *handoff_for(const struct job *job,
                                            const struct subagent_request *request)
{
    struct subagent_handoff *handoff = NEW(struct subagent_handoff);
    *handoff =
        (struct subagent_handoff){.number = request->number,
                                  .base = cJSON_Duplicate(job->state.base, true),
                                  .view = view_copy(&job->state.view),
                                  .sandboxes = state_sandboxes(&job->state),
                                  .approval = cJSON_Duplicate(job->state.answer_to_relay, true),
                                  .usd = spending_usd_left(job) / (double)request->group_size,
                                  .needs_prices = spending_needs_prices(job),
                                  .is_in_plan_mode = plan_mode_is_on(job) && !request->is_grader,
                                  .cancels = request->cancels,
                                  .only_frees_vms = request->only_frees_vms};
    if (request->number != request->known_as)
        handoff->follow_up = xstrdup(request->task);
    if (request->is_try)
        handoff->briefing = xstrdup(briefing_of(&job->state));
    return handoff;
}

static char *key_for(const struct job *job, const struct subagent_request *request)
{
    int64_t attempt = job->state.spec.attempt;
    if (request->is_grader)
        return job_key_for_grader(job->request->key, attempt, request->known_as);
    return job_key_for_subagent(job->request->key, attempt, request->is_try, request->known_as);
}

void subagents_start(struct job *job, const struct subagent_request *request)
{
    struct subagent *subagent = NEW(struct subagent);
    struct job_request *run = NEW(struct job_request);
    *subagent = (struct subagent){.number = request->number,
                                  .known_as = request->known_as,
                                  .is_try = request->is_try,
                                  .key = key_for(job, request),
                                  .actor = job_spawn(&job->actor, job->services)};
    *run = (struct job_request){.key = xstrdup(subagent->key),
                                .options = {.parks_on_bad_config = true},
                                .budgets = budget_chain_copy(&job->request->budgets),
                                .handoff = handoff_for(job, request)};
    const struct thread_state *thread = threads_find(&job->state.threads, subagent->key);
    if (thread) {
        subagent->inputs = thread->inputs;
        run->handoff->answers = cJSON_Duplicate(thread->answers, true);
        run->handoff->cancels |= thread->is_interrupted;
    }
    subagent->cancels = run->handoff->cancels;
    if (!run->handoff->follow_up && !subagent->cancels && !request->only_frees_vms)
        run->spec = spec_for(job, request);
    trace_hand_off(job, request->is_try || request->is_grader ? 0 : request->number, run->handoff);
    thread_log_start(job, subagent, request);
    free_subagent(map_put(&job->subagents.by_number, number_key(request->number).text, subagent));
    job->subagents.running++;
    actor_ask(&job->actor, subagent->actor, &job_run, run);
}

void subagents_stop(struct job *job, const struct subagent *subagent, bool cancels)
{
    if (!subagent->actor)
        return;
    struct job_stop *stop = NEW(struct job_stop);
    *stop = (struct job_stop){.cancels = cancels, .reason = STOPPED_BY_PARENT};
    actor_tell(&job->actor, subagent->actor, &job_stop, stop);
}

void subagents_stop_all(struct job *job, bool cancels)
{
    MAP_EACH(item, &job->subagents.by_number)
        subagents_stop(job, item->value, cancels);
}

enum job_status subagent_status(const struct subagent *subagent)
{
    if (!subagent->err)
        return subagent->reply->result ? job_status_get(subagent->reply->result) : JOB_FAILED;
    enum error_kind kind = subagent->err->kind;
    return kind == ERR_UNAVAILABLE || kind == ERR_BUSY ? JOB_PARKED : JOB_FAILED;
}

const char *subagent_reason(const struct subagent *subagent)
{
    if (subagent->err)
        return subagent->err->cause;
    return json_string(subagent->reply->result, "reason", subagent->reply->unwritten);
}

static void end_parent(struct job *job, const struct subagent *subagent, enum job_status status,
                       const char *default_reason)
{
    const char *reason = subagent_reason(subagent);
    char *text = xformat("%s: %s", job_id_of(subagent->key), reason ? reason : default_reason);
    if (status == JOB_FAILED)
        finish_for_error(job, text);
    else
        job_end(job, status, text);
    free(text);
}

static struct subagent *find_by_actor(const struct job_subagents *subagents, actor_id actor)
{
    MAP_EACH(item, &subagents->by_number) {
        struct subagent *subagent = item->value;
        if (subagent->actor == actor)
            return subagent;
    }
    return NULL;
}

void subagents_on_reply(void *self, struct message *reply)
{
    struct job *job = self;
    struct subagent *subagent = find_by_actor(&job->subagents, reply->from);
    if (!subagent)
        return;
    job->subagents.running--;
    subagent->actor = 0;
    subagent->reply = reply->body;
    subagent->err = reply->err;
    reply->body = NULL;
    reply->err = NULL;
    thread_log_stop(job, subagent);
    job->request->wake_s = MAX(job->request->wake_s, subagent->reply->wake_s);
    if (subagent->is_try && subagent_status(subagent) == JOB_DONE && !job->subagents.winner) {
        job->subagents.winner = subagent->number;
        subagents_stop_all(job, true);
    }
    /* If the job continued, its model could send the blocked request again before any person had
     * looked at it. */
    if (subagent->reply->was_blocked) {
        job->request->was_blocked = true;
        end_parent(job, subagent, JOB_FAILED, "blocked");
    } else if (subagent->reply->handoff->is_ungradable && !subagent->is_try) {
        end_parent(job, subagent, JOB_FAILED, "failed");
    }
    delegation_wake(job);
    job_advance(job);
}

void subagents_park_parent(struct job *job, const struct subagent *subagent)
{
    const struct job_request *reply = subagent->reply;
    if (thread_log_has_input(job, subagent)) {
        subagents_forget(&job->subagents, subagent->number);
        return;
    }
    if (reply->handoff->question)
        job_record(job, EVENT_RELAY, cJSON_Duplicate(reply->handoff->question, true));
    if (reply->outage)
        string_set(&job->request->outage, reply->outage);
    end_parent(job, subagent, JOB_PARKED, job_status_name(JOB_PARKED));
}

void subagent_add_usage(const struct subagent *subagent, cJSON *event)
{
    struct usage sum = usage_from_json(json_get(event, "usage"));
    usage_add(&sum, &subagent->reply->handoff->usage);
    json_set(event, "usage", usage_to_json(&sum));
    json_set_bool(event, "of_subagents", true);
}

/* The try that is kept becomes the job's own work, so its warnings need no prefix. */
static char *as_parents_warning(const struct subagent *subagent, const char *warning)
{
    return subagent->is_try ? xstrdup(warning)
                            : xformat("subagent %u: %s", subagent->known_as, warning);
}

/* A subagent has the warnings about its parent's base too, and after a follow-up it still has those
 * that it has reported before. */
void subagent_list_new_warnings(const struct subagent *subagent, const struct job_state *parent,
                                struct list *warnings)
{
    const struct list *all = &subagent->reply->handoff->warnings;
    for (size_t i = 0; i < all->count; i++) {
        char *reported = as_parents_warning(subagent, all->items[i]);
        if (!list_has(&parent->warnings, all->items[i]) && !list_has(&parent->warnings, reported))
            list_add(warnings, all->items[i]);
        free(reported);
    }
}

void subagents_record_warnings(struct job *job, const struct subagent *subagent)
{
    struct list warnings = {0};
    subagent_list_new_warnings(subagent, &job->state, &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        char *text = as_parents_warning(subagent, warnings.items[i]);
        job_record_text(job, EVENT_WARNING, text);
        free(text);
    }
    list_release(&warnings);
}
