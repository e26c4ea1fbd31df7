/* Cron expressions of five fields, matched against the wall clock of a time zone. A time that
 * daylight saving skips never matches, and one that it repeats matches twice. */
#pragma once
#include "base/error.h"

/* Fills `times` with the first `count` matches that are later than `after`, in seconds since 1970.
 * `zone` is an IANA name. Fails with ERR_USAGE if the expression or the zone is wrong, or if the
 * expression never matches. The first use of a zone reads its file. */
int cron_next(const char *expression, const char *zone, double after, double *times, size_t count,
              struct error *err);
/* Fails as cron_next does. */
int cron_check(const char *expression, const char *zone, struct error *err);
