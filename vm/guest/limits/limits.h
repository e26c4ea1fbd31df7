/* Puts a sandbox under its limits, each by the best means that the machine and the user allow. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "vm/box/box_layout.h"

enum limit_means { BY_WATCHDOG, BY_RLIMIT, BY_CGROUP };

struct limits {
    int64_t memory, processes, cpus, free_disk; /* sizes are in bytes */
    enum limit_means memory_by, processes_by;
    bool cpus_hold, has_filter;
    int memory_events, process_events; /* the cgroups' counters, or -1 */
};

/* A box takes these three steps. `wanted` comes from box_limits_wanted. */

/* Just before bubblewrap is run. It leaves descriptors 6 to 8 open for the next step. */
int limits_enter(const char *folder, const char *wanted);
/* In process 1, before it starts any other thread or process. `disk` is a path on the host's disk.
 */
int limits_watch(uid_t user, const char *disk);
/* In process 1, once it has given up its privileges. */
int limits_seal(void);

/* For the daemon in a container, whose engine has made the cgroups. */
int limits_start_in_container(const char *wanted);
/* Arguments: `wanted`, and the command to go on with. It runs in a local box's folder. */
int limits_main(char **arguments);
