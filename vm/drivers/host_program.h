/* For the programs that a driver runs outside the VM: the operator's scripts, container engines. */
#pragma once
#include "vm/driver.h"

/* Adds the variables that such programs commonly need, and those that "pass_env" names. It is a
 * list of what may pass, since any other variable could be a model's key. */
void host_program_env(const struct vm_spec *spec, struct list *env);
/* Adds the end of a program's stderr, if it wrote any, to the cause. */
void host_program_quote(struct error *err, const struct buf *errors);
/* Whether `name` is a program: a path, or a name on PATH. */
bool host_program_exists(const char *name);
/* Adds a record for each line of a listing that is the name of a VM. A line that is not one word is
 * an error, since a VM that is not listed counts as gone. */
int host_program_read_names(const struct buf *listing, const char *host, cJSON *records,
                            struct error *err);
/* Waits a moment between two tries. ERR_UNAVAILABLE once patience has run out; `err` then keeps
 * the cause of the last try. */
int host_program_pause(const struct timeout *timeout, double seconds, struct error *err);
