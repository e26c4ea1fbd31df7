/* Reads several zips, and makes all their paths relative to one folder. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"

struct overlay_set {
    struct overlay *overlays;
    size_t count;
    char *prefix; /* their deepest common folder; NULL if no zip has a prefix */
    struct memory_blobs pool;
};

/* A zip that has no prefix is assumed to be relative to the common folder. */
int overlay_set_read(struct overlay_set *set, char *const *zips, size_t count, struct error *err);
void overlay_set_release(struct overlay_set *set);
