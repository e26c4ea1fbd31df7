/* A tool's actor is bound to its entry in the config before the model sees it. A kind of tool is
 * one file, a row in tool.c, and its definition in definitions.json or a function that makes it. */
#pragma once
#include "actors/tools/arguments.h"
#include "actors/tools/files/unreadable.h"
#include "actors/tools/files/vm_files.h"
#include "actors/vm/vm.h"
#include "config/tool_timeout.h"
#include "store/blob_cache.h"

#define TOOL_OUTCOME_UNKNOWN                                                                       \
    "Its outcome is unknown. Find out whether it took effect before you send it again."

struct tool_call {
    const struct tool_kind *kind;
    cJSON *arguments;
    cJSON *settings;  /* its own copy of the tool's entry, since a reload can free the config */
    size_t max_bytes; /* of the result */
    /* From the job. */
    uint32_t id;
    bool maybe_started;
    actor_id vm, server; /* the second is an MCP server's client */
    struct blobs *blobs; /* the satchel's, or the pool of `vm_files` */
    struct blob_cache blob_cache;
    struct view view;
    char *start; /* the folder at which relative paths begin, or NULL for the top */
    struct tree *unseen, *before_new_rules; /* as in a job_state */
    struct list roots;                      /* the absolute names of the workspace */
    struct list left_out;                   /* paths that only the VM has */
    cJSON *policy;                          /* or NULL */
    struct unreadable unreadable;           /* see workspace_apply_policy */
    /* Also has the store, the job's key, and the owner's name, which is NULL for the operator. */
    struct memory_context *pass;
    /* Once a file tool names a path in memory; memories.h has more. */
    struct memory_view memory_view;
    struct list fetched;
    struct vm_files vm_files;
    /* Out. */
    struct buf text;
    struct tree *changes;
    struct attached_image *images; /* see images.h */
    size_t image_count;
    cJSON *extra; /* more fields for the logged result */
};

struct tool_kind {
    const char *name;
    bool only_reads, is_slow;
    size_t max_bytes;
    /* For the policy: the argument that says most, and the paths that a call would reach, resolved.
     * That gets a copy of the call, which it may alter. Both may be NULL. */
    const char *subject;
    int (*name_paths)(struct tool_call *call, struct list *paths, struct error *err);
    /* For a file tool that looks into folders: what it needs of one that only the VM has. */
    void (*query_folder)(const struct tool_call *call, struct folder_query *query);
    /* May be NULL. Turns other shapes of values into the kind's own, before they are checked. */
    int (*normalize)(cJSON *arguments, const cJSON *settings, struct error *err);
    /* For a kind that the config describes: adds "description" and "parameters". */
    void (*define)(const cJSON *settings, cJSON *definition);
    /* For a kind that reaches other systems: whether a call has side effects there. One that has
     * is never sent twice; the others run side by side. */
    bool (*has_effects)(const cJSON *settings);
    /* A tool works either on a worker, with no VM, */
    int (*run)(struct tool_call *call, const atomic_bool *cancelled, struct error *err);
    /* or by one call on a VM, */
    int (*prepare)(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                   struct error *err);
    void (*conclude)(struct tool_call *call, const struct vm_call *on_vm);
    /* or on the loop, as an actor of its own whose struct begins with a struct tool. Its route for
     * tool_run begins with tool_admit, and its release ends with tool_release. */
    const struct actor_kind *actor;
};

struct tool {
    struct actor actor;
    const struct tool_kind *kind;
    cJSON *settings;
    cJSON *parameters;     /* to check calls against; NULL: its definition's */
    struct message *on_vm; /* the request whose call is on the VM; there is one at a time */
    uint64_t vm_request;
    struct view view; /* of a file tool's call on the VM, without what it fetched */
};

extern const struct tool_kind bash_tool, process_tool, read_tool, write_tool, edit_tool, glob_tool,
    grep_tool, apply_patch_tool, plan_tool, recall_tool, command_tool, http_tool, sql_tool,
    task_tool, mcp_tool;

/* A request. ERR_FAILED and ERR_UNAVAILABLE concern the job; any other error is the model's to
 * hear. */
extern const struct topic tool_run;

/* `settings` is an entry of a preset's "tools". */
const struct tool_kind *tool_kind_of(const cJSON *settings);
/* {"name", "description", "parameters"}: what the model is told. */
cJSON *tool_definition(const cJSON *settings);
/* A `define` for an entry's own "description" and "parameters". */
void tool_define_from_entry(const cJSON *settings, cJSON *definition);
bool tool_only_reads(const cJSON *settings);
bool tool_has_effects(const cJSON *settings);
actor_id tool_spawn(struct actor *parent, const cJSON *settings);
/* A string as it is, any other value as JSON, and nothing for NULL. The caller frees it. */
char *tool_argument_text(const cJSON *value);
/* The job's owner; for a job that has none, the account that reins runs as. */
const char *tool_user(const struct tool_call *call);
const char *tool_user_of(const char *owner);
/* Readies the call and checks its arguments. False if it may not run: then it has its reply. */
bool tool_admit(struct tool *tool, struct message *request);
void tool_release(void *self);
/* Makes the changes of a call on a VM those of `call`. */
void tool_take_vm_changes(struct tool_call *call, const struct vm_call *on_vm);
/* Puts what a call on a VM has changed and left out among a result's fields. */
void tool_note_vm(cJSON *result, const struct vm_call *on_vm);
