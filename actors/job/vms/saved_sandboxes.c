#include "actors/job/vms/saved_sandboxes.h"

#include "actors/job/internal.h"
#include "actors/vm/saved_state.h"

void saved_sandboxes_find(struct store *store, const struct job_state *state,
                          struct vm_record_list *saved)
{
    const char *user = or_default(state->spec.account, state->spec.owner);
    MAP_EACH(item, &state->vms) {
        const struct vm_sync_state *known = item->value;
        char *id = vm_sync_state_id(known);
        struct vm_record *record =
            known->has_denied_files ? NULL : saved_state_get(store, user, id);
        if (record) {
            string_set(&record->entry, item->key);
            *PUSH(saved->items, saved->count) = record;
        }
        free(id);
    }
}

static const struct vm_record *find_entry(const struct vm_record_list *records, const char *vm_name)
{
    for (size_t i = 0; i < records->count; i++)
        if (streq(records->items[i]->entry, vm_name) && !records->items[i]->is_gone)
            return records->items[i];
    return NULL;
}

/* A job that is to continue on the user's folder is expected to get another base. */
static enum sandbox_notice notice_for(const struct job *job, const char *vm_name,
                                      const struct vm_record_list *saved)
{
    const struct vm_record *state = find_entry(saved, vm_name);
    bool is_kept = state && saved_state_fits(state, agent_config_vm(&job->agent, vm_name),
                                             job->state.rebase != NULL);
    return is_kept ? SANDBOX_KEPT : SANDBOX_GONE;
}

void saved_sandboxes_tell_model(struct job *job, const struct vm_record_list *saved)
{
    cJSON *event = cJSON_CreateObject(),
          *notices = json_set(event, "notices", cJSON_CreateObject());
    bool is_news = false;
    MAP_EACH(item, &job->state.vms) {
        const struct vm_sync_state *known = item->value;
        if (known->is_inherited || find_entry(&job->vms.earlier_records, item->key))
            continue;
        enum sandbox_notice notice = notice_for(job, item->key, saved);
        json_set_string(notices, item->key, notice == SANDBOX_KEPT ? "kept" : "gone");
        is_news |= notice != known->notice;
    }
    if (is_news)
        job_record(job, EVENT_CHANGES, event);
    else
        cJSON_Delete(event);
}

void saved_sandboxes_add_options(const struct job *job, const char *vm_name,
                                 struct vm_options *options)
{
    const struct vm_sync_state *known = map_get(&job->state.vms, vm_name);
    if (!known || known->notice == SANDBOX_GONE)
        return;
    cJSON *state = json_set(options->params, "state", cJSON_CreateObject());
    char *id = vm_sync_state_id(known);
    json_set_string(state, "id", id);
    if (known->is_inherited) {
        json_set_string(state, "vm", known->name);
        json_set_string(state, "lease", known->workspace_id);
    }
    options->state_changes = tree_retain(known->synced);
    options->state_was_promised = known->notice == SANDBOX_KEPT;
    free(id);
}
