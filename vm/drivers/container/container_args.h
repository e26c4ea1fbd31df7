/* Builds the engine's arguments for starting a container, and installs the guest that it mounts. */
#pragma once
#include "base/hash.h"
#include "vm/container_layout.h"
#include "vm/drivers/container/engine.h"

/* Its value is the container's fingerprint. */
#define OPTIONS_LABEL "reins.options"

/* Installs the guest programs in ROOT/guests on the engine's machine. Returns ROOT, or NULL. */
char *container_install_guests(const struct engine *engine, const char *name, struct error *err);
/* Appends the mounts, the limits and the confinement. The record must already have its "root". */
int container_options(const struct engine *engine, const cJSON *record, struct list *options,
                      struct error *err);
/* Is the same for two VMs only if their containers are configured alike. */
struct hash_text container_fingerprint(const cJSON *settings, const struct list *options);
/* Appends the engine's arguments for running a container, up to the image. */
void container_run_args(const char *name, const struct list *options, struct list *arguments);
/* Appends the rest of them, for a VM. */
void container_vm_args(const cJSON *settings, const struct list *options, const char *image,
                       struct list *arguments);
/* Returns the limits as an argument for the guest (see box_limits_format). */
char *container_limits_format(const cJSON *settings);
void container_describe(const cJSON *settings, struct buf *out);
