/* All that a connection needs and that may block, done in one go on a worker. */
#pragma once
#include <openssl/ssl.h>

#include "actors/broker/upstream.h"
#include "actors/runtime/actor.h"

struct connect_setup {
    cJSON *settings;
    const char *state;
    bool in_setup;
    struct target target;
    bool finds, poses, reaches; /* which of `addresses`, `near` and `far` are wanted */
    struct list secrets;
    /* Out. */
    struct upstream proxy; /* has a host if the way leads through a proxy */
    struct list addresses; /* the proxy's, or those of the server that the rules allow */
    struct list values;
    SSL *near, *far; /* towards the VM and the server */
};

extern const struct topic connect_setup_topic;
work_function connect_setup_run;
