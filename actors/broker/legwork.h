/* All that a connection needs and that may block, done in one go on a worker. */
#pragma once
#include <openssl/ssl.h>

#include "actors/broker/rules.h"
#include "actors/runtime/actor.h"

struct legwork {
    cJSON *settings;
    const char *state;
    bool in_setup;
    struct target target;
    bool finds, poses, reaches; /* which of `addresses`, `near` and `far` are wanted */
    struct list secrets;
    /* Out. */
    struct list addresses; /* only those that the rules allow */
    struct list values;
    SSL *near, *far; /* towards the VM and the server */
};

extern const struct topic legwork_topic;
work_function legwork_run;
