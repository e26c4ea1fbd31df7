/* Caches this process's secrets, and redacts them from text. Every function is thread-safe.
 *
 * A value is "known" once it has been read or remembered. It is recognised as plain text, inside
 * base64 (as in basic authentication), percent-encoded and JSON-escaped. A dummy value (see
 * dummy_secret.h) never becomes known.
 *
 * The functions that search text also look for the current job's own secrets (job_secrets.h). */
#pragma once
#include "config/config.h"

/* A shorter value cannot be told from ordinary text, so it is never known. */
#define MIN_SECRET 8

/* Returns the value of an entry of the config's "secrets". Blocks, unless the value was fetched
 * less than "ttl_s" ago. If several threads ask at once, only one fetches. `cancelled` may be
 * NULL. */
char *secrets_fetch(const cJSON *entry, const atomic_bool *cancelled, struct error *err);
/* Returns the value if it is cached and fresh, or else NULL. Does not block. */
char *secrets_cached(const cJSON *entry);
/* Calls config_secret for any other source, such as a model's key, and makes the value known. */
char *secrets_read(const cJSON *source, const atomic_bool *cancelled, struct error *err);
/* Likewise for a key in PEM format, which has several lines. */
char *secrets_read_pem(const cJSON *source, const atomic_bool *cancelled, struct error *err);
void secrets_remember(const char *value);
/* Makes known one named part of what `source` returned. Keeps a part's 16 newest values. */
void secrets_remember_part(const cJSON *source, const char *part, const char *value);
/* Reads the config's "secrets", git tokens and Apps' keys so that they are known, except those that
 * need a command. Blocks. */
void secrets_learn(const struct config *config);

/* Overwrites each known value with asterisks. Returns true if there was one. */
bool secrets_redact(char *bytes, size_t size);
bool secrets_found(const char *bytes, size_t size);
/* Leaves out the current job's own secrets, for a result that jobs share. */
bool secrets_found_configured(const char *bytes, size_t size);
/* Returns how many bytes at the end may be the start of a known value. */
size_t secrets_possible_start(const char *bytes, size_t size);
/* No text that secrets_found looks for is longer. A search in pieces must overlap by this much. */
size_t secrets_max_length(void);
/* Changes whenever the set of known values does, so that results of secrets_found_configured can be
 * cached. */
uint32_t secrets_fingerprint(void);

/* Adds the forms in which this value is recognised. */
void secrets_add_forms(struct list *forms, const char *value);
/* Adds every form of every known value. */
void secrets_list_forms(struct list *forms);
/* Adds every form of the values that this one entry has had. */
void secrets_forms_of(const cJSON *entry, struct list *forms);
/* Like secrets_redact, but only for these forms. */
bool secrets_redact_forms(const struct list *forms, char *bytes, size_t size);
