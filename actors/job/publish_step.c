/* What a job tells the world as it ends: its pull request, and its webhooks. It is published before
 * its end is logged, so an outage or a crash leaves it unfinished, to be resumed like any other. */
#include "actors/job/internal.h"
#include "actors/publish/publish.h"
#include "base/clock.h"
#include "store/job/summary.h"

const struct topic job_publishing = {"publication", publication_release};

static bool is_subagent(const struct job *job)
{
    return json_get(job->state.spec, "parent");
}

bool job_publish(struct job *job)
{
    bool is_wanted = json_get(job->preset, "publish") || json_get(job->state.spec, "publish");
    if (!is_wanted || job->ending.logged || job->ending.published || is_subagent(job) ||
        job->ending.status != JOB_DONE || !tree_count(job->state.view.changes))
        return false;
    struct publication *order = NEW(struct publication);
    *order = (struct publication){.store = job->services->store,
                                  .config = job->services->config,
                                  .key = xstrdup(job->order->key),
                                  .by = xstrdup(json_string(job->state.spec, "owner", NULL))};
    job->ending.published = true;
    job->ending.errand_began = clock_steady();
    job->ending.errand = actor_work(&job->actor, LANE_SLOW, &job_publishing, order, publish_work);
    job_await(job, job->ending.errand);
    return true;
}

static void record_failure(struct job *job, const struct error *err)
{
    char *text = error_text(err), *said = xformat(NOT_PUBLISHED "%s", text);
    if (err->kind == ERR_UNAVAILABLE || err->kind == ERR_CANCELLED) {
        job->ending.status = JOB_PARKED;
        string_set(&job->ending.reason, said);
    } else {
        job_record_text(job, EVENT_WARNING, said);
    }
    free(said);
    free(text);
}

void job_on_published(void *self, struct message *reply)
{
    struct job *job = self;
    struct publication *order = reply->body;
    job_received(job, reply);
    /* Tries during a long outage must not use up the job's time. */
    job->began += clock_steady() - job->ending.errand_began;
    if (reply->err)
        record_failure(job, reply->err);
    else
        job_record(job, EVENT_PUBLISH, cJSON_Duplicate(order->event, true));
    job_advance(job);
}

static const cJSON *webhook_named(const struct job *job, const cJSON *name)
{
    return config_entry(job->services->config, "webhooks", name->valuestring);
}

/* A job that is parked by an outage wakes again and again, and is not told of. */
static const char *occasion_of(const struct job *job)
{
    if (job->ending.status != JOB_PARKED)
        return job_status_name(job->ending.status);
    cJSON *question = result_question(&job->state);
    const char *occasion = question ? "waiting" : NULL;
    cJSON_Delete(question);
    return occasion;
}

void job_name_webhooks(struct job *job, cJSON *end)
{
    const char *occasion = is_subagent(job) ? NULL : occasion_of(job);
    const cJSON *name;
    struct list names = {0};
    cJSON_ArrayForEach(name, json_get(job->preset, "notify")) {
        struct list wanted = {0};
        json_strings(json_get(webhook_named(job, name), "on"), &wanted);
        if (occasion && (!wanted.count || list_has(&wanted, occasion)))
            list_add_once(&names, name->valuestring);
        list_release(&wanted);
    }
    if (names.count)
        json_set_strings(end, "notify", &names);
    list_extend(&job->order->webhooks, &names);
    list_release(&names);
}
