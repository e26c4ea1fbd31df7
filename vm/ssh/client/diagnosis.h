/* Finds out why a login failed, from the log that the ssh processes of a route share. */
#pragma once
#include "vm/ssh/client/config.h"

struct ssh_failure {
    size_t hop;             /* the index of the hop that is at fault */
    bool has_too_many_keys; /* its sshd hung up before every key was tried */
};

/* Fills `err`. A refused key or host key is ERR_FAILED, and what may pass is ERR_UNAVAILABLE. */
struct ssh_failure ssh_diagnose(const struct ssh_hop *hops, size_t count, const struct buf *log,
                                bool has_timed_out, struct error *err);
