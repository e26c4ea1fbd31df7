/* Drops this process's privileges permanently, with seccomp, Landlock and resource limits. The
 * spawner is forked earlier, so the programs that it starts are not restricted. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

/* Which restrictions are in force. One that the kernel does not support is skipped. */
struct confinement {
    bool no_new_privileges, no_dumps, filter;
    int landlock; /* the Landlock ABI version, or 0 if it is not in force */
};

struct confinement confine_status(void);

/* Sets no_new_privs, disables core dumps, and loads a seccomp filter for all threads. */
void confine_process(void);

struct compute_limits {
    size_t memory_bytes, output_bytes;
    unsigned cpu_s;
};

/* For a child that parses hostile input. Afterwards it can only allocate memory, read stdin, write
 * stdout and stderr, and _exit. Returns false and sets errno if any restriction fails. */
bool confine_to_computing(const struct compute_limits *limits);

/* Restricts the process to these files and folders, though it can still list any folder. Paths that
 * do not exist are skipped. Call it before the first thread starts. Empty folders may also be
 * removed from `temporary_parent`, unless it is NULL. */
int confine_files(const struct list *readable, const struct list *writable,
                  const char *temporary_parent, struct error *err);
/* Whether confine_files allows access to this path, or to the folder where it would be created. */
bool confine_allows(const char *path, bool to_write);
