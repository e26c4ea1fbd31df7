/* Several zips, whose paths are made to start at one folder. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"

struct overlay_set {
    struct overlay *overlays;
    size_t count;
    char *prefix; /* the deepest folder that holds them all; NULL if no zip has a prefix */
    struct pool pool;
};

/* A zip without a prefix is taken to start at that folder. */
int overlay_set_read(struct overlay_set *set, char *const *zips, size_t count, struct error *err);
void overlay_set_release(struct overlay_set *set);
