#include "actors/runtime/loop_lag.h"

#include "actors/runtime/actor.h"
#include "base/clock.h"

#define EVERY_S 0.05

const double delay_bounds[DELAY_BOUNDS] = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1};

static void note(struct delays *delays, double seconds)
{
    for (size_t i = 0; i < DELAY_BOUNDS; i++)
        delays->within[i] += seconds <= delay_bounds[i];
    delays->count++;
    delays->sum += seconds;
}

/* Each tick that was missed during a stall counts too; otherwise a long stall would be one sample.
 */
static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct delay_meter *meter = timer->data;
    ev_now_update(loop);
    double now = clock_steady();
    for (; meter->due <= now; meter->due += EVERY_S)
        note(meter->delays, now - meter->due);
    ev_timer_set(timer, meter->due - now, 0);
    ev_timer_start(loop, timer);
}

void delay_meter_start(struct delay_meter *meter, struct delays *delays)
{
    *meter = (struct delay_meter){.due = clock_steady() + EVERY_S, .delays = delays};
    ev_timer_init(&meter->timer, on_tick, EVERY_S, 0);
    meter->timer.data = meter;
    ev_timer_start(runtime_loop(), &meter->timer);
}

void delay_meter_stop(struct delay_meter *meter)
{
    ev_timer_stop(runtime_loop(), &meter->timer);
}
