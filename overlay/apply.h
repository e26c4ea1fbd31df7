/* Writes an overlay into a folder, all or nothing. */
#pragma once
#include "overlay/overlay.h"
#include "overlay/pool.h"

struct apply_report {
    size_t changed, merged, already;
    bool recovered;        /* an earlier apply that was cut off has been undone */
    struct list conflicts; /* the caller releases it */
};

/* With `check`, only finds out whether it would apply. */
int apply_overlay(const char *folder, const struct overlay *overlay, struct pool *pool, bool check,
                  struct apply_report *report, struct error *err);
