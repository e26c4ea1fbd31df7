#include "vm/guest/live_output.h"

#include <math.h>

#include "base/clock.h"
#include "vm/guest/guest.h"

/* Output is collected for this long, so a quick command's goes out together with its answer. */
#define INTERVAL_S 0.01
/* In a flood, a frame waits until it may have this many bytes, so that it has whole lines. */
#define MIN_FLOOD_BYTES (4 * KIB)

void live_output_start(struct live_output *live, uint64_t offset)
{
    *live = (struct live_output){
        .is_wanted = true, .sent = offset, .allowance = LIVE_BURST, .last_at = clock_steady()};
}

static uint64_t count_unsent(const struct live_output *live, const struct capture *capture)
{
    uint64_t total = capture_size(capture);
    return live->is_wanted && total > live->sent ? total - live->sent : 0;
}

double live_output_deadline(const struct live_output *live, const struct capture *capture)
{
    double wanted = (double)MIN(count_unsent(live, capture), MIN_FLOOD_BYTES);
    if (!wanted || guest.out.size > FRAME_CHUNK)
        return INFINITY;
    return live->last_at + MAX(INTERVAL_S, (wanted - live->allowance) / LIVE_BYTES_PER_S);
}

void live_output_send(struct live_output *live, const struct capture *capture, uint32_t call)
{
    uint64_t unsent = count_unsent(live, capture);
    if (!unsent)
        return;
    double now = clock_steady();
    double allowance = MIN(live->allowance + (now - live->last_at) * LIVE_BYTES_PER_S, LIVE_BURST);
    size_t size = MIN(unsent, (size_t)MAX(allowance, MIN_FLOOD_BYTES));
    struct buf bytes = {0};
    capture_copy_end(capture, size, &bytes);
    live->sent += unsent;
    live->allowance = allowance - (double)size;
    live->last_at = now;
    size_t mark = frame_begin(&guest.out, FRAME_LIVE, call, guest.epoch);
    frame_put_number(&guest.out, live->sent - size);
    frame_put_bytes(&guest.out, bytes.data, bytes.size);
    frame_end(&guest.out, mark);
    buf_release(&bytes);
}
