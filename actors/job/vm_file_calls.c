/* The job's part in a file tool's use of a VM: see actors/tools/files/vm_files.h. */
#include "actors/job/internal.h"
#include "actors/tools/tool.h"

/* The VM of the agent's bash, or NULL if it has none. */
static const char *entry_for_files(const struct job *job)
{
    const cJSON *tools = json_get(job->preset, "tools"), *tool, *bash = tool_find(tools, "bash");
    cJSON_ArrayForEach(tool, tools)
        if (!bash && tool_kind_of(tool) == &bash_tool)
            bash = tool;
    if (!bash || tool_kind_of(bash) != &bash_tool)
        return NULL;
    return json_string(bash, "vm", json_string(job->preset, "vm", ""));
}

static bool has_rule_on_paths(const struct job *job)
{
    const cJSON *rule;
    cJSON_ArrayForEach(rule, json_get(job->preset, "policy"))
        if (json_get(rule, "path") || json_get(rule, "program"))
            return true;
    return false;
}

void job_describe_vm_files(const struct job *job, struct vm_files *files)
{
    const char *entry = entry_for_files(job);
    if (!entry)
        return;
    const cJSON *vm = json_get(json_get(job->preset, "vms"), entry);
    files->is_reachable = true;
    files->may_have_more = job_child(&job->vms, entry) || json_get(vm, "setup") ||
                           json_get(vm, "mounts") || json_get(vm, "workdir");
    files->refuses_links = has_rule_on_paths(job);
}

void job_defer_to_vm(struct job *job, const struct tool_call *call)
{
    bool *maybe_started = NEW(bool);
    *maybe_started = call->maybe_started;
    free(map_put(&job->deferred_calls, number_key(call->id).text, maybe_started));
}

bool job_call_is_deferred(const struct job *job, const cJSON *call)
{
    return job->deferred_calls.count &&
           map_get(&job->deferred_calls, number_key(state_call_number(&job->state, call)).text);
}

bool job_give_vm_if_deferred(struct job *job, struct tool_call *call)
{
    bool *maybe_started = map_remove(&job->deferred_calls, number_key(call->id).text);
    if (!maybe_started)
        return false;
    call->maybe_started = *maybe_started;
    call->vm = job_vm(job, entry_for_files(job));
    call->vm_files.hide = xstrdup(json_string(job->state.base, "hide", ""));
    call->vm_files.protect = xstrdup(job->protect);
    call->vm_files.fetch_id = job_new_vm_call_ids(job, VM_FETCH_TRIES);
    free(maybe_started);
    return true;
}
