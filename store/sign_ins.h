/* Records when tokens are used, and audits refused sign-ins. Both are noted in memory, so a request
 * never waits for a write, and the log writer stores them.
 *
 * Anybody who can reach a server can be refused by it, so refusals are counted, an hour at a time.
 * Those with the same reason, origin and user are one series. A series gets a "sign_in_refused"
 * entry at its 1st, 10th, 100th refusal and so on, and when the hour or the process ends. An
 * entry's "count" is the number of refusals since the last one. Only so many series are told apart,
 * and all further ones count as one with the reason "various". */
#pragma once
#include <netinet/in.h>

#include "store/store.h"

/* Where a request came from. */
struct origin {
    char address[INET6_ADDRSTRLEN];
    /* The last address in X-Forwarded-For, or "". It is true only if a proxy added it. */
    char forwarded_for[INET6_ADDRSTRLEN];
};

/* The first four functions do not block. */

/* `reason` is a word of ours, such as "expired_token". `user` and `token_id` may be NULL. Give a
 * user only if the request has proved that it once was theirs, since strangers must not be able to
 * crowd those series out. */
void sign_ins_note_refusal(struct store *store, const struct origin *origin, const char *reason,
                           const char *user, const char *token_id);
/* `stored_use` is the last use that the store has. A recent one is left as it is. */
void sign_ins_note_use(struct store *store, const char *token_hash, double stored_use);
/* Audits the counts of an hour that has ended by `now`, which is on the monotonic clock. */
void sign_ins_end_hour(struct store *store, double now);
bool sign_ins_has_uses(struct store *store);

int sign_ins_store_uses(struct store *store, struct error *err);
/* For store_close. */
void sign_ins_close(struct store *store);
