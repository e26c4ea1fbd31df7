/* One limit in dollars that many jobs share. Before a job asks for a reply, it reserves the most
 * that the reply can cost, so together the jobs exceed the limit by at most one reply.
 *
 * A job can spend from several budgets. It asks the first, and each passes the request on to the
 * next once it has granted it. All jobs must list the budgets that they share in the same order, or
 * they could wait for each other forever. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/batches.h"

/* The budgets that a job spends from. A zeroed struct has none. */
struct budget_chain {
    actor_id *ids;
    size_t count;
};

/* Adds nothing for the id 0. */
void budget_chain_add(struct budget_chain *chain, actor_id budget);
struct budget_chain budget_chain_copy(const struct budget_chain *chain);

struct budget_entry {
    double usd;
    bool releases; /* for a charge: the job's reservation ends with it */
    actor_id job;  /* 0 if the job is the sender; set when one budget passes it on to another */
    struct budget_chain rest; /* the budgets after the one that gets this entry */
};

/* Sends a copy of `entry` to the first budget of a chain that is not empty. Returns the request's
 * id. */
uint64_t budget_ask(struct actor *from, const struct budget_chain *chain, const struct topic *topic,
                    const struct budget_entry *entry);

/* A request that waits until the amount is available, and fails once the limit is spent. */
extern const struct topic budget_reserve;
/* A request, so that it is never dropped. One that does not release fails once the limit is spent,
 * which tells a job to stop retrying at a cost. */
extern const struct topic budget_charge;

#define BATCH_BUDGET_TITLE "batch's cost limit"

struct budget_terms {
    double limit, spent;
    double period; /* when it began, or 0 for a batch. Within a period, `spent` never falls. */
};

/* A note with a struct budget_terms. */
extern const struct topic budget_amend;
/* A note with no body: the budget stops, once it has dealt with the messages before this one. */
extern const struct topic budget_close;

/* `title` says in an error which budget is spent, as "owner's monthly budget". */
actor_id budget_spawn(struct actor *parent, const char *title, struct budget_terms terms);
/* For a stored batch with a limit. Other processes can run its jobs too, so this budget reads the
 * batch's limit and spending before it grants a reservation. */
actor_id budget_spawn_for_batch(struct actor *parent, struct store *store,
                                const struct batch_record *batch);
