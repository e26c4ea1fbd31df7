#include "actors/server/http/origin.h"

#include <arpa/inet.h>

static void print_ipv6(char *text, const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, address->s6_addr + 12, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

static void print_peer(char *text, const struct sockaddr *peer)
{
    if (peer->sa_family == AF_INET)
        inet_ntop(AF_INET, &((const struct sockaddr_in *)peer)->sin_addr, text, INET6_ADDRSTRLEN);
    else if (peer->sa_family == AF_INET6)
        print_ipv6(text, &((const struct sockaddr_in6 *)peer)->sin6_addr);
}

/* A proxy adds its client at the end. Anything but an address is dropped, since it could be a
 * secret or a stranger's text. */
static void print_forwarded(char *text, const char *header)
{
    const char *comma = strrchr(header, ','), *last = comma ? comma + 1 : header;
    struct in6_addr address;
    last += strspn(last, " \t");
    if (inet_pton(AF_INET, last, &address) == 1)
        inet_ntop(AF_INET, &address, text, INET6_ADDRSTRLEN);
    else if (inet_pton(AF_INET6, last, &address) == 1)
        print_ipv6(text, &address);
}

void origin_read(struct origin *origin, struct MHD_Connection *connection,
                 const char *forwarded_for)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    if (info && info->client_addr)
        print_peer(origin->address, info->client_addr);
    if (forwarded_for)
        print_forwarded(origin->forwarded_for, forwarded_for);
}
