/* The calls that make a new VM ready for the job's own. */
#pragma once
#include "actors/vm/lifecycle.h"
#include "actors/vm/sync.h"
#include "actors/vm/vm.h"
#include "vm/guest_connection.h"

/* In order; a VM passes over those that it has no use for. */
enum stage {
    STAGE_SURVEY, /* read the files that its "workdir" has */
    STAGE_OFFER,  /* take what the host's cache has of the base */
    STAGE_SEED,   /* lay the base down, and make the job's own git repository over it */
    STAGE_SETUP,
    STAGE_SETUP_CHANGED, /* in a clean room: again, over the overlay and without "setup_network" */
    STAGE_SETUP_CONTROL, /* after that has failed: the same on the base, to see whose fault it is */
    STAGE_SAVE,
    STAGE_READY,
};

struct preparation {
    enum stage stage;
    struct vm_call call;
    struct tree *found; /* by the survey */
    struct buf commit, had;
    bool has_overlay;     /* setup is to see the first call's changes, as in a clean room */
    struct error failure; /* of STAGE_SETUP_CHANGED */
};

bool vm_setup_is_setup(const struct preparation *preparation);
/* Whether the stage runs over the first call's changes. */
bool vm_setup_lays_overlay(const struct preparation *preparation, const struct machine *machine);
/* Whether the stage gets "setup_network". It never does once the VM has a model's work. */
bool vm_setup_has_network(const struct preparation *preparation, const struct machine *machine);
/* For the setup that has "setup_network": takes out of `view` the job's changes that have become
 * part of its base through `send --apply`. */
void vm_setup_undo_applied(const struct preparation *p, const struct machine *machine,
                           struct view *view);

/* Sends the variables and settings that every command gets. */
void vm_setup_configure(struct guest_connection *link, const struct machine *machine);
/* Moves on to the next stage that has work to do. */
void vm_setup_skip(struct preparation *preparation, const struct machine *machine);
/* Fills in the stage's call. True if it has planned the sync's puts too. */
bool vm_setup_begin(struct preparation *preparation, const struct machine *machine,
                    struct sync *sync);
/* Ends the stage, and brings `drift` up to date. -1 if its script has failed.
 * 1 if setup cannot be repeated even on the base, and may have spoiled this VM by trying: `err`
 * then has a warning, and a new VM is to be prepared without `has_overlay`. */
int vm_setup_conclude(struct preparation *preparation, struct machine *machine,
                      const struct sync *sync, struct tree **drift, struct error *err);
void vm_setup_release(struct preparation *preparation);
