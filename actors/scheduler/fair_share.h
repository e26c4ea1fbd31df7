/* Decides which waiting jobs get this server's free slots: always that of the user with the fewest
 * running, and among those, of the one who was served longest ago. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

struct fair_share {
    struct config_snapshot *config_snapshot;
    char *holder;
    int64_t free_slots;
    bool recovers;
    struct list spenders; /* the owners of the running jobs; those of the taken ones are added */
    /* Among several servers, what the store says that this one holds is compared with what it is
     * `running`. It `is_settled` if no job is on its way in or out. */
    bool compares, is_settled;
    struct map running;
    struct list lost; /* out: running, and no longer held */
    /* Out: {"key", "owner", "refusal"} for each job that is taken, and what each spender with a
     * budget has spent this month. The first holds also if the work fails. */
    cJSON *taken, *spent;
};

extern const struct topic fair_share_topic;
int fair_share_make(void *fair_share, const atomic_bool *cancelled, struct error *err);
