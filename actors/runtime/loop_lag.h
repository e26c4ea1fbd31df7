/* How long the loop keeps what is ready waiting: by how much a regular timer is late. */
#pragma once
#include <ev.h>
#include <stdint.h>

#define DELAY_BOUNDS 9
extern const double delay_bounds[DELAY_BOUNDS]; /* in seconds, rising */

struct delays {
    uint64_t within[DELAY_BOUNDS], count;
    double sum;
};

struct delay_meter {
    ev_timer timer;
    double due;
    struct delays *delays;
};

void delay_meter_start(struct delay_meter *meter, struct delays *delays);
void delay_meter_stop(struct delay_meter *meter);
