/* Secrets that a job's owner has supplied, such as a vault's credentials. They are redacted only
 * from that job's text. If they were known to the whole process, a user could choose values that
 * censor other users' jobs, or that test guesses at what those contain.
 *
 * secret_cache.h applies them to a thread's current job (see log_set_job). Every function is
 * thread-safe and does not block. `job` is a key, or NULL for no job. */
#pragma once
#include "base/strlist.h"

/* A job's secrets are kept from its first open to the matching close. */
void job_secrets_open(const char *job);
void job_secrets_close(const char *job);
/* Adds a value of the secret `id`, whose earlier values stay known. The job must be open. */
void job_secrets_remember(const char *job, const char *id, const char *value);
/* Adds every form of the values that the secret `id` has had; with NULL, of all the job's. */
void job_secrets_list_forms(const char *job, const char *id, struct list *forms);
