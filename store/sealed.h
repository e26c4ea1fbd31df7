/* Encrypts the secrets that callers give to the store, with AES-256-GCM.
 *
 * The key is never in the database. It comes from the config's "encryption_key", or else from a
 * private file in the state folder, which is made when the first secret is sealed.
 *
 * The functions block and are thread-safe. Call them outside a transaction. The caller frees what
 * they return. */
#pragma once
#include "store/store.h"

#define SEALED_KEY_FILE "encryption.key"

/* Returns ASCII text that opens only with the same `context`. Make that name the owner and the
 * object, so that the text is of no use in any other row. */
char *sealed_make(struct store *store, const char *context, const char *secret, struct error *err);
/* Fails with ERR_UNAVAILABLE if this process lacks the key that sealed the text, and with
 * ERR_FAILED if the text or the context has changed. */
char *sealed_open(struct store *store, const char *context, const char *sealed, struct error *err);
/* Returns 1 if this process has the key that the store has used, or 0 if the store has used none.
 * Fails if the key is another, or if the config's cannot be read. It makes no key. */
int sealed_check_key(struct store *store, struct error *err);
/* The store remembers which key it has used, and refuses to seal with another. After this it takes
 * the next one that it is offered. */
int sealed_forget_key(struct store *store, struct error *err);
