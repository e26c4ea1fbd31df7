/* A job's limit in dollars, and its share of a budget that several jobs have in common. A model
 * with no price counts at an assumed one. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/spending.h"

struct job;

struct job_spending {
    bool has_reservation; /* the shared budget has set money aside for the next request */
    char *asked_model;    /* of the last request; the job can switch to another before the reply */
    struct hash_text last_charge; /* the id of the last one that this actor has logged */
};

/* Returns INFINITY if there is no limit. */
double spending_usd_left(const struct job *job);
/* Says which limit in dollars the job has reached, and how to raise it. */
void spending_describe_limit(const struct job *job, struct buf *reason);
/* Records the new limit of an INBOX_USD message. */
void spending_record_limit(struct job *job, const char *usd);
/* Whether somebody has set a limit in real dollars, for which an assumed price is not enough. */
bool spending_needs_prices(const struct job *job);
/* Fails the job if it needs a price that its model lacks. */
void spending_check_prices(struct job *job);

/* Returns what the owner pays for an event that is about to be logged, or NULL. */
struct charge *spending_make_charge(struct job *job, const cJSON *event, double time);

/* Whether the job must call spending_reserve before it asks the model. */
bool spending_needs_reservation(const struct job *job);
void spending_reserve(struct job *job, double usd);
/* Charges the shared budget, if there is one. `usage` may be NULL. */
void spending_charge(struct job *job, const cJSON *usage, bool ends_reservation);
/* Returns an unused reservation to the shared budget. */
void spending_cancel_reservation(struct job *job);
void spending_on_budget_reply(void *self, struct message *reply);
