/* Measures event loop lag, as how late a periodic timer fires. /metrics shows the histogram. */
#pragma once
#include <ev.h>

struct delay_meter {
    ev_timer timer;
    double due;
};

void delay_meter_start(struct delay_meter *meter);
void delay_meter_stop(struct delay_meter *meter);
