/* Helpers for the programs that a driver runs outside the VM, such as the operator's scripts and
 * container engines. */
#pragma once
#include "vm/driver.h"

/* Appends the environment variables that such programs commonly need, and those named in
 * "pass_env". This is an allowlist, because any other variable could hold a model's API key. */
void host_program_env(const struct vm_spec *spec, struct list *env);
/* Appends the end of a program's stderr, if there is any, to the error's cause. */
void host_program_quote(struct error *err, const struct buf *errors);
/* Returns true if `name` is the path of an executable, or the name of one on PATH. */
bool host_program_exists(const char *name);
/* Appends a record for each line of `listing` that names a reins VM. A line that is not a single
 * word is an error, because a VM that is missing from the list is considered gone. */
int host_program_read_names(const struct buf *listing, const char *host, cJSON *records,
                            struct error *err);
/* Sleeps between two attempts. Once the timeout has expired it fails with ERR_UNAVAILABLE, and
 * leaves the last attempt's cause in `err`. */
int host_program_retry_wait(const struct timeout *timeout, double seconds, struct error *err);
