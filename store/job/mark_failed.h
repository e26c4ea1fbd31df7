/* Ending a job that cannot be opened, for instance because its log is damaged. */
#pragma once
#include "store/store.h"

/* Ends the job as failed without reading its log, and empties its inbox. Fails with ERR_BUSY if it
 * is running. Blocks. */
int job_mark_failed(struct store *store, const char *key, const char *reason, struct error *err);
