#include "actors/job/mounted_files.h"

#include "actors/job/internal.h"
#include "base/mnt.h"
#include "base/text.h"

#define MAX_NAMED 30

static struct tree *wanted_changes(const struct view *view, const struct tree *wanted)
{
    struct tree_builder changes = {0};
    const struct entry *entry;
    for (struct view_walk walk = view_walk(view, MNT_UPLOADS_IN_VIEW); (entry = view_next(&walk));)
        if (!tree_find(wanted, entry->path))
            tree_add(&changes, entry->path, NULL);
    for (size_t i = 0; i < tree_count(wanted); i++) {
        entry = tree_at(wanted, i);
        if (!entry_same(entry, view_find(view, entry->path)))
            tree_add(&changes, entry->path, entry);
    }
    return tree_build(&changes);
}

static void name_files(struct buf *note, const char *opening, const struct tree *changes,
                       bool exists)
{
    struct list paths = {0};
    struct buf names = {0};
    for (size_t i = 0; i < changes->count; i++)
        if (entry_exists(tree_at(changes, i)) == exists)
            list_take(&paths, mnt_from_view(tree_at(changes, i)->path));
    list_join(&names, &paths, MAX_NAMED);
    if (paths.count) {
        buf_end_line(note);
        buf_puts(note, opening);
        text_escape(note, names.data, names.size);
    }
    buf_release(&names);
    list_release(&paths);
}

/* A command that an earlier process has started may still be running, on the files as they were. */
static bool may_change_files(const struct job *job, enum job_step step)
{
    if (step == NEXT_RUN_TOOLS)
        return !tool_calls_may_have_started(&job->calls) || !vms_were_adopted(&job->vms);
    return step == NEXT_DELIVER_MESSAGE || step == NEXT_ASK_MODEL;
}

bool mounted_files_update(struct job *job, enum job_step step)
{
    const struct job_state *state = &job->state;
    /* A subagent gets the files with its parent's changes, which may be newer than its spec. */
    if (!state->spec.definition || state->spec.parent || !may_change_files(job, step))
        return false;
    struct tree *wanted = tree_from_json(json_get(state->spec.definition, "files"));
    struct tree *changes = wanted_changes(&state->view, wanted);
    tree_drop(wanted);
    if (!changes)
        return false;
    struct buf note = {0};
    cJSON *event = cJSON_CreateObject();
    name_files(&note, "The user has uploaded: ", changes, true);
    name_files(&note, "The user has removed: ", changes, false);
    json_set(event, "changes", tree_to_json(changes));
    json_set_string(event, "note", note.data);
    job_record(job, EVENT_CHANGES, event);
    buf_release(&note);
    tree_drop(changes);
    return true;
}
