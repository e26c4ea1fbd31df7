/* Distributes VMs over the "hosts" of a VM's config entry, with at most "slots" jobs on each. Hosts
 * that fail are skipped for a while; that state is kept only in this process. */
#pragma once
#include "vm/driver.h"

/* Sets the record's "host" to one that already runs its job, or else to the least loaded live one.
 * Fails with ERR_BUSY if all live hosts are full. If all are down, it picks the one that is next
 * due for a retry, so that the user sees the real error. */
int host_pool_place(const struct vm_spec *spec, cJSON *record, struct error *err);
/* Returns true while a host is skipped because it has failed. */
bool host_pool_is_down(const struct vm_spec *spec, const char *host);
/* Records the outcome of a connection; `failure` is NULL on success. ssh_host.c already calls
 * this. */
void host_pool_report(const struct vm_spec *spec, const char *host, const struct error *failure);
