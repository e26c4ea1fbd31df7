/* A connection tries the loopback address of IPv4 and then that of IPv6, since a server that binds
 * "localhost" may get either. Connecting does not block, because a server's backlog can be full. */
#include "vm/guest/forwards.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/file.h"

struct dial {
    uint32_t id;
    uint16_t port;
    int family, fd;
    int problem; /* errno of the IPv4 attempt, since IPv6 may just be switched off */
};

static struct forward_set connected;
static struct dial dials[MAX_FORWARDS];
static size_t dial_count;

static void send_number(struct buf *out, enum frame_type type, uint32_t id, uint64_t number)
{
    size_t mark = frame_begin(out, type, id, 0);
    frame_put_number(out, number);
    frame_end(out, mark);
}

/* Linux takes the unspecified address for the loopback address. Naming 127.0.0.1 itself would leave
 * the sandbox if its "network" allows that port of the host (see box/box_connects.c). */
static int start_connecting(struct dial *dial)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(dial->port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(dial->port)};
    dial->fd = socket(dial->family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dial->fd < 0)
        return errno;
    int result = dial->family == AF_INET ? connect(dial->fd, (struct sockaddr *)&v4, sizeof v4)
                                         : connect(dial->fd, (struct sockaddr *)&v6, sizeof v6);
    return result == 0 || errno == EINPROGRESS ? 0 : errno;
}

/* Returns false if there is no other address to try. */
static bool try_next_address(struct dial *dial, int problem, struct buf *out)
{
    close_fd(&dial->fd);
    if (dial->family == AF_INET) {
        dial->family = AF_INET6;
        dial->problem = problem;
        if (!start_connecting(dial))
            return true;
        close_fd(&dial->fd);
    }
    send_number(out, FRAME_FAULT, dial->id, (uint64_t)dial->problem);
    return false;
}

/* The client may already be replacing connections that have closed but are still listed here. */
static bool is_full(void)
{
    struct pollfd unused[MAX_FORWARDS];
    return forward_set_watch(&connected, unused) + dial_count == MAX_FORWARDS;
}

static void open_connection(struct frame *frame, struct buf *out)
{
    struct dial dial = {
        .id = frame->stream, .port = (uint16_t)frame_number(frame), .family = AF_INET};
    if (is_full()) {
        send_number(out, FRAME_FAULT, dial.id, EMFILE);
        return;
    }
    int problem = start_connecting(&dial);
    if (!problem || try_next_address(&dial, problem, out))
        dials[dial_count++] = dial;
}

void forwards_frame(struct frame *frame, struct buf *out)
{
    if (frame->type == FRAME_OPEN)
        open_connection(frame, out);
    else
        forward_set_frame(&connected, frame, out);
}

size_t forwards_watch(struct pollfd *watch)
{
    for (size_t i = 0; i < dial_count; i++)
        watch[i] = (struct pollfd){dials[i].fd, POLLOUT, 0};
    return dial_count + forward_set_watch(&connected, watch + dial_count);
}

/* Returns true if the dial continues with another address. */
static bool finish_attempt(struct dial *dial, struct buf *out)
{
    int problem = 0;
    getsockopt(dial->fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    /* The other two mean that the server accepted the connection, and has already ended it. */
    if (problem && problem != ECONNRESET && problem != EPIPE)
        return try_next_address(dial, problem, out);
    forward_set_add(&connected, dial->id, dial->fd);
    send_number(out, FRAME_WINDOW, dial->id, CHANNEL_WINDOW);
    return false;
}

void forwards_serve(const struct pollfd *watch, struct buf *out)
{
    forward_set_serve(&connected, watch + dial_count, out);
    for (size_t i = dial_count; i--;)
        if (watch[i].revents && !finish_attempt(&dials[i], out))
            dials[i] = dials[--dial_count];
}
