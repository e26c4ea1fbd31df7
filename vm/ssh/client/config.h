/* Resolves an ssh address to one hop of a route. OpenSSH's config is read by running `ssh -G`, so
 * that Include, Match and wildcards work exactly as they do in ssh. This blocks. */
#pragma once
#include "base/strlist.h"
#include "vm/stream.h"

struct ssh_hop {
    const char *address; /* as it was written */
    const char *alias;   /* the address without its user and port */
    const char *host, *port, *user;
    const char *jump;      /* the ProxyJump setting, or NULL */
    const char *key_alias; /* the HostKeyAlias setting, or NULL */
    bool has_proxy_command;
    struct list identities, sent_variables;

    /* The route may change these, and they then override the config. */
    const char *key;         /* the key file to try first, or NULL */
    const char *known_hosts; /* the first file of host keys */
    bool forces_known_hosts, trusts_nothing_else, ignores_proxy, offers_only_named_keys;

    struct list arguments; /* for ssh: the user and the port, if the address has them */
    struct list texts;     /* owns the strings above */
};

/* `address` is [user@]host[:port], with an IPv6 address in brackets. Release the hop even after a
 * failure. */
int ssh_hop_find(struct ssh_hop *hop, const char *address, const char *config,
                 const struct timeout *timeout, struct error *err);
void ssh_hop_release(struct ssh_hop *hop);
