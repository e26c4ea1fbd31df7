#include "actors/job/internal.h"
#include "actors/job/project/snapshot_project.h"

/* Returns the VM of the agent's shell, or NULL if it has none. Of several shells, the one that is
 * named after its kind counts, or else the first. */
static const char *vm_of_shell(const struct agent_config *agent)
{
    const cJSON *tool, *shell = NULL;
    cJSON_ArrayForEach(tool, agent->tools) {
        const struct tool_kind *kind = tool_kind_of(tool);
        if (kind->is_shell && streq(json_string(tool, "name", ""), kind->name))
            return agent_config_vm_of_tool(agent, tool);
        if (kind->is_shell && !shell)
            shell = tool;
    }
    return shell ? agent_config_vm_of_tool(agent, shell) : NULL;
}

static bool has_rule_on_paths(const struct agent_config *agent)
{
    const cJSON *rule;
    cJSON_ArrayForEach(rule, agent->policy)
        if (json_get(rule, "path") || json_get(rule, "program"))
            return true;
    return false;
}

void vm_file_calls_describe(const struct job *job, struct vm_files *files)
{
    const char *vm_name = vm_of_shell(&job->agent);
    if (!vm_name)
        return;
    const cJSON *vm = agent_config_vm(&job->agent, vm_name);
    files->is_reachable = true;
    files->may_have_more = vms_has(&job->vms, vm_name) || json_get(vm, "setup") ||
                           json_get(vm, "mounts") || json_get(vm, "workdir");
    files->refuses_links = has_rule_on_paths(&job->agent);
}

void vm_file_calls_defer(struct vm_file_calls *calls, const struct tool_call *call)
{
    bool *maybe_started = NEW(bool);
    *maybe_started = call->maybe_started;
    free(map_put(&calls->deferred, number_key(call->id).text, maybe_started));
}

bool vm_file_calls_is_deferred(const struct vm_file_calls *calls, uint32_t number)
{
    return calls->deferred.count && map_get(&calls->deferred, number_key(number).text);
}

bool vm_file_calls_resume(struct job *job, struct tool_call *call)
{
    bool *maybe_started = map_remove(&job->file_calls.deferred, number_key(call->id).text);
    if (!maybe_started)
        return false;
    call->maybe_started = *maybe_started;
    call->vm = vms_get(job, vm_of_shell(&job->agent));
    call->vm_files.hide = xstrdup(json_string(job->state.base, "hide", ""));
    call->vm_files.protect = base_rules(job->agent.protect);
    call->vm_files.fetch_id = vms_new_call_ids(job, VM_FETCH_TRIES);
    free(maybe_started);
    return true;
}

void vm_file_calls_release(struct vm_file_calls *calls)
{
    map_release(&calls->deferred, free);
}
