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
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

static struct list listed_loopback;

/* Bubblewrap's own namespace may belong to an outer user namespace, where port 53 is closed. */
int box_connects_start(const char *loopback)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    list_split(&listed_loopback, loopback, ' ');
    int control = unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int result = control < 0 || ioctl(control, SIOCSIFFLAGS, &request) < 0 ? -1 : box_dns_start();
    close_fd(&control);
    return result;
}

static socklen_t size_of(const union address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->four : sizeof address->six;
}

static bool read_address(const struct trapped_call *call, union address *address)
{
    size_t wanted = MIN((socklen_t)call->arguments[2], sizeof *address);
    size_t got = trapped_read(call, call->arguments[1], address, wanted);
    return (address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6) &&
           got >= size_of(address);
}

/* Java reaches IPv4 addresses through IPv6 sockets. */
static union address unmapped(const union address *address)
{
    if (address->any.sa_family == AF_INET || !IN6_IS_ADDR_V4MAPPED(&address->six.sin6_addr))
        return *address;
    union address plain = {.four = {.sin_family = AF_INET, .sin_port = address->six.sin6_port}};
    memcpy(&plain.four.sin_addr, address->six.sin6_addr.s6_addr + 12, sizeof plain.four.sin_addr);
    return plain;
}

static bool is_loopback(const union address *address)
{
    const struct in6_addr *six = &address->six.sin6_addr;
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(six) || IN6_IS_ADDR_UNSPECIFIED(six);
    uint32_t four = ntohl(address->four.sin_addr.s_addr);
    return four >> 24 == 127 || four == INADDR_ANY;
}

static char *host_and_port(const union address *address)
{
    char text[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET6)
        return xformat("[%s]:%d", inet_ntop(AF_INET6, &address->six.sin6_addr, text, sizeof text),
                       ntohs(address->six.sin6_port));
    const char *name = box_dns_name(address->four.sin_addr);
    if (!name)
        name = inet_ntop(AF_INET, &address->four.sin_addr, text, sizeof text);
    return xformat("%s:%d", name, ntohs(address->four.sin_port));
}

static bool has_own_server(const union address *address)
{
    int probe = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    bool is_taken = bind(probe, &address->any, size_of(address)) < 0 && errno == EADDRINUSE;
    close_fd(&probe);
    return is_taken;
}

static bool leads_out(const union address *address, const char *target)
{
    return !is_loopback(address) ||
           (list_has(&listed_loopback, target) && !has_own_server(address));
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

/* The caller's socket, if it is for TCP and not yet connected; else -1. */
static int borrow_socket(const struct trapped_call *call)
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

/* The socket may be a non-blocking one. Connecting again collects the outcome. */
static int connect_to_proxy(int fd, sa_family_t family, uint16_t port)
{
    union address proxy = {.four = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}}};
    if (family == AF_INET6) {
        proxy.six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &proxy.six.sin6_addr);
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

/* The daemon writes down the proxy's port and password. */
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
    int fd =
        leads_out(&address, target) && trapped_shares(call, "ns/net") ? borrow_socket(call) : -1;
    int result = fd < 0 ? CALL_TO_KERNEL : redirect(fd, given.any.sa_family, target);
    close_fd(&fd);
    free(target);
    return result;
}
