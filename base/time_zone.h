/* Zones of the system's time zone database, without the process-wide TZ. Any thread may use them.
 * A zone's file is read once, so a newer database takes effect when the process restarts. */
#pragma once
#include <stdint.h>

struct time_zone;

/* `path` is a zone's file. Returns NULL if it cannot be read. Every path that is tried stays in
 * memory, so the caller must check that the file exists. */
struct time_zone *time_zone_open(const char *path);
/* Accepts NULL. */
void time_zone_close(struct time_zone *zone);
/* Returns how many seconds the zone's clocks are ahead of UTC at a time. NULL stands for UTC. */
int time_zone_offset(const struct time_zone *zone, int64_t time);
