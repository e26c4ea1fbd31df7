/* Measures event loop lag, as how late a periodic timer fires. /metrics shows the histogram. */
#pragma once
#include <ev.h>
#include <stdint.h>

#define DELAY_BOUNDS 9
extern const double delay_bounds[DELAY_BOUNDS]; /* in seconds, ascending */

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
