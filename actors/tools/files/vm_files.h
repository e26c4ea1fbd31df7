/* The file tools on files that only the VM has: those outside the workspace, and those that git
 * ignores. A call first runs on the overlay. If it meets such a path, it only sets `is_needed`, and
 * the job starts it again, alone and with a VM. Then the files that it names are fetched into its
 * view, it runs as usual, and its changes go to the VM. None of these files enters the store. */
#pragma once
#include "base/ignore.h"
#include "base/map.h"
#include "overlay/memory_blobs.h"
#include "overlay/view.h"

/* How often a fetch may be tried. A lost connection loses a part of its output. */
#define VM_FETCH_TRIES 2

struct tool_call;

/* What to fetch of a folder that a call names. */
struct folder_query {
    size_t depth;
    bool wants_content;
    struct list names, texts; /* as in vm/file_requests.h */
};

struct vm_files {
    /* From the job. */
    bool is_reachable;    /* the agent has bash, so its file tools get no new rights there */
    bool may_have_more;   /* any path that the overlay lacks may be on the VM */
    bool refuses_links;   /* the policy has judged the paths as they were given */
    char *hide, *protect; /* rules, once the call has a VM */
    uint32_t fetch_id;    /* the first of VM_FETCH_TRIES ids for calls on the VM */
    /* To the job. */
    bool is_needed;
    /* Its own. */
    bool is_fetched, is_incomplete;
    int tries;
    struct list paths, folders;
    struct map errors, real_paths; /* texts, by path */
    struct buf message;            /* a request to the guest, or its answer */
    struct view fetched;           /* the call's view before its changes */
    struct memory_blobs pool;
};

/* Whether a resolved path is neither in the workspace nor in memory. */
bool vm_files_is_outside(const struct tool_call *call, const char *path);

/* Work functions, on a tool_call. The first makes `message` the request for a fetch. The second
 * takes the answer from there, runs the tool, and leaves the request to write, if it has one. It
 * fails with ERR_BUSY if the answer is not whole. */
int vm_files_plan(void *call, const atomic_bool *cancelled, struct error *err);
int vm_files_run(void *call, const atomic_bool *cancelled, struct error *err);
/* Names the call's changes that are not among those that the guest then reported. */
void vm_files_name_undelivered(struct tool_call *call, const struct tree *reported);
/* Says what a search could not look at. */
void vm_files_name_unsearched(struct tool_call *call, const char *folder, bool found_nothing);
void vm_files_release(struct vm_files *files);
