/* Tools. Each tool of a job is an actor, which is bound to its entry in the config (its "settings")
 * before the model sees it.
 *
 * To add a kind of tool, write a file that defines a struct tool_kind and add a row to
 * config/tool_kinds.h. plan.c is the smallest example, and files/write.c is one that works on the
 * workspace. The job knows a kind only through that struct. */
#pragma once
#include "actors/tools/arguments.h"
#include "actors/tools/files/unreadable.h"
#include "actors/tools/files/vm_files.h"
#include "actors/tools/subagent.h"
#include "actors/vm/vm.h"
#include "config/tool_kinds.h"
#include "config/tool_timeout.h"
#include "store/blob_cache.h"

#define TOOL_OUTCOME_UNKNOWN                                                                       \
    "Its outcome is unknown. Find out whether it took effect before you send it again."

/* The body of a tool_run request. */
struct tool_call {
    /* Set by tool_validate. */
    const struct tool_kind *kind;
    cJSON *settings;  /* a copy, since a reload can free the config while a worker uses it */
    size_t max_bytes; /* of the result */

    /* Set by the job. */
    cJSON *arguments;
    uint32_t id;         /* the call's number within the job */
    bool maybe_started;  /* by an earlier process that ran the job */
    actor_id vm, server; /* 0 unless the tool needs them; see struct tool_server */
    struct blobs *blobs; /* those of `blob_cache`, or the ones in `vm_files` */
    struct blob_cache blob_cache;
    struct view view; /* the workspace */
    char *start;      /* the folder at which relative paths begin, or NULL for the top */
    struct tree *stale_reads, *before_new_rules; /* see struct job_state */
    struct list roots;                           /* absolute paths that mean the workspace */
    bool has_mnt;                                /* the view has the folders of base/mnt.h */
    bool lists_mnt;       /* the folder that the call lists or searches is one of them */
    struct list left_out; /* paths that only the VM has */
    cJSON *policy;        /* the agent's rules, or NULL */
    /* Also has the store, the job's key, and the owner's name, which is NULL for the operator. */
    struct memory_context *memory_context;
    struct subagent_outcome *subagent; /* only for a kind that has `plan_subagent` */

    /* Used by the file tools. */
    struct unreadable unreadable;   /* see workspace_apply_policy */
    struct memory_view memory_view; /* loaded when a path in memory is named; see memory_paths.h */
    struct list fetched;
    struct vm_files vm_files;

    /* The result. */
    struct buf text;               /* what the model is told */
    struct tree *changes;          /* to the workspace, or NULL */
    struct attached_image *images; /* see images.h */
    size_t image_count;
    cJSON *extra; /* more fields for the result event */
};

/* For a kind whose entry in the config is a server that offers many tools. The job starts one
 * client for the entry, has the kind's actor list the tools (tool_list_offers), and from then on
 * passes the client with each call. A server whose entry names a "vm" runs on that VM. */
struct tool_server {
    actor_id (*spawn_client)(struct actor *parent, struct store *store, const cJSON *settings,
                             const char *user);
    /* Appends {"name", "server", "tool", "description", "schema"} for each usable tool. */
    int (*add_offers)(cJSON *offers, const cJSON *settings, const cJSON *listed, struct error *err);
    /* Whether the entry lets the model call the tool that the server knows by this name. */
    bool (*allows)(const cJSON *settings, const char *tool);
};

/* Only `name`, `max_bytes`, a definition and one of the three ways to run are required. */
struct tool_kind {
    const char *name;
    size_t max_bytes; /* of a result, unless the config says otherwise */

    /* What the model is told, as JSON text: {"description", "parameters"}. */
    const char *definition;
    /* Adds to the definition, or writes all of it, from the tool's entry in the config. */
    void (*define)(const cJSON *settings, cJSON *definition);
    /* Rewrites other forms of the arguments into the kind's own, before they are checked. */
    int (*normalize)(cJSON *arguments, const cJSON *settings, struct error *err);

    /* For the policy. */
    const char *subject; /* the argument that a rule's pattern is matched against by default */
    /* Lists the resolved paths that a call would touch. It gets a copy, which it may alter. A tool
     * that calls workspace_resolve must have this: without it, the policy's "path" rules never
     * match, and files that only the VM has cannot be fetched. See workspace_file_path. */
    int (*name_paths)(struct tool_call *call, struct list *paths, struct error *err);
    /* Adds the arguments that the tool would assume, so that a rule can match them. */
    void (*add_implied_arguments)(cJSON *arguments, const cJSON *settings,
                                  const char *calling_agent);

    /* For the job. */
    bool only_reads; /* its calls may run at the same time as other such calls */
    bool is_shell;   /* the model has full access to its VM, so file tools may reach that VM too */
    /* For a kind that reaches other systems, in place of `only_reads`: whether a call has side
     * effects there. Such a call is never sent twice. */
    bool (*has_effects)(const cJSON *settings);
    /* Returns the number of the background command that a call is about, or 0. The call runs on
     * that command's VM. */
    uint32_t (*background_command)(const cJSON *arguments);
    /* Chooses the subagent that is to do a call's work; see subagent.h. */
    int (*plan_subagent)(const cJSON *arguments, const cJSON *settings,
                         const struct subagent_caller *caller, struct subagent_plan *plan,
                         struct error *err);
    const struct tool_server *server;

    /* A tool runs in one of three ways. The first is on a worker thread, without a VM. */
    int (*run)(struct tool_call *call, const atomic_bool *cancelled, struct error *err);
    bool is_slow; /* `run` may wait for another machine or program */
    /* For a file tool that looks into folders: what to fetch of a folder that only the VM has. */
    void (*query_folder)(const struct tool_call *call, struct folder_query *query);
    /* The second is one call on a VM: `prepare` describes it, and `finish` writes the result. */
    int (*prepare)(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                   struct error *err);
    void (*finish)(struct tool_call *call, const struct vm_call *on_vm);
    /* The third is on the event loop, with its own routes. Its struct begins with a struct tool,
     * its route for tool_run begins with tool_validate, and its release ends with tool_release. */
    const struct actor_kind *actor;
};

struct tool {
    struct actor actor;
    const struct tool_kind *kind;
    cJSON *settings;
    cJSON *parameters;     /* the schema for calls; NULL to use the definition's */
    struct message *on_vm; /* the request whose call is on the VM; there is one at a time */
    uint64_t vm_request;
    struct view view; /* of a file tool's call on the VM, without the files that it fetched */
};

#define TOOL_DECLARE(kind, needs_workspace) extern const struct tool_kind kind##_tool;
TOOL_KINDS(TOOL_DECLARE)
/* These are not in that table, because a config cannot name them. */
extern const struct tool_kind client_tool, verdict_tool, advisor_tool;

/* A request with a struct tool_call. ERR_FAILED ends the job and ERR_UNAVAILABLE parks it. Any
 * other error becomes the call's result. */
extern const struct topic tool_run;

struct tool_listing {
    char *entry; /* the server's name in the config */
    actor_id client, vm;
    cJSON *listed; /* the result, for tool_server.add_offers */
};
/* A request with a struct tool_listing, to the actor of a kind that has a `server`. */
extern const struct topic tool_list_offers;

/* In all of these, `settings` is an item of an agent_config's `tools`. */
const struct tool_kind *tool_kind_of(const cJSON *settings);
/* Returns what the model is told: {"name", "description", "parameters"}. */
cJSON *tool_definition(const cJSON *settings);
/* A `define` hook that uses the entry's own "description" and "parameters". */
void tool_define_from_entry(const cJSON *settings, cJSON *definition);
bool tool_only_reads(const cJSON *settings);
bool tool_has_effects(const cJSON *settings);
actor_id tool_spawn(struct actor *parent, const cJSON *settings);

/* Returns the "warning" event that says why a user's server cannot be used, or NULL if the request
 * was only cancelled. */
cJSON *tool_server_problem(const cJSON *settings, const struct error *err);

/* Returns a string as it is, any other value as JSON, and "" for NULL. The caller frees it. */
char *tool_argument_text(const cJSON *value);
/* Both return the job's owner or, if it has none, the account that reins runs as. */
const char *tool_user(const struct tool_call *call);
const char *tool_user_of(const char *owner);
/* Fills in the call and checks its arguments. If it may not run, replies and returns false. */
bool tool_validate(struct tool *tool, struct message *request);
void tool_release(void *self);
/* Makes the changes of a call on a VM the changes of `call`. */
void tool_take_vm_changes(struct tool_call *call, const struct vm_call *on_vm);
/* Adds to an event what a VM reported with a call: its identity, and the paths it left out. */
void tool_add_vm_report(cJSON *result, const struct vm_call *on_vm);
