/* The job's part when a file tool needs a file that only the VM has; see
 * actors/tools/files/vm_files.h. Such a call is deferred, and runs again, alone and with the VM. */
#pragma once
#include "actors/tools/tool.h"

struct job;

struct vm_file_calls {
    struct map deferred; /* a call's number -> a bool, which is the call's `maybe_started` */
};

/* Fills in what a file tool needs to know to decide whether it needs the VM. */
void vm_file_calls_describe(const struct job *job, struct vm_files *files);
void vm_file_calls_defer(struct vm_file_calls *calls, const struct tool_call *call);
bool vm_file_calls_is_deferred(const struct vm_file_calls *calls, uint32_t number);
/* If the call was deferred, gives it the VM and returns true. */
bool vm_file_calls_resume(struct job *job, struct tool_call *call);
void vm_file_calls_release(struct vm_file_calls *calls);
