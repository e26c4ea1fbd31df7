/* Times as RFC 3339 text. A time is in seconds since 1970. */
#pragma once
#include <stdbool.h>

struct timestamp {
    char text[40];
};

/* Rounds to the microsecond, so that the time is the same after formatting and parsing. */
double timestamp_round(double time);
/* In UTC, such as 2026-04-01T09:30:00.000000Z. */
struct timestamp timestamp_format(double time);
/* The text must have a time zone. */
bool timestamp_parse(const char *text, double *time);
