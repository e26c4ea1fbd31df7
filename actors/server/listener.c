#include "actors/server/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/file.h"

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
}

static int look_up(const char *given, struct addrinfo **found, struct error *err)
{
    const char *colon = strrchr(given, ':');
    char *end = NULL;
    if (!colon || strtoul(colon + 1, &end, 10) > 65535 || *end || end == colon + 1)
        return error_set(err, ERR_USAGE, "Give HOST:PORT, such as " DEFAULT_LISTEN ".",
                         "cannot listen on \"%.100s\"", given);
    size_t bracket = *given == '[' && colon[-1] == ']';
    char *host = xmemdup(given + bracket, (size_t)(colon - given) - 2 * bracket);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    int code = getaddrinfo(*host ? host : NULL, colon + 1, &hints, found);
    free(host);
    if (code)
        return error_set(err, ERR_USAGE, "Give an address of this machine.",
                         "cannot listen on %.100s: %s", given, gai_strerror(code));
    return 0;
}

struct addrinfo *listener_resolve(const char *given, bool allows_remote, struct error *err)
{
    struct addrinfo *address;
    if (look_up(given, &address, err) < 0)
        return NULL;
    if (allows_remote || is_loopback(address->ai_addr))
        return address;
    error_fill(err, ERR_USAGE,
               "Give \"server\" a \"tls\" certificate, or add --plain-http behind a proxy.",
               "on %s, tokens would cross the network unencrypted", given);
    freeaddrinfo(address);
    return NULL;
}

int listener_open(const struct addrinfo *address, struct error *err)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    char *name = listener_name_of(address->ai_addr, address->ai_addrlen);
    error_fill(err, ERR_USAGE,
               cause == EADDRINUSE
                   ? "Choose another with --listen, or take over from a server with --replace."
                   : "Choose another with --listen.",
               "cannot listen on %s: %s", name, strerror(cause));
    free(name);
    close_fd(&fd);
    return -1;
}

char *listener_name_of(const struct sockaddr *address, socklen_t size)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return xformat(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

char *listener_name(int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    getsockname(listener, (struct sockaddr *)&address, &size);
    return listener_name_of((struct sockaddr *)&address, size);
}
