#include "vm/guest/channels.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "vm/channel.h"
#include "vm/guest/guest.h"
#include "vm/guest/proxy.h"
#include "vm/guest/sync/cache.h"
#include "vm/guest/terminal.h"

static struct channel *channels;
static size_t count;
static uint32_t opened;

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
    proxy_detach();
    while (count)
        channel_release(&channels[--count]);
}

static size_t count_open(bool of_proxy)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += channels[i].fd >= 0 && (channels[i].id >= CHANNEL_ID_GUEST) == of_proxy;
    return found;
}

bool channels_have_terminal(void)
{
    return count_open(false);
}

/* Returns a proxy channel that the server has finished with but its client has not closed, or
 * NULL. */
static struct channel *find_finished(void)
{
    for (size_t i = 0; i < count; i++)
        if (channels[i].fd >= 0 && channels[i].id >= CHANNEL_ID_GUEST && channels[i].wrote_eof)
            return &channels[i];
    return NULL;
}

static bool is_full(void)
{
    return count_open(true) >= MAX_PROXY_CHANNELS;
}

static void accept_for_proxy(void)
{
    struct channel *finished = is_full() ? find_finished() : NULL;
    if (finished) {
        guest_send(FRAME_CLOSE, finished->id, NULL);
        channel_release(finished);
    }
    int fd = accept4(proxy_listener(), NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    uint32_t id = CHANNEL_ID_GUEST + opened++ % CHANNEL_ID_GUEST;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    size_t mark = frame_begin(&guest.out, FRAME_OPEN, id, guest.epoch);
    frame_put_number(&guest.out, CHANNEL_PROXY);
    frame_end(&guest.out, mark);
    *PUSH(channels, count) = channel_make(id, fd);
}

size_t channels_watch_count(void)
{
    for (size_t i = count; i--;)
        if (channels[i].fd < 0)
            channels[i] = channels[--count];
    return count + 1;
}

void channels_watch(struct pollfd *watch)
{
    /* At the channel limit, new connections wait in the listen queue. */
    int listener = !is_full() || find_finished() ? proxy_listener() : -1;
    watch[count] = (struct pollfd){listener, POLLIN, 0};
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
    if (watch[count].revents)
        accept_for_proxy();
}
