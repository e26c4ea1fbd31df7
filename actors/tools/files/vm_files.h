/* Lets the file tools work on files that only the VM has: those outside the workspace, and those
 * that git ignores.
 *
 * A call first runs on the overlay. If it meets such a path, it only sets `is_needed`, and the job
 * starts it again, alone and with a VM. The files that it names are then fetched into its view, it
 * runs as usual, and its changes are sent to the VM. None of these files enters the store. */
#pragma once
#include "base/ignore.h"
#include "base/map.h"
#include "overlay/memory_blobs.h"
#include "overlay/view.h"

/* How many times a fetch is tried. A lost connection loses part of its output. */
#define VM_FETCH_TRIES 2

struct tool_call;

/* What to fetch of a folder that a call names. */
struct folder_query {
    size_t depth;
    bool wants_content;
    struct list names, texts; /* as in vm/file_requests.h */
};

struct vm_files {
    /* Set by the job. */
    bool is_reachable;    /* the agent has bash, so this gives it no new access to the VM */
    bool may_have_more;   /* any path that the overlay lacks may be on the VM */
    bool refuses_links;   /* the policy checked the paths as given, without the VM's links */
    char *hide, *protect; /* gitignore-style rules, set once the call has a VM */
    uint32_t fetch_id;    /* the first of VM_FETCH_TRIES ids for calls on the VM */
    /* Read by the job. */
    bool is_needed;
    /* Private to this module and vm_file_call.c. */
    bool is_fetched, is_incomplete;
    int tries;
    struct list paths, folders;
    struct map errors, real_paths; /* strings, keyed by path */
    struct buf message;            /* a request to the guest, or its answer */
    struct view fetched;           /* the call's view before its changes */
    struct memory_blobs pool;
};

/* Whether a resolved path is neither in the workspace nor in memory. */
bool vm_files_is_outside(const struct tool_call *call, const char *path);

/* Work functions whose body is a tool_call. vm_files_plan puts the request for a fetch in
 * `message`. vm_files_run reads the answer from there, runs the tool, and leaves a request to write
 * if there are changes. It fails with ERR_BUSY if the answer is incomplete. */
int vm_files_plan(void *call, const atomic_bool *cancelled, struct error *err);
int vm_files_run(void *call, const atomic_bool *cancelled, struct error *err);
/* Adds a note to the result that lists the call's changes which the guest did not report back. */
void vm_files_name_undelivered(struct tool_call *call, const struct tree *reported);
/* Adds a note to the result about what a search could not look at. */
void vm_files_name_unsearched(struct tool_call *call, const char *folder, bool found_nothing);
void vm_files_release(struct vm_files *files);
