/* Resolves an ssh address to a host, a user, keys and a jump host. OpenSSH's config is read by
 * running `ssh -G`, so that Include, Match and wildcards work exactly as they do in ssh. This
 * blocks. */
#pragma once
#include "vm/ssh/ssh.h"

struct ssh_target {
    struct ssh_login login; /* its `key` is not set */
    const char *jump;       /* the ProxyJump setting, or NULL */
    bool has_proxy_command;
    struct list texts; /* owns the strings above */
};

/* `address` is [user@]host[:port], with an IPv6 address in brackets. If `config` is NULL,
 * ~/.ssh/config is read if it exists. Release the target even after a failure. */
int ssh_target_find(struct ssh_target *target, const char *address, const char *config,
                    const struct timeout *timeout, struct error *err);
void ssh_target_release(struct ssh_target *target);
