/* Reading the system's clocks. */
#pragma once
#include <stdint.h>
#include <time.h>

static inline int64_t nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int64_t clock_nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds(now);
}

/* Seconds on the monotonic clock, for measuring intervals. */
static inline double clock_steady(void)
{
    return (double)clock_nanoseconds(CLOCK_MONOTONIC) / 1e9;
}

/* Seconds since 1970. */
static inline double clock_wall(void)
{
    return (double)clock_nanoseconds(CLOCK_REALTIME) / 1e9;
}

/* Whether a file with the modification time `stamp` could be written again after `now` and keep
 * that time. File systems round times to the kernel's tick, and some to whole seconds. Both
 * arguments are in nanoseconds. */
static inline int stamp_is_recent(int64_t stamp, int64_t now)
{
    return now - stamp < (stamp % 1000000000 ? 20000000 : 2000000000);
}
