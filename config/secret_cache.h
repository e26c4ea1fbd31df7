/* The one keeper of this process's secrets. Any thread may call any of this.
 *
 * A value is known from when it was read or remembered. It is recognised as it is, inside base64
 * (as in basic authentication), percent-encoded and as JSON quotes it. A dummy is never known. */
#pragma once
#include "config/config.h"

/* A shorter value cannot be told from ordinary text, so it is never known. */
#define MIN_SECRET 8

/* The value of an entry of the config's "secrets". It blocks, unless the value was fetched less
 * than "ttl_s" ago. Of several threads, one fetches. `cancelled` may be NULL. */
char *secrets_fetch(const cJSON *entry, const atomic_bool *cancelled, struct error *err);
/* The same if that would not block, and otherwise NULL. */
char *secrets_cached(const cJSON *entry);
/* config_secret, for any other source such as a model's key; the value becomes known. */
char *secrets_read(const cJSON *source, const atomic_bool *cancelled, struct error *err);
void secrets_remember(const char *value);
/* For a value that is one named part of what `source` gave. Only a part's newest 16 are kept. */
void secrets_remember_part(const cJSON *source, const char *part, const char *value);
/* Comes to know the config's "secrets" and git tokens, as far as that runs no command. Blocks. */
void secrets_learn(const struct config *config);

/* Overwrites each known value with as many stars. True if there was one. */
bool secrets_redact(char *bytes, size_t size);
bool secrets_found(const char *bytes, size_t size);
/* Changes with the set of known values, for caches of what secrets_found said. */
uint32_t secrets_fingerprint(void);

/* Adds every form of every known value. */
void secrets_list_forms(struct list *forms);
/* Adds every form of the values that this one entry has had. */
void secrets_forms_of(const cJSON *entry, struct list *forms);
/* secrets_redact, for these forms alone. */
bool secrets_redact_forms(const struct list *forms, char *bytes, size_t size);
