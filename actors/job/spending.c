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
    return job->agent.limits.has_usd_amount || job->request->budgets.count ||
           (handoff && handoff->needs_prices);
}

void spending_check_prices(struct job *job)
{
    struct error err;
    if (spending_needs_prices(job) &&
        spec_check_prices(job->services->config, job->state.model, &err) < 0)
        job_end_by_error(job, &err);
}

/* A user chooses the name of an upload or of an agent of the Managed Agents API. The suffixes keep
 * them from being taken for entries of the config. */
static char *project_name(const struct job_spec *spec)
{
    if (job_spec_project_entry(spec))
        return xstrdup(job_spec_project_entry(spec));
    if (spec->tree)
        return xformat("%.900s (upload)", or_empty(spec->project_name));
    return xstrdup(job_spec_project_label(spec));
}

static char *agent_name(const struct job_spec *spec)
{
    const char *defined = json_string(spec->definition, "name", NULL);
    return defined ? xformat("%.900s (managed)", defined) : xstrdup(job_spec_agent(spec));
}

struct charge *spending_make_charge(struct job *job, const cJSON *event, double time)
{
    struct usage usage = usage_from_json(json_get(event, "usage"));
    /* A subagent's own log has charged the owner for its usage. */
    if (!(usage.input || usage.output) || json_get(event, "of_subagents"))
        return NULL;
    char *project = project_name(&job->state.spec), *agent = agent_name(&job->state.spec);
    const char *model = or_default(job->spending.asked_model, job->state.model);
    struct charge_names names = {&job->owner_groups, project, model, agent};
    struct charge *charge = charge_new(&usage, time, &names);
    charge->is_repeat = streq(charge->id.text, job->spending.last_charge.text);
    job->spending.last_charge = charge->id;
    free(project);
    free(agent);
    return charge;
}

bool spending_needs_reservation(const struct job *job)
{
    return job->request->budgets.count && !job->spending.has_reservation;
}

void spending_reserve(struct job *job, double usd)
{
    job_await_model(job, budget_ask(&job->actor, &job->request->budgets, &budget_reserve,
                                    &(struct budget_entry){.usd = usd}));
}

void spending_charge(struct job *job, const cJSON *usage, bool ends_reservation)
{
    if (!job->request->budgets.count)
        return;
    struct budget_entry entry = {.usd = json_number(usage, "usd", 0), .releases = ends_reservation};
    if (ends_reservation)
        job->spending.has_reservation = false;
    budget_ask(&job->actor, &job->request->budgets, &budget_charge, &entry);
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
