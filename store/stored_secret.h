/* The secrets inside an object (objects.h), such as a vault's credential or a repository's token.
 * They are in the SEALED_MEMBER of its data, by name, and are bound to its owner and id. These
 * functions block, and must be called outside a transaction. */
#pragma once
#include "store/objects.h"

#define SEALED_MEMBER "_sealed"

/* Changes only the struct, which must have its owner and id. */
int stored_secret_set(struct store *store, struct object *object, const char *name,
                      const char *value, struct error *err);
bool stored_secret_exists(const struct object *object, const char *name);
/* Removes them all from the struct. */
void stored_secret_purge(struct object *object);
/* Returns the value, and has it redacted from `job`, which may be NULL (config/job_secrets.h).
 * Fails with ERR_NOT_FOUND if the object has no such secret. */
char *stored_secret_get(struct store *store, const struct object *object, const char *name,
                        const char *job, struct error *err);

/* Returns a reference to a secret: {"account", "type", "id", "secret"}. It holds no secret. */
cJSON *stored_secret_reference(const struct object *object, const char *name);
/* Reads the object that a reference names. */
int stored_secret_find(struct store *store, const cJSON *reference, struct object *object,
                       struct error *err);
