#include "actors/job/subagents.h"

#include "store/job/summary.h"

struct subagent *subagent_find(const struct job *job, uint32_t number)
{
    return map_get(&job->subagents, number_key(number).text);
}

static void free_subagent(void *value)
{
    struct subagent *subagent = value;
    if (!subagent)
        return;
    if (subagent->order)
        job_run.release(subagent->order);
    free(subagent->order);
    free(subagent->err);
    free(subagent->key);
    free(subagent);
}

void subagent_forget(struct job *job, uint32_t number)
{
    free_subagent(map_remove(&job->subagents, number_key(number).text));
}

void job_forget_subagents(struct job *job)
{
    map_release(&job->subagents, free_subagent);
}

static cJSON *spec_for(const struct job *job, const struct subagent_request *order)
{
    static const char *const own[] = {"out",   "fingerprint", "tries",
                                      "after", "first_agent", "seconds"};
    cJSON *spec = cJSON_Duplicate(job->state.spec, true);
    const char *agent = json_string(spec, "agent", "default");
    const cJSON *entry = config_entry(job->services->config, "agents", order->agent);
    bool is_other = order->agent && !streq(order->agent, agent);
    /* The job's check is for the whole of its work. */
    if (!order->is_try)
        cJSON_DeleteItemFromObjectCaseSensitive(spec, "extra_check");
    if (!order->is_try && is_other)
        cJSON_DeleteItemFromObjectCaseSensitive(spec, "check");
    else if (!order->is_try)
        json_set_string(spec, "check", "");
    if (is_other && json_get(entry, "vm"))
        cJSON_DeleteItemFromObjectCaseSensitive(spec, "vm");
    if (is_other && json_get(entry, "model"))
        json_set_string(spec, "model", json_string(entry, "model", ""));
    if (is_other)
        json_set_string(spec, "agent", order->agent);
    for (size_t i = 0; i < COUNT(own); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(spec, own[i]);
    json_set_string(spec, "task", order->task);
    json_set_string(spec, "parent", job->order->key);
    json_set_number(spec, "number", order->known_as);
    json_set_number(spec, "depth", json_number(spec, "depth", 0) + !order->is_try);
    return spec;
}

static char *key_for(const struct job *job, const struct subagent_request *order)
{
    int64_t attempt = json_count(job->state.spec, "attempt", 1);
    const char *kind = order->is_try ? "try" : "";
    return attempt > 1
               ? xformat("%s~%lld.%s%u", job->order->key, (long long)attempt, kind, order->known_as)
               : xformat("%s~%s%u", job->order->key, kind, order->known_as);
}

/* Until its tries are over, a job's conversation has only its task and this. */
static const char *briefing_of(const struct job_state *state)
{
    return state->conversation.count > 1 ? json_string(state->conversation.entries[1], "text", NULL)
                                         : NULL;
}

void subagent_start(struct job *job, const struct subagent_request *order)
{
    struct subagent *subagent = NEW(struct subagent);
    struct job_request *own = NEW(struct job_request);
    struct subagent_handoff *down = NEW(struct subagent_handoff);
    bool is_follow_up = order->number != order->known_as;
    *subagent = (struct subagent){.number = order->number,
                                  .key = key_for(job, order),
                                  .actor = job_spawn(&job->actor, job->services)};
    *down = (struct subagent_handoff){.number = order->number,
                                      .base = cJSON_Duplicate(job->state.base, true),
                                      .view = view_copy(&job->state.view),
                                      .follow_up = is_follow_up ? xstrdup(order->task) : NULL,
                                      .briefing =
                                          order->is_try ? xstrdup(briefing_of(&job->state)) : NULL,
                                      .answer = cJSON_Duplicate(job->state.answer_to_relay, true),
                                      .usd = job_usd_left(job) / (double)order->of,
                                      .needs_prices = job_needs_prices(job),
                                      .cancels = order->cancels};
    *own =
        (struct job_request){.key = xstrdup(subagent->key),
                             .spec = is_follow_up || order->cancels ? NULL : spec_for(job, order),
                             .options = {.parks_on_bad_config = true},
                             .budget = job->order->budget,
                             .down = down};
    free_subagent(map_put(&job->subagents, number_key(order->number).text, subagent));
    job->subagents_running++;
    actor_ask(&job->actor, subagent->actor, &job_run, own);
}

void job_stop_subagents(struct job *job, bool cancels)
{
    MAP_EACH(item, &job->subagents) {
        const struct subagent *subagent = item->value;
        if (!subagent->actor)
            continue;
        struct job_stop *stop = NEW(struct job_stop);
        *stop = (struct job_stop){cancels, "stopped by the job that started it"};
        actor_tell(&job->actor, subagent->actor, &job_stop, stop);
    }
}

enum job_status subagent_status(const struct subagent *subagent)
{
    if (!subagent->err)
        return subagent->order->result ? job_status_get(subagent->order->result) : JOB_FAILED;
    enum error_kind kind = subagent->err->kind;
    return kind == ERR_UNAVAILABLE || kind == ERR_BUSY ? JOB_PARKED : JOB_FAILED;
}

const char *subagent_reason(const struct subagent *subagent)
{
    return subagent->err
               ? subagent->err->cause
               : json_string(subagent->order->result, "reason", subagent->order->unwritten);
}

/* Otherwise the model could send the same request again, with no person having looked. */
static void end_as_blocked(struct job *job, const struct subagent *subagent)
{
    const char *reason = subagent_reason(subagent);
    char *text = xformat("%s: %s", job_id_of(subagent->key), reason ? reason : "blocked");
    job->order->was_blocked = true;
    job_end(job, JOB_FAILED, text);
    free(text);
}

void job_on_subagent(void *self, struct message *reply)
{
    struct job *job = self;
    struct subagent *subagent = NULL;
    MAP_EACH(item, &job->subagents)
        if (((struct subagent *)item->value)->actor == reply->from)
            subagent = item->value;
    if (!subagent)
        return;
    job->subagents_running--;
    subagent->actor = 0;
    subagent->order = reply->body;
    subagent->err = reply->err;
    reply->body = reply->err = NULL;
    if (job_has_tries(job) && subagent_status(subagent) == JOB_DONE && !job->winner) {
        job->winner = subagent->number;
        job_stop_subagents(job, true);
    }
    if (subagent->order->was_blocked)
        end_as_blocked(job, subagent);
    job_advance(job);
}

void subagent_park_job(struct job *job, const struct subagent *subagent)
{
    const struct job_request *order = subagent->order;
    const char *reason = subagent_reason(subagent);
    char *text =
        xformat("%s: %s", job_id_of(subagent->key), reason ? reason : job_status_name(JOB_PARKED));
    if (order->down->question)
        job_record(job, EVENT_RELAY, cJSON_Duplicate(order->down->question, true));
    if (order->outage)
        string_set(&job->order->outage, order->outage);
    job_end(job, JOB_PARKED, text);
    free(text);
}

void subagent_add_usage(const struct subagent *subagent, cJSON *event)
{
    struct usage sum = usage_from_json(json_get(event, "usage"));
    usage_add(&sum, &subagent->order->down->usage);
    json_set(event, "usage", usage_to_json(&sum));
    json_set_bool(event, "of_subagents", true);
}
