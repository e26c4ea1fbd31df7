/* Decides which files in the mounted host folders are withheld from a local sandbox, and how each
 * one is hidden. */
#pragma once
#include "vm/drivers/local/toolchains.h"

struct withheld {
    struct buf covers;   /* BOX_WITHHOLD entries for paths in read-only mounts */
    struct buf removals; /* BOX_WITHHOLD entries for paths in layers */
    struct list layers;  /* the targets of layers that are not mounted at all */
    struct list warnings;
};

/* Runs the scan, which blocks. Release `withheld` even after a failure. */
int withheld_find(const struct vm_spec *spec, const struct toolchains *tools,
                  struct withheld *withheld, struct error *err);
void withheld_release(struct withheld *withheld);
