#include "vm/forward.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

struct channel *forward_set_add(struct forward_set *set, uint32_t id, int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    set->channels[set->count] = channel_make(id, fd);
    return &set->channels[set->count++];
}

struct channel *forward_set_find(struct forward_set *set, uint32_t id)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->channels[i].id == id && set->channels[i].fd >= 0)
            return &set->channels[i];
    return NULL;
}

void forward_set_frame(struct forward_set *set, struct frame *frame, struct buf *out)
{
    struct channel *channel = forward_set_find(set, frame->stream);
    if (channel && frame->type >= FRAME_DATA && frame->type <= FRAME_CLOSE)
        channel_frame(channel, frame, out, 0);
}

size_t forward_set_watch(struct forward_set *set, struct pollfd *watch)
{
    for (size_t i = set->count; i--;)
        if (set->channels[i].fd < 0)
            set->channels[i] = set->channels[--set->count];
    for (size_t i = 0; i < set->count; i++) {
        short events = channel_events(&set->channels[i]);
        watch[i] = (struct pollfd){events ? set->channels[i].fd : -1, events, 0};
    }
    return set->count;
}

void forward_set_serve(struct forward_set *set, const struct pollfd *watch, struct buf *out)
{
    for (size_t i = 0; i < set->count; i++)
        if (watch[i].revents && set->channels[i].fd >= 0)
            channel_serve(&set->channels[i], out, 0);
}

void forward_set_release(struct forward_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->channels[i].fd >= 0)
            channel_release(&set->channels[i]);
    set->count = 0;
}
