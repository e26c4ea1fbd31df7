/* The parts of "changes" events that are about VMs which this job is not running: those of another
 * job that it continues from ("sandboxes"), and what has become of its own ("notices"). */
#include "store/job/fold.h"

#define NOTICE_START "Your next command runs "

char *vm_sync_state_id(const struct vm_sync_state *sync_state)
{
    return xformat("%s-%u", sync_state->workspace_id, sync_state->calls);
}

cJSON *state_sandboxes(const struct job_state *state)
{
    cJSON *sandboxes = NULL;
    MAP_EACH(item, &state->vms) {
        const struct vm_sync_state *known = item->value;
        if (known->has_denied_files)
            continue;
        if (!sandboxes)
            sandboxes = cJSON_CreateObject();
        cJSON *sandbox = json_set(sandboxes, item->key, cJSON_CreateObject());
        json_set_string(sandbox, "name", known->name);
        json_set_string(sandbox, "lease", known->workspace_id);
        json_set_number(sandbox, "calls", known->calls);
    }
    return sandboxes;
}

/* A subagent that gets more work stays on the VMs that it has used itself. */
static void take_over(struct job_state *state, const cJSON *sandbox, bool is_inherited)
{
    const struct vm_sync_state *own = map_get(&state->vms, sandbox->string);
    if (own && !own->is_inherited)
        return;
    struct vm_sync_state *known = NEW(struct vm_sync_state);
    *known = (struct vm_sync_state){.name = xstrdup(json_string(sandbox, "name", "")),
                                    .workspace_id = xstrdup(json_string(sandbox, "lease", "")),
                                    .synced = tree_retain(state->view.changes),
                                    .calls = (uint32_t)json_count(sandbox, "calls", 0),
                                    .is_inherited = is_inherited};
    vm_sync_state_free(map_put(&state->vms, sandbox->string, known));
}

static char *notice_text(const struct job_state *state, const char *entry,
                         const struct vm_sync_state *known)
{
    struct buf text = {0};
    buf_puts(&text, NOTICE_START);
    if (state->vms.count > 1)
        buf_printf(&text, "(if it is for the VM \"%s\") ", entry);
    if (known->notice == SANDBOX_KEPT && !known->loss_untold) {
        buf_puts(&text, "in a new shell, in the folder where you began. The machine has all files "
                        "as you left them, but none of your processes or variables.");
        return buf_detach(&text);
    }
    buf_puts(&text, "on a new machine. Your files in the workspace are all there, but not ignored "
                    "files such as build output, and not your processes, your variables or what "
                    "you installed.");
    /* The first command could be `git checkout -- .`. */
    if (known->git_used && state->view.changes)
        buf_puts(
            &text,
            " Git has the user's history, but not your commits, branches or stashes: it shows your "
            "earlier work as uncommitted changes, which `git checkout` or `git clean` would undo.");
    return buf_detach(&text);
}

/* A fork may have copied a notice that no longer holds. */
static void drop_undelivered_notices(struct job_state *state)
{
    struct list notes = state->notes;
    state->notes = (struct list){0};
    for (size_t i = 0; i < notes.count; i++)
        if (!starts_with(notes.items[i], NOTICE_START))
            list_add(&state->notes, notes.items[i]);
    list_release(&notes);
}

void fold_sandboxes(struct job_state *state, const cJSON *data)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(data, "sandboxes"))
        take_over(state, item, json_get(data, "handed"));
    if (json_get(data, "notices"))
        drop_undelivered_notices(state);
    cJSON_ArrayForEach(item, json_get(data, "notices")) {
        struct vm_sync_state *known = map_get(&state->vms, item->string);
        if (!known)
            continue;
        known->notice = streq(cJSON_GetStringValue(item), "kept") ? SANDBOX_KEPT : SANDBOX_GONE;
        list_take(&state->notes, notice_text(state, item->string, known));
    }
}

/* The new base has dropped all notes, and its own message describes a sandbox that is kept. */
void fold_sandboxes_on_new_base(struct job_state *state, bool denies_more)
{
    MAP_EACH(item, &state->vms) {
        struct vm_sync_state *known = item->value;
        known->has_denied_files |= denies_more;
        if (known->has_denied_files)
            known->notice = SANDBOX_GONE;
        if (known->notice == SANDBOX_GONE || known->loss_untold)
            list_take(&state->notes, notice_text(state, item->key, known));
    }
}
