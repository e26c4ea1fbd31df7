/* Checks host keys against OpenSSH's known_hosts files, with plain, wildcard and hashed names and
 * @revoked. libssh2's own reader supports neither wildcards nor @revoked, and cannot list the key
 * types of a hashed host. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

struct known_host {
    const char *file, *host, *port;
    bool is_indirect; /* behind a jump host or an alias, so ssh-keyscan cannot reach it */
    struct list types, keys, revoked; /* keys are in base64 */
};

/* Loads a file's entries for the host; a missing file has none. The first file that has a key for
 * the host becomes `known->file`, which error messages tell the user to fix. */
void known_hosts_load(struct known_host *known, const char *file);
int known_hosts_check(const struct known_host *known, const char *key, size_t size,
                      struct error *err);
void known_hosts_release(struct known_host *known);
