/* Gives `reins check` a store without creating or migrating the real one. Trying a VM needs a
 * store, so a temporary one stands in if the real one is missing, older or broken. */
#pragma once
#include "cli/commands/check/checker.h"
#include "cli/context.h"

struct checked_store {
    char *folder;    /* the real state folder */
    char *temporary; /* the folder of the store that stands in, or NULL */
};

/* Reports on the real store, and gives a store to the context and the checker. Call it before the
 * process is confined. */
int check_store_open(struct checked_store *store, struct context *context, struct checker *checker,
                     struct error *err);
/* Call it after context_close. */
void check_store_release(struct checked_store *store);
