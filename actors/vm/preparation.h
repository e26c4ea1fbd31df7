/* The calls that make a new VM ready for the job's own. */
#pragma once
#include "actors/vm/machine.h"
#include "actors/vm/sync.h"
#include "actors/vm/vm.h"
#include "vm/link.h"

/* In order; a VM passes over those that it has no use for. */
enum stage {
    STAGE_SURVEY, /* read the files that its "workdir" has */
    STAGE_OFFER,  /* take what the host's cache has of the base */
    STAGE_SEED,   /* lay the base down, and make the job's own git repository over it */
    STAGE_SETUP,
    STAGE_SAVE,
    STAGE_READY,
};

struct preparation {
    enum stage stage;
    struct vm_call call;
    struct tree *found; /* by the survey */
    struct buf commit, had;
};

/* Sends the variables and settings that every command gets. */
void preparation_configure(struct link *link, const struct machine *machine);
/* Moves on to the next stage that has work to do. */
void preparation_skip(struct preparation *preparation, const struct machine *machine);
/* Fills in the stage's call. True if it has planned the sync's puts too. */
bool preparation_begin(struct preparation *preparation, const struct machine *machine,
                       struct sync *sync);
/* Ends the stage, and brings `drift` up to date. -1 if its script has failed. */
int preparation_conclude(struct preparation *preparation, struct machine *machine,
                         const struct sync *sync, struct tree **drift, struct error *err);
void preparation_release(struct preparation *preparation);
