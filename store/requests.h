/* Recognises a client's retry of a request, so that it changes nothing twice. Each request gets an
 * id, and a retry gets that of its first attempt. Requests are kept for an hour. These functions
 * block. */
#pragma once
#include "store/store.h"

/* For a client that sends no idempotency key, but does say which attempt this is. Its first attempt
 * may never have arrived, and then an earlier request with the same content must not be mistaken
 * for it. So a request whose response was sent matches only if that was after `sent_since`. */
struct request_attempt {
    const char *fingerprint; /* a hash of the caller and all that they sent */
    int64_t number;          /* 0 for the first */
    double sent_since;
};

/* Returns the request's id, or NULL. Sets *is_retry if an earlier attempt has arrived. */
char *requests_begin(struct store *store, const struct request_attempt *attempt, bool *is_retry,
                     struct error *err);
/* Call this in the transaction that makes the change. Returns false if another attempt has made it.
 * With a NULL id it returns true. */
bool requests_mark_done(struct connection *writing, const char *id);
/* Returns 1 if requests_mark_done was committed for this id, 0 if not, or -1. */
int requests_is_done(struct store *store, const char *id, struct error *err);
int requests_mark_sent(struct store *store, const char *id, struct error *err);
