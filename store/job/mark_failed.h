#pragma once
#include "store/store.h"

/* Ends a job as failed without reading its log, and drops its mail. ERR_BUSY while it runs. It
 * blocks. */
int job_mark_failed(struct store *store, const char *key, const char *reason, struct error *err);
