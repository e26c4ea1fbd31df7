/* Finds the user's own toolchains to mount in a local sandbox, so that a first job can run the
 * project's tests without any setup. */
#pragma once
#include "vm/drivers/local/layers.h"

struct toolchains {
    struct layers layers;
    struct list mounts;    /* mounted read-only, each at its path on the host */
    struct list shown;     /* one path per toolchain or cache, to show to the user */
    struct list path;      /* the entries of the sandbox's PATH */
    struct list variables; /* NAME=value */
};

/* Unless `spec->personal` is set, the PATH has only the system's folders. */
void toolchains_find(const struct vm_spec *spec, struct toolchains *found);
/* Returns true if the path is in a system folder, which every sandbox has. */
bool toolchains_in_system(const char *path);
/* Returns true if the sandbox will have this program on its PATH, as far as the host can tell. */
bool toolchains_have_program(const struct toolchains *found, const char *name);
void toolchains_release(struct toolchains *found);
