/* Runs the scripts of the `command` driver. Each is named by its key in the VM's entry. */
#pragma once
#include "base/spawner.h"
#include "vm/driver.h"

/* Runs one to its end. The record is NULL for "list". Whatever happens, release `io`. */
int command_script_run(const struct vm_spec *spec, const char *key, const cJSON *record,
                       struct spawn_io *io, struct error *err);
/* The same for "create", in a way that lets command_script_destroy see whether it still runs. */
int command_script_create(const struct vm_spec *spec, const cJSON *record, struct spawn_io *io,
                          struct error *err);
/* Succeeds only if "destroy" has run after the last process of "create" has ended. */
int command_script_destroy(const struct vm_spec *spec, const cJSON *record, struct error *err);
void command_script_env(const struct vm_spec *spec, const cJSON *record, struct list *env);
