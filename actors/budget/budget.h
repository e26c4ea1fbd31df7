/* One limit in dollars that many jobs share. Before a job asks for a reply, it reserves the most
 * that the reply can cost, so together the jobs exceed the limit by at most one reply. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/batches.h"

struct budget_entry {
    double usd;
    bool releases; /* for a charge: the job's reservation ends with it */
    actor_id job;  /* 0 if the job is the sender; set when one budget passes it on to another */
};

/* A request that waits until the amount is available, and fails once the limit is spent. */
extern const struct topic budget_reserve;
/* A request, so that it is never dropped. One that does not release fails once the limit is spent,
 * which tells a job to stop retrying at a cost. */
extern const struct topic budget_charge;

struct budget_terms {
    double limit, spent;
    double period;  /* when it began, or 0 for a batch. Within a period, `spent` never falls. */
    actor_id outer; /* a budget that must also grant each reservation and hear each charge, or 0 */
};

/* A note with a struct budget_terms. */
extern const struct topic budget_amend;
/* A note with no body: the budget stops, once it has dealt with the messages before this one. */
extern const struct topic budget_close;

actor_id budget_spawn(struct actor *parent, struct budget_terms terms);
/* For a stored batch with a limit. Other processes can run its jobs too, so this budget reads the
 * batch's limit and spending before it grants a reservation. */
actor_id budget_spawn_for_batch(struct actor *parent, struct store *store,
                                const struct batch_record *batch);
