/* Which of a person's own tools a local box shows, so that their first job can run their tests. */
#pragma once
#include "vm/drivers/local/box_layers.h"

struct toolchains {
    struct layers layers;
    struct list mounts; /* read-only, each at its own path */
    struct list shown;  /* for the person: one name per toolchain or cache */
    struct list path, variables;
};

/* Without `personal`, only the system's own folders are on the path. */
void toolchains_find(const struct vm_spec *spec, struct toolchains *found);
/* Whether the box's system folders hold this path. */
bool toolchains_in_system(const char *path);
/* Whether the box has this program on its PATH, as far as can be told from outside. */
bool toolchains_have_program(const struct toolchains *found, const char *name);
void toolchains_release(struct toolchains *found);
