/* Applies a sandbox's resource limits, each by the best mechanism that the kernel and the user's
 * privileges allow. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "vm/box/box_layout.h"

enum limit_mechanism { BY_WATCHDOG, BY_RLIMIT, BY_CGROUP };

struct limits {
    int64_t memory, processes, cpus, free_disk; /* sizes are in bytes */
    enum limit_mechanism memory_by, processes_by;
    bool cpus_enforced, has_filter;
    int memory_events, process_events; /* descriptors of the cgroups' event counters, or -1 */
};

/* A bubblewrap sandbox calls the next three functions in order. `requested` is the result of
 * box_limits_format. */

/* Call this just before running bubblewrap. It leaves descriptors 6 to 8 open for limits_watch. */
int limits_enter(const char *folder, const char *requested);
/* Call this in process 1 before it starts any other thread or process. `disk` is a path on the
 * host's disk. */
int limits_watch(uid_t user, const char *disk);
/* Call this in process 1 after it has dropped its privileges. It sets the rlimit and the seccomp
 * filters. */
int limits_seal(void);

/* Replaces those three steps for the daemon in a container, whose engine has created the
 * cgroups. */
int limits_start_in_container(const char *requested);
/* The "limits" mode, which runs in a local sandbox's folder. Arguments: the requested limits, and
 * the command to run next. */
int limits_main(char **arguments);
