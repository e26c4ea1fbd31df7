#pragma once
#include "actors/store/store.h"

/* Ends a job as failed without reading its log, and drops its mail. ERR_BUSY while it runs. It
 * blocks. */
int write_off(struct store *store, const char *key, const char *reason, struct error *err);
