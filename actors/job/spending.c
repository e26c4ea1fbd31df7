/* A job's limit in dollars. A model with no price is counted at an assumed one. */
#include <math.h>

#include "actors/job/internal.h"

#define DEFAULT_USD 20

static const cJSON *configured_usd(const struct job *job)
{
    return cJSON_GetObjectItemCaseSensitive(json_get(job->preset, "limits"), "usd");
}

/* On a server the agent's limit is the operator's, and a user cannot raise it. A subagent has a
 * share of its parent's limit in place of the default. */
static double usd_limit(const struct job *job)
{
    const cJSON *configured = configured_usd(job), *spec = job->state.spec;
    double agents = cJSON_IsNumber(configured) ? configured->valuedouble : INFINITY;
    if (job->order->down)
        return agents;
    if (!json_get(spec, "usd"))
        return configured ? agents : DEFAULT_USD;
    double own = json_number(spec, "usd", 0);
    return json_get(spec, "owner") ? MIN(own, agents) : own;
}

static double share_left(const struct job *job)
{
    const struct subagent_handoff *down = job->order->down;
    return down ? down->usd - usage_counted_usd(&job->state.usage_since_handed) : INFINITY;
}

double job_usd_left(const struct job *job)
{
    return MIN(usd_limit(job) - usage_counted_usd(&job->state.usage), share_left(job));
}

bool job_needs_prices(const struct job *job)
{
    const struct subagent_handoff *down = job->order->down;
    return cJSON_IsNumber(configured_usd(job)) || job->order->budget ||
           (down && down->needs_prices);
}

void job_check_prices(struct job *job)
{
    struct error err;
    if (job_needs_prices(job) &&
        spec_check_prices(job->services->config, job->state.model, &err) < 0)
        job_end_by_error(job, &err);
}

static void describe_limit(const struct job *job, struct buf *reason)
{
    const struct usage *usage = &job->state.usage;
    double limit = usd_limit(job);
    if (usage->assumed_usd > 0)
        buf_printf(reason,
                   "the limit on tokens was reached: the model has no price, and at a typical one "
                   "its %lld tokens would pass the cost limit of $%g (usd)",
                   (long long)usage->input + usage->output, limit);
    else
        buf_printf(reason, "the cost limit of $%g (usd) was reached", limit);
    bool is_operators = json_get(job->state.spec, "owner") && cJSON_IsNumber(configured_usd(job)) &&
                        limit >= configured_usd(job)->valuedouble;
    if (!is_operators && !job->order->down)
        buf_printf(reason, ". To go on, raise the job's total: reins send %s --usd %.0f \"Go on.\"",
                   job_id_of(job->order->key), floor(usage_counted_usd(usage)) + DEFAULT_USD);
}

bool job_is_out_of_money(struct job *job)
{
    struct buf reason = {0};
    if (job_usd_left(job) > 1e-9)
        return false;
    if (share_left(job) <= 1e-9)
        buf_printf(&reason, "its share of the cost limit, $%g (usd), was reached",
                   MAX(job->order->down->usd, 0));
    else
        describe_limit(job, &reason);
    job_end(job, JOB_LIMIT, reason.data);
    buf_release(&reason);
    return true;
}

void job_take_usd_message(struct job *job, const cJSON *inbox_message)
{
    if (inbox_type_of(inbox_message) != INBOX_USD)
        return;
    cJSON *limit = cJSON_CreateObject();
    json_set_number(limit, "usd", strtod(json_string(inbox_message, "text", ""), NULL));
    job_record(job, EVENT_LIMIT, limit);
}
