/* A tool's actor is bound to its entry in the config before the model sees it. A kind of tool is
 * one file, a row in tool.c and its definition in definitions.json. */
#pragma once
#include "actors/vm/vm.h"

struct tool_call {
    const struct tool_kind *kind;
    cJSON *arguments;
    size_t max_bytes; /* of the result */
    /* From the job. */
    uint32_t id;
    bool maybe_started;
    actor_id vm;
    struct blobs *blobs;
    struct view view;
    struct list roots;    /* the absolute names of the workspace */
    struct list left_out; /* paths that only the VM has */
    struct memory_pass *pass;
    /* Once a file tool names a path in memory; memories.h has more. */
    struct shelf shelf;
    struct list fetched;
    /* Out. */
    struct buf text;
    struct tree *changes;
    cJSON *extra; /* more fields for the logged result */
};

struct tool_kind {
    const char *name;
    bool only_reads, is_slow;
    size_t max_bytes;
    /* For the policy: the argument that says most, and the paths that a call names. May be NULL. */
    const char *subject;
    void (*name_paths)(const cJSON *arguments, struct list *paths);
    /* A tool works either on a worker, with no VM, */
    int (*run)(struct tool_call *call, const atomic_bool *cancelled, struct error *err);
    /* or by one call on a VM. */
    int (*prepare)(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                   struct error *err);
    void (*conclude)(struct tool_call *call, const struct vm_call *on_vm);
};

extern const struct tool_kind bash_tool, process_tool, read_tool, write_tool, edit_tool, glob_tool,
    grep_tool, apply_patch_tool, plan_tool, recall_tool;

/* A request. ERR_FAILED and ERR_UNAVAILABLE concern the job; any other error is the model's to
 * hear. */
extern const struct topic tool_run;

/* `settings` is an entry of a preset's "tools". */
const struct tool_kind *tool_kind_of(const cJSON *settings);
/* {"name", "description", "parameters"}: what the model is told. */
cJSON *tool_definition(const cJSON *settings);
double tool_timeout_s(const cJSON *settings);
double tool_max_timeout_s(const cJSON *settings);
actor_id tool_spawn(struct actor *parent, const cJSON *settings);
/* Puts what a call on a VM has changed and left out among a result's fields. */
void tool_note_vm(cJSON *result, const struct vm_call *on_vm);
