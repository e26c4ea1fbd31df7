/* The inbox message that makes an ended job continue on a folder as it is now. A user gives that
 * folder as an "upload", and the operator as a "folder" with its "include". */
#include "actors/service/internal.h"
#include "base/path.h"
#include "store/job/state.h"

static bool is_from_job(const struct job_state *state, const struct entry *entry)
{
    if (!entry->mode && !path_problem(entry->path))
        return true;
    for (size_t i = 0; i < state->round_count; i++) {
        const struct entry *own = tree_find(state->rounds[i], entry->path);
        if (entry_exists(own) && entry_same(own, entry) && own->size == entry->size)
            return true;
    }
    return false;
}

/* A user may list only the job's own files, so that a hash leads nobody to another user's file. */
static int check_applied(const struct service_call *call, const struct tree *applied,
                         struct error *err)
{
    struct job_state state = {0};
    int result = state_load(&state, call->store, service_job_key(call), err);
    if (result == 0 &&
        (!state_has_ended(&state) || job_status_is_active(job_status_get(call->job))))
        result = error_set(err, ERR_CONFLICT, "Wait for it, or send the text alone.",
                           "only a job that has ended can continue on a new upload");
    for (size_t i = 0; result == 0 && i < tree_count(applied); i++)
        if (!is_from_job(&state, tree_at(applied, i)))
            result = error_set(err, ERR_USAGE, NULL,
                               "in \"applied\", \"%.300s\" is not a file that the job made",
                               tree_at(applied, i)->path);
    state_release(&state);
    return result;
}

int rebase_message_make(struct service_call *call, char **text, struct error *err)
{
    const cJSON *upload = json_get(call->params, "upload");
    const char *folder = param_text(call, "folder");
    *text = NULL;
    if (!upload && !folder && json_get(call->params, "applied"))
        return error_set(err, ERR_USAGE, NULL, "\"applied\" needs an \"upload\"");
    if (!upload && !folder)
        return 0;
    struct tree *applied = tree_from_json(json_get(call->params, "applied"));
    struct job_spec project = {.folder = xstrdup(folder)};
    int result = 0;
    if (folder)
        json_strings(json_get(call->params, "include"), &project.include);
    else if (check_applied(call, applied, err) < 0 ||
             upload_to_spec(call, upload, &project, err) < 0)
        result = -1;
    cJSON *message = job_spec_to_json(&project);
    json_set(message, "applied", tree_to_json(applied));
    if (json_bool(call->params, "if_changed", false))
        json_set_bool(message, "if_changed", true);
    if (result == 0)
        *text = json_text(message);
    cJSON_Delete(message);
    job_spec_release(&project);
    tree_drop(applied);
    return result;
}
