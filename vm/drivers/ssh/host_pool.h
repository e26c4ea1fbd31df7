/* Places VMs on the "hosts" of a VM's entry, at most "slots" jobs on each. Which hosts are dead is
 * known to this process only. */
#pragma once
#include "vm/driver.h"

/* Sets the record's "host": one that its job is on already, else the least loaded live one.
 * ERR_BUSY if all of those are full. With none alive it gives the one that is next due for another
 * try, so that the real error reaches the user. */
int host_pool_place(const struct vm_spec *spec, cJSON *record, struct error *err);
/* How a connection went: `failure` is NULL if it was made. ssh_host.h reports by itself. */
void host_pool_report(const struct vm_spec *spec, const char *host, const struct error *failure);
