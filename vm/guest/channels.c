#include "vm/guest/channels.h"

#include "vm/channel.h"
#include "vm/guest/cache.h"
#include "vm/guest/guest.h"
#include "vm/guest/terminal.h"

static struct channel *channels;
static size_t count;

void channels_open(struct frame *frame)
{
    cache_close();
    int fd = frame_number(frame) == CHANNEL_TERMINAL ? terminal_start() : -1;
    if (fd < 0)
        guest_send(FRAME_CLOSE, frame->stream, NULL);
    else
        *PUSH(channels, count) = channel_make(frame->stream, fd);
}

void channels_frame(struct frame *frame)
{
    for (size_t i = 0; i < count; i++)
        if (channels[i].id == frame->stream && channels[i].fd >= 0)
            channel_frame(&channels[i], frame, &guest.out, guest.epoch);
}

void channels_close_all(void)
{
    while (count)
        channel_release(&channels[--count]);
}

size_t channels_watch_count(void)
{
    for (size_t i = count; i--;)
        if (channels[i].fd < 0)
            channels[i] = channels[--count];
    return count;
}

void channels_watch(struct pollfd *watch)
{
    for (size_t i = 0; i < count; i++) {
        short events = channel_events(&channels[i]);
        watch[i] = (struct pollfd){events ? channels[i].fd : -1, events, 0};
    }
}

void channels_serve(const struct pollfd *watch)
{
    for (size_t i = 0; i < count; i++)
        if (watch[i].revents)
            channel_serve(&channels[i], &guest.out, guest.epoch);
}
