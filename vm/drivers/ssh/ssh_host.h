/* Connects to an ssh address ([user@]host[:port] or an alias), using a VM's "key", "known_hosts",
 * "jump" and "ssh_config" settings. These functions block. Errors name the address, and temporary
 * ones are ERR_UNAVAILABLE. The outcome of each connection is reported to the host pool. */
#pragma once
#include "vm/driver.h"

/* Runs a program on the host, or a shell if `argv` is NULL. Returns a stream to its stdin, stdout
 * and stderr. */
struct stream *ssh_host_open(const struct vm_spec *spec, const char *address,
                             const struct list *argv, struct error *err);
/* Starts the guest on the host, and returns a stream to it. */
struct stream *ssh_host_connect_guest(const struct vm_spec *spec, const char *address,
                                      const struct guest_options *options,
                                      struct guest_welcome *welcome, struct error *err);

/* Runs a command of the guest on the host; see bootstrap_run. */
int ssh_host_run_guest(const struct vm_spec *spec, const char *address,
                       const struct guest_options *options, const struct list *command,
                       struct buf *answer, struct error *err);

struct ssh_run {
    const char *input; /* the program's stdin, or NULL */
    double timeout_s;
    int status; /* as a shell reports it: 127 if there is no such program */
    struct buf output, errors;
};

/* Runs a program and waits for it. Returns 0 whatever its exit status. On a timeout the program is
 * killed, and this fails with ERR_UNAVAILABLE and its stderr. Output is limited to 16 MiB. */
int ssh_host_run(const struct vm_spec *spec, const char *address, const struct list *argv,
                 struct ssh_run *run, struct error *err);
void ssh_run_release(struct ssh_run *run);
