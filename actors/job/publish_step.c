#include "actors/job/internal.h"
#include "actors/job/rebase.h"
#include "actors/publish/publish.h"
#include "base/clock.h"
#include "store/job/summary.h"

/* A branch that never stands still for as long as the check takes must not keep a job running. */
#define MAX_MOVES 5

const struct topic publish_step_topic = {"publish job", publication_release};

static bool is_subagent(const struct job *job)
{
    return job->state.spec.parent;
}

bool publish_step_start(struct job *job)
{
    bool is_wanted = job->agent.publish || job->state.spec.publish;
    bool has_work = view_changes_workspace(&job->state.view) ||
                    json_get(job->state.base, "on_branch") ||
                    json_bool(job->state.published, "append", false);
    if (!is_wanted || !has_work || job->publish.request || is_subagent(job))
        return false;
    struct publication *work = NEW(struct publication);
    *work = (struct publication){.store = job->services->store,
                                 .config = job->services->config,
                                 .key = xstrdup(job->request->key),
                                 .by = xstrdup(job->state.spec.owner)};
    job->publish.began = clock_steady();
    job->publish.request =
        actor_work(&job->actor, LANE_SLOW, &publish_step_topic, work, publish_work);
    job_await(job, job->publish.request);
    return true;
}

static bool appends_by_itself(const struct job *job)
{
    return !is_subagent(job) && (json_bool(job->state.spec.publish, "append", false) ||
                                 json_bool(job->agent.publish, "append", false));
}

/* A job that was stopped after its answer may have pushed without recording it. Unless it moves to
 * that commit first, the branch would keep whatever the model undoes next. */
void publish_step_follow_branch(struct job *job, bool was_stopped)
{
    const struct job_state *state = &job->state;
    bool wants_folder = state->rebase && !json_bool(state->rebase, "if_changed", false);
    bool may_have_pushed =
        json_bool(state->published, "append", false) || (was_stopped && appends_by_itself(job));
    if (may_have_pushed && !wants_folder)
        rebase_record_move_to_branch(job, false);
}

void publish_step_cancel(struct publish_step *step)
{
    step->is_stopped = true;
    actor_cancel(step->request);
}

static void record_failure(struct job *job, const struct error *err)
{
    char *cause = error_text(err);
    char *text = xformat(NOT_PUBLISHED "%s", cause);
    if (err->kind == ERR_UNAVAILABLE || err->kind == ERR_CANCELLED)
        finish_force_park(job, text);
    else
        job_record_text(job, EVENT_WARNING, text);
    free(text);
    free(cause);
}

static void take_in_pushes(struct job *job)
{
    if (job->publish.is_stopped) {
        finish_force_park(job, NOT_PUBLISHED "the job was stopped before it took in new pushes");
    } else if (++job->publish.moves > MAX_MOVES) {
        finish_force_park(job, NOT_PUBLISHED "others keep pushing to the branch");
    } else {
        job->publish.request = 0;
        rebase_record_move_to_branch(job, true);
        finish_undo(job);
    }
}

void publish_step_on_done(void *self, struct message *reply)
{
    struct job *job = self;
    const struct publication *work = reply->body;
    job_received(job, reply);
    /* Retries during a long outage must not use up the job's time limit. */
    limits_refund_seconds(&job->limits, clock_steady() - job->publish.began);
    if (work->event)
        job_record(job, EVENT_PUBLISH, cJSON_Duplicate(work->event, true));
    if (work->must_move)
        take_in_pushes(job);
    else if (reply->err)
        record_failure(job, reply->err);
    job_advance(job);
}

/* Notes in the event which call the job waits on. Returns true unless it has parked on that call
 * before. */
static bool note_question(const struct job *job, cJSON *end)
{
    cJSON *question = result_question(&job->state);
    const char *id = json_string(question, "id", NULL);
    bool is_new = id && !streq(id, job->state.parked_on);
    if (id)
        json_set_string(end, "asks", id);
    cJSON_Delete(question);
    return is_new;
}

/* Returns the name by which a webhook's "on" knows this end, or NULL if no webhook is called. A job
 * that is parked by an outage resumes and parks again and again, so that is not reported. */
static const char *occasion_of(const struct job *job, cJSON *end)
{
    enum job_status status = finish_status(&job->finish);
    if (is_subagent(job) || !job->agent.webhooks)
        return NULL;
    if (status != JOB_PARKED)
        return job_status_name(status);
    return note_question(job, end) ? "waiting" : NULL;
}

void publish_step_name_webhooks(struct job *job, cJSON *end)
{
    const char *occasion = occasion_of(job, end);
    const cJSON *name;
    struct list names = {0};
    if (!occasion)
        return;
    cJSON_ArrayForEach(name, job->agent.webhooks) {
        const cJSON *webhook = config_entry(job->services->config, "webhooks", name->valuestring);
        struct list wanted = {0};
        json_strings(json_get(webhook, "on"), &wanted);
        if (!wanted.count || list_has(&wanted, occasion))
            list_add_once(&names, name->valuestring);
        list_release(&wanted);
    }
    if (names.count)
        json_set_strings(end, "notify", &names);
    list_extend(&job->request->webhooks, &names);
    list_release(&names);
}
