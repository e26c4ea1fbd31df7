/* Runs the scripts of the command driver. A script is identified by its key in the VM's config
 * entry. */
#pragma once
#include "base/spawner.h"
#include "vm/driver.h"

/* Runs a script and waits for it. `record` is NULL for "list". Release `io` even after a
 * failure. */
int command_script_run(const struct vm_spec *spec, const char *key, const cJSON *record,
                       struct spawn_io *io, struct error *err);
/* Runs the create script in a way that lets command_script_destroy see whether it is still
 * running. */
int command_script_create(const struct vm_spec *spec, const cJSON *record, struct spawn_io *io,
                          struct error *err);
/* Succeeds only if the destroy script has run after the last process of the create script
 * exited. */
int command_script_destroy(const struct vm_spec *spec, const cJSON *record, struct error *err);
/* Appends the environment for a script or a transport command. */
void command_script_env(const struct vm_spec *spec, const cJSON *record, struct list *env);
