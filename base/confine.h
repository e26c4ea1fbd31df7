/* What a process gives up for good. The spawner is forked before, so its children lose nothing. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

/* What is in force. A part that the kernel lacks is left out, and is false here. */
struct confinement {
    bool no_new_privileges, no_dumps, filter;
    int landlock; /* the kernel's version of it, or 0 */
};

struct confinement confine_status(void);

/* No new privileges, no dumps, and a filter on system calls for all threads. */
void confine_process(void);

struct compute_limits {
    size_t memory_bytes, output_bytes;
    unsigned cpu_s;
};

/* For a child that parses hostile input. Afterwards it can only allocate memory, read stdin, write
 * stdout and stderr, and _exit. False, with errno, if any part is not in force. */
bool confine_to_computing(const struct compute_limits *limits);

/* Leaves the process these files and folders alone; names can still be listed everywhere. Paths
 * that do not exist are passed over. It must come before the first thread. */
int confine_files(const struct list *readable, const struct list *writable, struct error *err);
/* Whether confine_files has left the process this path, or the folder where it would be made. */
bool confine_allows(const char *path, bool to_write);
