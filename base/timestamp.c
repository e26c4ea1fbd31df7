#include "base/timestamp.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MICROSECONDS 1000000

double timestamp_round(double time)
{
    return round(time * MICROSECONDS) / MICROSECONDS;
}

struct timestamp timestamp_format(double time)
{
    struct timestamp out = {0};
    struct tm parts;
    long long microseconds = llround(time * MICROSECONDS);
    time_t seconds = (time_t)(microseconds / MICROSECONDS);
    size_t size = strftime(out.text, sizeof out.text, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(out.text + size, sizeof out.text - size, ".%06lldZ", microseconds % MICROSECONDS);
    return out;
}

bool timestamp_parse(const char *text, double *time)
{
    struct tm parts = {0}, zone = {0};
    char *rest = strptime(text, "%FT%T", &parts);
    double fraction = rest && *rest == '.' ? strtod(rest, &rest) : 0;
    rest = rest ? strptime(rest, "%z", &zone) : NULL;
    if (!rest || *rest || fraction >= 1)
        return false;
    *time = timestamp_round((double)(timegm(&parts) - zone.tm_gmtoff) + fraction);
    return true;
}
