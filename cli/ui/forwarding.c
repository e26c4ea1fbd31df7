#include "cli/ui/forwarding.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

/* The ids of a port's connections leave its index as the remainder. */
#define ID_STEP MAX_FORWARDED_PORTS

struct port {
    uint16_t local, remote;
    int listeners[2];
    bool is_failing; /* its last connection failed, and the user has been told */
};

struct forwarding {
    struct port ports[MAX_FORWARDED_PORTS];
    size_t port_count;
    struct forward_set connections;
    uint32_t opened;
    bool is_ready;
};

static bool parse_port(const char *text, uint16_t *port)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long number = strtoul(text, NULL, 10);
    *port = (uint16_t)number;
    return digits && (!text[digits] || text[digits] == ':') && number <= UINT16_MAX;
}

/* It also takes OpenSSH's PORT:HOST:PORT, if the host is the sandbox itself. */
static int parse_spec(const char *spec, struct port *port, struct error *err)
{
    const char *first = strchr(spec, ':'), *last = strrchr(spec, ':');
    if (!parse_port(spec, &port->local) || !parse_port(last ? last + 1 : spec, &port->remote) ||
        !port->remote)
        return error_set(err, ERR_USAGE,
                         "Give a port from 1 to 65535, or LOCAL:SANDBOX as in -L 8080:3000.",
                         "-L cannot be \"%.100s\"", spec);
    if (first == last)
        return 0;
    char *host = xmemdup(first + 1, (size_t)(last - first - 1));
    bool is_loopback = streq(host, "localhost") || streq(host, "127.0.0.1") || streq(host, "[::1]");
    free(host);
    if (!is_loopback)
        return error_set(err, ERR_USAGE, "Give LOCAL:SANDBOX, as in -L 8080:3000.",
                         "-L reaches only the sandbox's own ports, so it cannot be \"%.100s\"",
                         spec);
    return 0;
}

static int listen_at(const struct sockaddr *address, socklen_t size)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int problem = errno;
    close(fd);
    errno = problem;
    return -1;
}

static int refuse_port(const struct port *port, struct error *err)
{
    if (errno == EADDRINUSE)
        error_fill(err, ERR_USAGE, NULL, "the local port %d is in use", port->local);
    else
        error_fill(err, ERR_USAGE, NULL, "cannot listen on the local port %d: %s", port->local,
                   strerror(errno));
    error_remedy(err, "Choose another with -L PORT:%d, or any free one with -L 0:%d.", port->remote,
                 port->remote);
    return -1;
}

/* A machine may lack IPv6. But if another program has the port there, "localhost" may lead to it.
 */
static int start_listening(struct port *port, struct error *err)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET,
                             .sin_port = htons(port->local),
                             .sin_addr = {htonl(INADDR_LOOPBACK)}};
    port->listeners[0] = listen_at((struct sockaddr *)&v4, sizeof v4);
    if (port->listeners[0] < 0 ||
        getsockname(port->listeners[0], (struct sockaddr *)&v4, &(socklen_t){sizeof v4}) < 0)
        return refuse_port(port, err);
    port->local = ntohs(v4.sin_port);
    struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = v4.sin_port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    port->listeners[1] = listen_at((struct sockaddr *)&v6, sizeof v6);
    return port->listeners[1] < 0 && errno == EADDRINUSE ? refuse_port(port, err) : 0;
}

static int add_port(struct forwarding *forwarding, const char *spec, struct error *err)
{
    if (forwarding->port_count == MAX_FORWARDED_PORTS)
        return error_set(err, ERR_USAGE, "Run another `reins ssh` for the rest.",
                         "-L can be given at most %d times", MAX_FORWARDED_PORTS);
    struct port *port = &forwarding->ports[forwarding->port_count++];
    *port = (struct port){.listeners = {-1, -1}};
    return parse_spec(spec, port, err) < 0 ? -1 : start_listening(port, err);
}

struct forwarding *forwarding_open(const struct list *specs, struct error *err)
{
    struct forwarding *forwarding = NEW(struct forwarding);
    for (size_t i = 0; i < specs->count; i++) {
        if (add_port(forwarding, specs->items[i], err) < 0) {
            forwarding_close(forwarding);
            return NULL;
        }
    }
    return forwarding;
}

void forwarding_close(struct forwarding *forwarding)
{
    if (!forwarding)
        return;
    for (size_t i = 0; i < forwarding->port_count; i++) {
        close_fd(&forwarding->ports[i].listeners[0]);
        close_fd(&forwarding->ports[i].listeners[1]);
    }
    forward_set_release(&forwarding->connections);
    free(forwarding);
}

void forwarding_start(struct forwarding *forwarding, struct buf *out)
{
    forward_set_release(&forwarding->connections);
    forwarding->is_ready = false;
    if (forwarding->port_count)
        frame_end(out, frame_begin(out, FRAME_PING, 0, 0));
}

/* The terminal may be in raw mode. */
static const char *line_end(void)
{
    return isatty(STDERR_FILENO) ? "\r\n" : "\n";
}

static void announce(struct forwarding *forwarding)
{
    for (size_t i = 0; !forwarding->is_ready && i < forwarding->port_count; i++)
        fprintf(stderr, "forwarding http://localhost:%d to port %d of the sandbox%s",
                forwarding->ports[i].local, forwarding->ports[i].remote, line_end());
    forwarding->is_ready = true;
}

static void report_failure(struct port *port, int problem)
{
    if (port->is_failing)
        return;
    port->is_failing = true;
    if (problem == ECONNREFUSED)
        fprintf(stderr,
                "reins: nothing listens on port %d of the sandbox. Start the server there, on "
                "localhost or 0.0.0.0.%s",
                port->remote, line_end());
    else
        fprintf(stderr, "reins: cannot connect to port %d of the sandbox: %s%s", port->remote,
                strerror(problem), line_end());
}

bool forwarding_frame(struct forwarding *forwarding, struct frame *frame, struct buf *out)
{
    if (frame->type == FRAME_PONG)
        announce(forwarding);
    if (!frame->stream)
        return frame->type == FRAME_PONG;
    struct channel *channel = forward_set_find(&forwarding->connections, frame->stream);
    struct port *port = &forwarding->ports[frame->stream % ID_STEP];
    if (channel && frame->type == FRAME_FAULT) {
        report_failure(port, (int)frame_number(frame));
        channel_release(channel);
    } else if (channel) {
        port->is_failing = false;
        forward_set_frame(&forwarding->connections, frame, out);
    }
    return true;
}

/* At the limit, new connections wait in the listen queue. */
static bool can_accept(const struct forwarding *forwarding)
{
    return forwarding->is_ready && forwarding->connections.count < MAX_FORWARDS;
}

size_t forwarding_watch(struct forwarding *forwarding, struct pollfd *watch)
{
    size_t listeners = 2 * forwarding->port_count;
    size_t connections = forward_set_watch(&forwarding->connections, watch + listeners);
    for (size_t i = 0; i < listeners; i++) {
        int fd = forwarding->ports[i / 2].listeners[i % 2];
        watch[i] = (struct pollfd){can_accept(forwarding) ? fd : -1, POLLIN, 0};
    }
    return listeners + connections;
}

static void accept_connection(struct forwarding *forwarding, size_t index, int listener,
                              struct buf *out)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    uint32_t id;
    do {
        forwarding->opened++;
        id = forwarding->opened * ID_STEP + (uint32_t)index;
    } while (!id || forward_set_find(&forwarding->connections, id));
    forward_set_add(&forwarding->connections, id, fd)->send_window = 0;
    size_t mark = frame_begin(out, FRAME_OPEN, id, 0);
    frame_put_number(out, forwarding->ports[index].remote);
    frame_end(out, mark);
}

void forwarding_serve(struct forwarding *forwarding, const struct pollfd *watch, struct buf *out)
{
    size_t listeners = 2 * forwarding->port_count;
    forward_set_serve(&forwarding->connections, watch + listeners, out);
    for (size_t i = 0; i < listeners; i++)
        if (watch[i].revents && can_accept(forwarding))
            accept_connection(forwarding, i / 2, watch[i].fd, out);
}
