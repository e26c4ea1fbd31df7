/* What an ssh address stands for. OpenSSH's config is read by `ssh -G`, so that Include, Match and
 * wildcards mean what they mean to ssh. It blocks. */
#pragma once
#include "vm/ssh/ssh.h"

struct ssh_target {
    struct ssh_login login; /* with no "key" */
    const char *jump;       /* NULL: none */
    bool has_proxy_command;
    struct list texts; /* owns the strings above */
};

/* `address` is [user@]host[:port], with an IPv6 address in brackets. With a NULL `config`,
 * ~/.ssh/config is read if it exists. Release the target whatever the result. */
int ssh_target_find(struct ssh_target *target, const char *address, const char *config,
                    const struct timeout *timeout, struct error *err);
void ssh_target_release(struct ssh_target *target);
