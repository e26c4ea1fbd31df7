/* Asks the provider again about each person who has signed in, with their refresh token.
 *
 * If it confirms them, their groups are updated. If it refuses, their access is suspended at once.
 * If it gives no answer, or there is no refresh token, that happens only "grace_s" after its last
 * confirmation. A later confirmation or sign-in ends a suspension. */
#pragma once
#include <stdatomic.h>

#include "config/config.h"
#include "store/store.h"

/* Checks one person who is due. Returns 1, or 0 if nobody is. Blocks. Several threads and servers
 * may call it at once. */
int recheck_next(struct store *store, const struct config *config, const atomic_bool *cancelled,
                 struct error *err);
