/* Containers for tasks that bring their own image; see vm/task_layout.h. */
#pragma once
#include "vm/drivers/container/engine.h"

extern const char container_build_script[];

/* Builds the VM's image from the task's files. `scratch` is a folder that only the caller uses. */
int container_task_build(const struct engine *engine, const char *image, const char *scratch,
                         struct error *err);
/* Makes the task's folders in a container that has just started. Adds "workdir", "run_as" and
 * "warnings" to the record. */
int container_task_prepare(const struct engine *engine, cJSON *record, struct error *err);
