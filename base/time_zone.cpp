/* Abseil contains cctz, and unlike Debian's cctz it comes as a static library. */
#include <absl/time/time.h>

extern "C" {
#include "base/time_zone.h"
}

struct time_zone {
    absl::TimeZone rules;
};

struct time_zone *time_zone_open(const char *path)
{
    absl::TimeZone rules;
    return absl::LoadTimeZone(path, &rules) ? new time_zone{rules} : nullptr;
}

void time_zone_close(struct time_zone *zone)
{
    delete zone;
}

int time_zone_offset(const struct time_zone *zone, int64_t time)
{
    return zone ? zone->rules.At(absl::FromUnixSeconds(time)).offset : 0;
}
