#include "actors/runtime/loop_lag.h"

#include "actors/runtime/actor.h"
#include "base/clock.h"
#include "base/metrics.h"

#define EVERY_S 0.05

METRIC(loop_delay, .name = "reins_loop_delay_seconds", .type = METRIC_HISTOGRAM,
       .help = "How late the event loop runs a timer.",
       .bounds = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1});

/* Each tick that was missed during a stall counts too; otherwise a long stall would be one sample.
 */
static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct delay_meter *meter = timer->data;
    ev_now_update(loop);
    double now = clock_steady();
    for (; meter->due <= now; meter->due += EVERY_S)
        metric_observe(&loop_delay, now - meter->due);
    ev_timer_set(timer, meter->due - now, 0);
    ev_timer_start(loop, timer);
}

void delay_meter_start(struct delay_meter *meter)
{
    *meter = (struct delay_meter){.due = clock_steady() + EVERY_S};
    ev_timer_init(&meter->timer, on_tick, EVERY_S, 0);
    meter->timer.data = meter;
    ev_timer_start(runtime_loop(), &meter->timer);
}

void delay_meter_stop(struct delay_meter *meter)
{
    ev_timer_stop(runtime_loop(), &meter->timer);
}
