/* Decides which hosts and addresses a VM's settings allow it to reach. Nothing here does any
 * I/O. */
#pragma once
#include "config/hosts.h"

/* The server that a request is for. */
struct target {
    char host[MAX_HOST]; /* normalized */
    int port;
    bool is_tls;
};

struct target_text {
    char text[MAX_HOST + 16];
};

/* Returns "host:port", as written in a rule or a Host header. */
struct target_text target_text(const char *host, int port);
bool target_equal(const struct target *a, const struct target *b);

/* Returns true for anything that is not an address on the public internet. */
bool address_is_private(const char *address);
bool address_is_loopback(const char *address);
/* `bits` is the prefix length, and must be valid for the network's address family. */
bool address_is_within(const char *address, const char *network, unsigned bits);

/* Both fail with ERR_DENIED and name the missing rule. Check the name before any DNS lookup,
 * because a lookup alone would leak data to a name server. */
int allowlist_check_name(const cJSON *settings, bool in_setup, const struct target *target,
                         struct error *err);
int allowlist_check_address(const cJSON *settings, bool in_setup, const struct target *target,
                            const char *address, struct error *err);
/* Returns true if this entry of "secrets" may be sent to the target. With `without_tls`, the rule
 * must also allow plain HTTP. */
bool allowlist_secret_is_for(const cJSON *secret, const struct target *target, bool without_tls);
/* Returns true if the target's secrets may only be used during setup: "setup_network" lists it, and
 * the job can only reach it through --allow or an open "network". */
bool allowlist_is_for_setup(const cJSON *settings, const struct target *target);
/* Adds the value for the VM's no_proxy: the loopback names, except those that a rule lists in order
 * to reach this machine's loopback. */
void allowlist_no_proxy(const cJSON *settings, struct buf *out);
/* Adds a readable list of the hosts under `key`. Returns false if there are none. */
bool allowlist_describe(const cJSON *settings, const char *key, struct buf *out);
