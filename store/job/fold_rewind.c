/* The "rewind" event; see rewind.h. The counts of turns and calls stay, as the spend does. */
#include "store/job/fold.h"
#include "store/job/model_commits.h"

static void replace_list(struct list *list, const cJSON *array)
{
    list_release(list);
    json_strings(array, list);
}

static void restore_conversation(struct job_state *state, const cJSON *data)
{
    struct conversation *conversation = &state->conversation;
    size_t keep = (size_t)json_count(data, "keep", 0);
    cJSON *entries = json_get(data, "entries");
    while (conversation->count > keep)
        cJSON_Delete(conversation->entries[--conversation->count]);
    while (entries && entries->child)
        *PUSH(conversation->entries, conversation->count) =
            cJSON_DetachItemViaPointer(entries, entries->child);
    recovery_release(&state->recovery);
    replace_json(&state->pending_messages, NULL);
    state->turn = NULL;
    state->rewrites++;
    state->last_tokens = 0;
    state->last_request_size = 0;
    state->must_shrink = false;
}

static void restore_what_model_knows(struct job_state *state, const cJSON *data)
{
    string_set(&state->answer, json_string(data, "answer", NULL));
    string_set(&state->plan, json_string(data, "plan", NULL));
    string_set(&state->date, NULL);
    state->was_told_of_plan_mode = json_bool(data, "plan_mode", false);
    replace_list(&state->instructions_given, json_get(data, "instructions"));
    replace_list(&state->notes, json_get(data, "notes"));
    tree_set(&state->stale_reads, NULL);
    /* A subagent remembers the undone work, so none can be continued. */
    map_release(&state->subagents, NULL);
}

/* The job's next run tells the model again what has become of each VM. */
static void rewind_vms(struct job_state *state, const cJSON *data)
{
    const cJSON *name;
    bool drops = json_bool(data, "drops_vms", false);
    cJSON_ArrayForEach(name, json_get(data, "fresh_vms"))
        vm_sync_state_free(map_remove(&state->vms, or_empty(cJSON_GetStringValue(name))));
    MAP_EACH(item, &state->vms) {
        struct vm_sync_state *known = item->value;
        known->notice = SANDBOX_NO_NOTICE;
        known->has_denied_files |= drops;
    }
    if (drops || !state->vms.count) {
        list_release(&state->left_out);
        list_release(&state->dropped);
        list_release(&state->dropped_untold);
    }
}

bool fold_rewind(struct job_state *state, cJSON *data)
{
    restore_conversation(state, data);
    restore_what_model_knows(state, data);
    rewind_vms(state, data);
    fold_changes(state, data);
    model_commits_rewind(state->commits, json_count(data, "before", 0));
    replace_list(&state->refused, json_get(data, "refused_paths"));
    state->check_passed = json_bool(data, "passed", false);
    state->check_status = state->check_passed ? CHECK_PASSING : CHECK_NOT_PASSING;
    if (!json_get(data, "passed"))
        state->check_status = CHECK_NOT_RUN;
    state->needs_task = json_bool(data, "needs_task", false);
    replace_json(&state->grade, NULL);
    rubric_restore(&state->rubric, json_get(data, "rubric_state"));
    state->was_rewound = true;
    return false;
}
