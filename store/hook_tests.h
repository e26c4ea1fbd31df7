/* How `reins check` learns what a server made of a forge's test delivery. A server records that
 * only while a check waits for it. These functions block. */
#pragma once
#include "store/store.h"

/* In order of priority: an outcome never gives way to a lower one. */
enum hook_test_outcome { HOOK_TEST_WAITING, HOOK_TEST_REFUSED, HOOK_TEST_ACCEPTED };

/* Waits for a delivery from the repository, for at most `seconds`. */
int hook_test_begin(struct store *store, const char *hook, const char *repo, double seconds,
                    struct error *err);
/* Returns the outcome so far, or -1. */
int hook_test_outcome(struct store *store, const char *hook, const char *repo, struct error *err);
/* For the server. `repo` is the one that the delivery names, or NULL if that is unknown. */
int hook_test_record(struct store *store, const char *hook, const char *repo,
                     enum hook_test_outcome outcome, struct error *err);
