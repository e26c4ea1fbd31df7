/* One limit on dollars for many jobs. A job reserves the most that a reply can cost before it asks
 * for one, so together they pass the limit by at most one reply. */
#pragma once
#include "actors/runtime/actor.h"

struct budget_entry {
    double usd;
    bool releases; /* of a charge: the asker's reservation ends with it */
};

/* A request that waits until there is room, and fails once the limit is spent. */
extern const struct topic budget_reserve;
/* A request, so that it is never dropped. */
extern const struct topic budget_charge;

struct budget_terms {
    double limit, spent;
    double period; /* when it began; 0 for a batch's. Within one, `spent` never falls. */
};

/* A note with new terms. */
extern const struct topic budget_amend;

actor_id budget_spawn(struct actor *parent, struct budget_terms terms);
