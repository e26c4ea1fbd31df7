/* The sandbox's seccomp filters, which vm/box/make_box_filter.c writes during the build. */
#pragma once
#include "base/alloc.h"

/* The thread ids of process 1's threads, which follow from the order in which it starts them. */
enum { WATCHDOG_THREAD = 2, SUPERVISOR_THREAD = 3 };

/* From linux/seccomp.h and filter.h; musl has no kernel headers. */
enum { SET_MODE_FILTER = 1, SPEC_ALLOW = 4, NEW_LISTENER = 8, WAIT_KILLABLE = 32 };
struct filter_step {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t value;
};
struct filter_program {
    unsigned short count;
    const struct filter_step *steps;
};

/* Allows the ordinary system calls and refuses all others. */
extern const struct filter_program box_filter;
/* Refuses changes to the resource limits and the scheduling of process 1. */
extern const struct filter_program watchdog_filter;
