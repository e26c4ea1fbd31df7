/* What a local box must not read of the folders that it shows, and how that is kept from it. */
#pragma once
#include "vm/drivers/local/toolchains.h"

struct withheld {
    struct buf covers;   /* for BOX_WITHHOLD, in the read-only mounts */
    struct buf removals; /* the same, in the layers */
    struct list layers;  /* the targets of layers that are left out whole */
    struct list warnings;
};

/* It blocks. The caller releases `withheld` in any case. */
int withheld_find(const struct vm_spec *spec, const struct toolchains *tools,
                  struct withheld *withheld, struct error *err);
void withheld_release(struct withheld *withheld);
