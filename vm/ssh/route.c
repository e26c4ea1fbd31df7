#include "vm/ssh/route.h"

#include "vm/ssh/config.h"

#define MAX_JUMPS 8

struct route {
    const struct ssh_options *options;
    const struct timeout *timeout;
    struct error *err;
    /* The destination comes first. Each hop is reached through the one after it. */
    struct ssh_target hops[1 + MAX_JUMPS];
    struct list addresses;
};

/* Only the destination is restricted to "key". A jump host tries it first, but may need another. */
static void apply_options(const struct ssh_options *options, struct ssh_login *login, bool is_jump)
{
    if (options->known_hosts) {
        login->known_hosts = options->known_hosts;
        list_release(&login->more_known_hosts);
    }
    if (!is_jump) {
        login->key = options->key;
    } else if (options->key) {
        struct list keys = {0};
        list_add(&keys, options->key);
        list_extend(&keys, &login->identities);
        list_release(&login->identities);
        login->identities = keys;
    }
}

static int fail_at(struct route *route, size_t hop)
{
    if (hop)
        error_context(route->err, "the jump host %s", route->addresses.items[hop]);
    return -1;
}

/* Adds a hop and, recursively, its jump hosts. As in ssh, the last of `jumps` is reached through
 * the others, and only the first one uses the ProxyJump of its own config. */
static int add_hop(struct route *route, const char *address, const char *jumps)
{
    size_t index = route->addresses.count;
    if (index == COUNT(route->hops))
        return error_set(route->err, ERR_FAILED, "Give the jump host itself \"ProxyJump none\".",
                         "the route has more than %d jump hosts, or goes in a circle", MAX_JUMPS);
    struct ssh_target *hop = &route->hops[index];
    list_add(&route->addresses, address);
    if (ssh_target_find(hop, address, route->options->config, route->timeout, route->err) < 0)
        return fail_at(route, index);
    apply_options(route->options, &hop->login, index > 0);
    if (!jumps && hop->has_proxy_command) {
        error_fill(route->err, ERR_FAILED, "Use ProxyJump, or give the VM a \"jump\".",
                   "its ssh config has a ProxyCommand, which reins does not run");
        return fail_at(route, index);
    }
    jumps = jumps ? jumps : hop->jump;
    if (!jumps || streq(jumps, "none"))
        return 0;
    const char *comma = strrchr(jumps, ',');
    char *others = comma ? xmemdup(jumps, (size_t)(comma - jumps)) : NULL;
    int result = add_hop(route, comma ? comma + 1 : jumps, others);
    free(others);
    return result;
}

static struct stream *connect_hops(struct route *route)
{
    size_t hop = route->addresses.count - 1;
    const struct ssh_login *first = &route->hops[hop].login;
    int socket = tcp_connect(first->host, first->port, route->timeout, route->err);
    if (socket < 0) {
        fail_at(route, hop);
        return NULL;
    }
    struct stream *tunnel = NULL;
    for (; hop; hop--) {
        tunnel = ssh_open_tunnel(socket, tunnel, &route->hops[hop].login,
                                 &route->hops[hop - 1].login, route->timeout, route->err);
        if (!tunnel) {
            fail_at(route, hop);
            return NULL;
        }
    }
    return tunnel ? ssh_open_over(tunnel, &route->hops[0].login, route->timeout, route->err)
                  : ssh_open(socket, first, route->timeout, route->err);
}

struct stream *ssh_route_open(const char *address, const struct ssh_options *options,
                              const struct timeout *timeout, struct error *err)
{
    struct route route = {.options = options, .timeout = timeout, .err = err};
    struct stream *stream =
        add_hop(&route, address, options->jump) < 0 ? NULL : connect_hops(&route);
    for (size_t i = 0; i < route.addresses.count; i++)
        ssh_target_release(&route.hops[i]);
    list_release(&route.addresses);
    return stream;
}
