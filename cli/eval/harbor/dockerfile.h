/* Looks at a task's Dockerfile. The engine reads it for the build; this only finds what reins must
 * know or refuse beforehand. */
#pragma once
#include "cli/eval/harbor/task_file.h"

#define DOCKERFILE "environment/Dockerfile"

/* Sets *workdir to the last stage's WORKDIR, or to NULL if the file does not tell. */
int dockerfile_read(const struct harbor_task *task, char **workdir, struct error *err);
/* Fails unless it names an image in a registry. Podman also has names for files of the host. */
int dockerfile_check_image(const char *image, struct error *err);
