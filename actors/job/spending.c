#include <math.h>

#include "actors/budget/budget.h"
#include "actors/job/internal.h"

/* On a server the agent's limit is the operator's, and a user cannot raise it. A subagent has a
 * share of its parent's limit in place of the default. */
static double usd_limit(const struct job *job)
{
    const struct agent_limits *limits = &job->agent.limits;
    const struct job_spec *spec = &job->state.spec;
    if (job->request->handoff)
        return limits->usd;
    if (!spec->usd)
        return limits->sets_usd ? limits->usd : DEFAULT_USD_LIMIT;
    return spec->owner ? MIN(spec->usd, limits->usd) : spec->usd;
}

/* Returns what a subagent has left of the money that its parent gave it. */
static double share_left(const struct job *job)
{
    const struct subagent_handoff *handoff = job->request->handoff;
    return handoff ? handoff->usd - usage_counted_usd(&job->state.usage_since_handed) : INFINITY;
}

double spending_usd_left(const struct job *job)
{
    return MIN(usd_limit(job) - usage_counted_usd(&job->state.usage), share_left(job));
}

void spending_describe_limit(const struct job *job, struct buf *reason)
{
    const struct usage *usage = &job->state.usage;
    double limit = usd_limit(job);
    if (share_left(job) <= MIN_USD) {
        buf_printf(reason, "its share of the cost limit, $%g (usd), was reached",
                   MAX(job->request->handoff->usd, 0));
        return;
    }
    if (usage->assumed_usd > 0)
        buf_printf(reason,
                   "the limit on tokens was reached: the model has no price, and at a typical one "
                   "its %lld tokens would pass the cost limit of $%g (usd)",
                   (long long)usage->input + usage->output, limit);
    else
        buf_printf(reason, "the cost limit of $%g (usd) was reached", limit);
    bool is_operators = job->state.spec.owner && limit >= job->agent.limits.usd;
    if (!is_operators && !job->request->handoff)
        buf_printf(
            reason, ". To continue, raise the job's total: reins send %s --usd %.0f \"Continue.\"",
            job_id_of(job->request->key), floor(usage_counted_usd(usage)) + DEFAULT_USD_LIMIT);
}

void spending_record_limit(struct job *job, const char *usd)
{
    cJSON *limit = cJSON_CreateObject();
    json_set_number(limit, "usd", strtod(usd, NULL));
    job_record(job, EVENT_LIMIT, limit);
}

bool spending_needs_prices(const struct job *job)
{
    const struct subagent_handoff *handoff = job->request->handoff;
    return job->agent.limits.has_usd_amount || job->request->budget ||
           (handoff && handoff->needs_prices);
}

void spending_check_prices(struct job *job)
{
    struct error err;
    if (spending_needs_prices(job) &&
        spec_check_prices(job->services->config, job->state.model, &err) < 0)
        job_end_by_error(job, &err);
}

bool spending_needs_reservation(const struct job *job)
{
    return job->request->budget && !job->spending.has_reservation;
}

void spending_reserve(struct job *job, double usd)
{
    struct budget_entry *entry = NEW(struct budget_entry);
    entry->usd = usd;
    job_await_model(job, actor_ask(&job->actor, job->request->budget, &budget_reserve, entry));
}

void spending_charge(struct job *job, const cJSON *usage, bool ends_reservation)
{
    if (!job->request->budget)
        return;
    struct budget_entry *entry = NEW(struct budget_entry);
    entry->usd = json_number(usage, "usd", 0);
    entry->releases = ends_reservation;
    if (ends_reservation)
        job->spending.has_reservation = false;
    actor_ask(&job->actor, job->request->budget, &budget_charge, entry);
}

void spending_cancel_reservation(struct job *job)
{
    if (job->spending.has_reservation)
        spending_charge(job, NULL, true);
}

/* The job awaits the reply to a reservation, but not the reply to a charge. */
void spending_on_budget_reply(void *self, struct message *reply)
{
    struct job *job = self;
    if (job_received(job, reply))
        job->spending.has_reservation = !reply->err;
    if (reply->err)
        finish_for_budget(job, reply->err->cause);
    job_advance(job);
}
