/* OpenSSH's known_hosts: plain, wildcard and hashed names, and @revoked. libssh2's own reader has
 * neither wildcards nor @revoked, and cannot list a hashed host's key types. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

struct known_host {
    const char *file, *host, *port;
    bool is_indirect;                 /* ssh-keyscan would not reach it by this name */
    struct list types, keys, revoked; /* keys are in base64 */
};

/* Adds what a file has on the host, and makes it the one to mend if it has the first key.
 * A missing file knows no host. */
void known_host_load(struct known_host *known, const char *file);
int known_host_check(const struct known_host *known, const char *key, size_t size,
                     struct error *err);
void known_host_release(struct known_host *known);
