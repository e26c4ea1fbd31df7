/* Reaches an ssh address, [user@]host[:port] or an alias, with a VM's "key", "known_hosts", "jump"
 * and "ssh_config". All of it blocks. An error names the address; one that may pass is
 * ERR_UNAVAILABLE. The pool learns how each connection went. */
#pragma once
#include "vm/driver.h"

/* A stream to the stdin, stdout and stderr of a program there; with a NULL `argv`, of a shell. */
struct stream *ssh_host_open(const struct vm_spec *spec, const char *address,
                             const struct list *argv, struct error *err);
/* A stream to the guest at `place` there. */
struct stream *ssh_host_meet_guest(const struct vm_spec *spec, const char *address,
                                   const struct guest_place *place, struct guest_welcome *welcome,
                                   struct error *err);

struct ssh_run {
    const char *input; /* NULL: none */
    double timeout_s;
    int status; /* as a shell gives it: 127 if there is no such program */
    struct buf output, errors;
};

/* Runs a program to its end, and gives 0 whatever its status. One that runs out of time is ended
 * there, and gives ERR_UNAVAILABLE with its stderr. It may print up to 16 MiB. */
int ssh_host_run(const struct vm_spec *spec, const char *address, const struct list *argv,
                 struct ssh_run *run, struct error *err);
void ssh_run_release(struct ssh_run *run);
