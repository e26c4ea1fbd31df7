#include "actors/budget/budget.h"

struct claim {
    actor_id job;
    double usd;
    struct message *waiting; /* NULL once it is granted */
};

struct budget {
    struct actor actor;
    double limit, spent, period;
    double dearest; /* reply so far, since a provider may count more than was estimated */
    bool has_seen_reply;
    struct claim *claims;
    size_t count;
};

const struct topic budget_reserve = {"reservation", NULL}, budget_charge = {"charge", NULL},
                   budget_amend = {"terms", NULL};

static void drop(struct budget *budget, size_t at)
{
    memmove(&budget->claims[at], &budget->claims[at + 1],
            (--budget->count - at) * sizeof(struct claim));
}

static bool is_spent(const struct budget *budget, struct error *err)
{
    error_fill(err, ERR_FAILED, NULL, "the %s of $%g (usd) was reached",
               budget->period ? "owner's monthly budget" : "batch's cost limit", budget->limit);
    return budget->spent >= budget->limit - 1e-9;
}

static void decide(struct budget *budget)
{
    double reserved = 0;
    size_t granted = 0;
    struct error spent;
    bool refuses = is_spent(budget, &spent);
    for (size_t i = 0; i < budget->count; i++) {
        struct claim *claim = &budget->claims[i];
        if (claim->waiting && refuses) {
            actor_reply(claim->waiting, &spent);
            drop(budget, i--);
            continue;
        }
        /* Until one reply's cost is known, one is asked for at a time. */
        if (claim->waiting &&
            (budget->spent + reserved >= budget->limit || (granted && !budget->has_seen_reply)))
            return;
        if (claim->waiting)
            actor_reply(claim->waiting, NULL);
        claim->waiting = NULL;
        reserved += MAX(claim->usd, budget->dearest);
        granted++;
    }
}

static void on_reserve(void *self, struct message *request)
{
    struct budget *budget = self;
    *PUSH(budget->claims, budget->count) =
        (struct claim){request->from, ((struct budget_entry *)request->body)->usd, request};
    decide(budget);
}

static void on_cancel(void *self, struct message *request)
{
    struct budget *budget = self;
    for (size_t i = 0; i < budget->count; i++)
        if (budget->claims[i].waiting == request)
            drop(budget, i);
    actor_reply(request, &(struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
    decide(budget);
}

static void on_charge(void *self, struct message *request)
{
    struct budget *budget = self;
    const struct budget_entry *entry = request->body;
    budget->spent += entry->usd;
    budget->dearest = MAX(budget->dearest, entry->usd);
    budget->has_seen_reply |= entry->releases;
    for (size_t i = 0; entry->releases && i < budget->count; i++)
        if (budget->claims[i].job == request->from && !budget->claims[i].waiting)
            drop(budget, i);
    /* Retries that cost money must not carry a job past the limit: an error tells it to stop. */
    struct error spent;
    actor_reply(request, !entry->releases && is_spent(budget, &spent) ? &spent : NULL);
    decide(budget);
}

static void on_amend(void *self, struct message *note)
{
    struct budget *budget = self;
    const struct budget_terms *terms = note->body;
    budget->spent = MAX(terms->spent, terms->period == budget->period ? budget->spent : 0);
    budget->limit = terms->limit;
    budget->period = terms->period;
    decide(budget);
}

static void release(void *self)
{
    free(((struct budget *)self)->claims);
}

actor_id budget_spawn(struct actor *parent, struct budget_terms terms)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &budget_reserve, on_reserve},
                                          {MESSAGE_CANCEL, &budget_reserve, on_cancel},
                                          {MESSAGE_REQUEST, &budget_charge, on_charge},
                                          {MESSAGE_NOTE, &budget_amend, on_amend},
                                          {0}};
    static const struct actor_kind kind = {"budget", sizeof(struct budget), routes, release};
    struct budget *budget = actor_spawn(&kind, parent);
    budget->limit = terms.limit;
    budget->spent = terms.spent;
    budget->period = terms.period;
    budget->has_seen_reply = terms.period != 0;
    return budget->actor.id;
}
