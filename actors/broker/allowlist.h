/* What a VM's settings let it reach. Nothing here does any I/O. */
#pragma once
#include "config/hosts.h"

struct target {
    char host[MAX_HOST]; /* normalised */
    int port;
    bool is_tls;
};

struct target_text {
    char text[MAX_HOST + 16];
};

/* "host:port", as a rule or a Host header has it. */
struct target_text target_text(const char *host, int port);
bool target_equal(const struct target *a, const struct target *b);

/* Whether it is anything but an address of the public internet. */
bool address_is_private(const char *address);
bool address_is_loopback(const char *address);
/* `bits` must fit the network's kind of address. */
bool address_is_within(const char *address, const char *network, unsigned bits);

/* Both give ERR_DENIED, and name the rule that is missing. The first comes before any look-up,
 * since that alone would tell a name server something. */
int rules_check_name(const cJSON *settings, bool in_setup, const struct target *target,
                     struct error *err);
int rules_check_address(const cJSON *settings, bool in_setup, const struct target *target,
                        const char *address, struct error *err);
/* Whether this entry of "secrets" is for the target; with `plainly`, even without TLS. */
bool rules_secret_is_for(const cJSON *secret, const struct target *target, bool plainly);
/* Whether the target's secrets are for setup alone: "setup_network" has it, and only --allow or an
 * open "network" lets a job reach it. */
bool rules_is_for_setup(const cJSON *settings, const struct target *target);
/* Adds the names of the VM's own loopback that no rule claims for this machine's, with commas. */
void rules_own_names(const cJSON *settings, struct buf *out);
/* Adds what `key`, which is "network" or "setup_network", allows. False if that is nothing. */
bool rules_describe(const cJSON *settings, const char *key, struct buf *out);
