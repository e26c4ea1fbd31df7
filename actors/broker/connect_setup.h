/* The blocking steps before a connection is made: the DNS lookup, TLS setup and fetching secrets.
 * They run together on a worker. */
#pragma once
#include <openssl/ssl.h>

#include "actors/broker/upstream.h"
#include "actors/runtime/actor.h"
#include "store/store.h"

struct connect_setup {
    cJSON *settings;
    struct store *store;
    char *job;
    bool in_setup;
    struct target target;
    bool needs_dns, needs_client_tls, needs_server_tls;
    struct list secrets; /* the names of the secrets to fetch */
    /* Results. */
    struct upstream proxy;        /* has a host if the connection goes through an upstream proxy */
    struct list addresses;        /* the proxy's addresses, or the server's that the rules allow */
    struct list values;           /* one for each of `secrets` */
    SSL *client_tls, *server_tls; /* towards the VM, and towards the server */
};

extern const struct topic connect_setup_topic;
work_function connect_setup_run;
