#include "vm/guest/box/box_connects.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/box/box_layout.h"
#include "vm/guest/box/box_dns.h"
#include "vm/protocol.h"

#define CONNECT_TIMEOUT_MS 5000

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static struct list allowed_loopback;

/* A new namespace is needed because bubblewrap's may belong to an outer user namespace, in which
 * this process could not bind port 53. */
int box_connects_start(const char *loopback)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    list_split(&allowed_loopback, loopback, ' ');
    int control = unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int result = control < 0 || ioctl(control, SIOCSIFFLAGS, &request) < 0 ? -1 : box_dns_start();
    close_fd(&control);
    return result;
}

static socklen_t size_of(const union address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

static bool read_address(const struct trapped_call *call, union address *address)
{
    size_t wanted = MIN((socklen_t)call->arguments[2], sizeof *address);
    size_t got = trapped_read(call, call->arguments[1], address, wanted);
    return (address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6) &&
           got >= size_of(address);
}

/* Converts an IPv4-mapped IPv6 address to IPv4. Java connects to IPv4 addresses that way. */
static union address unmapped(const union address *address)
{
    if (address->any.sa_family == AF_INET || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        return *address;
    union address plain = {.v4 = {.sin_family = AF_INET, .sin_port = address->v6.sin6_port}};
    memcpy(&plain.v4.sin_addr, address->v6.sin6_addr.s6_addr + 12, sizeof plain.v4.sin_addr);
    return plain;
}

static bool is_loopback(const union address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(v6) || IN6_IS_ADDR_UNSPECIFIED(v6);
    uint32_t v4 = ntohl(address->v4.sin_addr.s_addr);
    return v4 >> 24 == 127 || v4 == INADDR_ANY;
}

static char *host_and_port(const union address *address)
{
    char text[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET6)
        return xformat("[%s]:%d", inet_ntop(AF_INET6, &address->v6.sin6_addr, text, sizeof text),
                       ntohs(address->v6.sin6_port));
    const char *name = box_dns_name(address->v4.sin_addr);
    if (!name)
        name = inet_ntop(AF_INET, &address->v4.sin_addr, text, sizeof text);
    return xformat("%s:%d", name, ntohs(address->v4.sin_port));
}

static bool has_listener(const union address *address)
{
    int probe = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    bool is_taken = bind(probe, &address->any, size_of(address)) < 0 && errno == EADDRINUSE;
    close_fd(&probe);
    return is_taken;
}

static bool is_outside(const union address *address, const char *target)
{
    return !is_loopback(address) || (list_has(&allowed_loopback, target) && !has_listener(address));
}

static pid_t process_of(pid_t thread)
{
    struct buf status = {0};
    char *path = xformat("/proc/%d/status", thread);
    file_read_at(AT_FDCWD, path, 0, 64 * KIB, &status);
    const char *line = strstr(buf_text(&status), "\nTgid:");
    pid_t process = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : -1;
    free(path);
    buf_release(&status);
    return process;
}

/* Returns a duplicate of the caller's socket if it is an unconnected TCP socket, and -1
 * otherwise. */
static int duplicate_socket(const struct trapped_call *call)
{
    int process = (int)syscall(SYS_pidfd_open, process_of(call->thread), 0), protocol = 0;
    int fd = (int)syscall(SYS_pidfd_getfd, process, (int)call->arguments[0], 0);
    union address peer;
    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    if (protocol != IPPROTO_TCP || getpeername(fd, &peer.any, &(socklen_t){sizeof peer}) == 0)
        close_fd(&fd);
    close_fd(&process);
    return fd;
}

/* The socket may be non-blocking. In that case a second connect returns the result of the first. */
static int connect_to_proxy(int fd, sa_family_t family, uint16_t port)
{
    union address proxy = {.v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}}};
    if (family == AF_INET6) {
        proxy.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &proxy.v6.sin6_addr);
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
    int result = connect(fd, &proxy.any, size_of(&proxy));
    if (result == 0 || errno != EINPROGRESS)
        return result;
    errno = ETIMEDOUT;
    if (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, CONNECT_TIMEOUT_MS) < 1)
        return -1;
    return connect(fd, &proxy.any, size_of(&proxy));
}

/* Connects the socket to the proxy and sends the CONNECT. The port and password come from a file
 * that the daemon writes. */
static int redirect(int fd, sa_family_t family, const char *target)
{
    struct buf proxy = {0};
    char *password;
    file_read_at(AT_FDCWD, BOX_JOB "/" BOX_PROXY_FILE, O_NONBLOCK, KIB, &proxy);
    uint16_t port = (uint16_t)strtoul(buf_text(&proxy), &password, 10);
    char *request = xformat("CONNECT %s HTTP/1.1\r\n" PROXY_DIRECT ":%s\r\n\r\n", target, password);
    int result = port ? 0 : -ENETUNREACH;
    if (port && (connect_to_proxy(fd, family, port) < 0 ||
                 send(fd, request, strlen(request), MSG_NOSIGNAL | MSG_DONTWAIT) < 0))
        result = -errno;
    free(request);
    buf_release(&proxy);
    return result;
}

int box_connects_answer(const struct trapped_call *call)
{
    union address given = {0};
    if (!read_address(call, &given))
        return CALL_TO_KERNEL;
    union address address = unmapped(&given);
    char *target = host_and_port(&address);
    int fd = is_outside(&address, target) && trapped_shares(call, "ns/net") ? duplicate_socket(call)
                                                                            : -1;
    int result = fd < 0 ? CALL_TO_KERNEL : redirect(fd, given.any.sa_family, target);
    close_fd(&fd);
    free(target);
    return result;
}
