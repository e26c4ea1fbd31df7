/* A message that makes an ended job continue on a new upload. */
#include "actors/service/handlers.h"
#include "base/path.h"
#include "store/job/state.h"

/* Only the job's own files are accepted, so that a hash leads nobody to another's file. */
static bool is_from_job(const struct job_state *state, const struct entry *entry)
{
    bool found = !entry->mode && !path_problem(entry->path);
    for (size_t i = 0; !found && i < state->round_count; i++) {
        const struct entry *own = tree_find(state->rounds[i], entry->path);
        found = entry_exists(own) && entry_same(own, entry) && own->size == entry->size;
    }
    return found;
}

static int check_applied(struct api_call *call, const struct tree *applied, struct error *err)
{
    struct job_state state = {0};
    enum job_status status = job_status_get(call->job);
    int result = state_load(&state, call->store, api_job_key(call), err);
    if (result == 0 && (!state_has_ended(&state) || status == JOB_QUEUED || status == JOB_RUNNING))
        result = error_set(err, ERR_CONFLICT, "Wait for it, or send the text alone.",
                           "only a job that has ended can continue on a new upload");
    for (size_t i = 0; result == 0 && i < tree_count(applied); i++)
        if (!is_from_job(&state, &applied->entries[i]))
            result = error_set(err, ERR_USAGE, NULL,
                               "in \"applied\", \"%.300s\" is not a file that the job made",
                               applied->entries[i].path);
    state_release(&state);
    return result;
}

int rebase_message_make(struct api_call *call, char **text, struct error *err)
{
    const cJSON *upload = json_get(call->json, "upload"), *given = json_get(call->json, "applied");
    *text = NULL;
    if (!upload)
        return given ? error_set(err, ERR_USAGE, NULL, "\"applied\" needs an \"upload\"") : 0;
    struct tree *applied = tree_from_json(given);
    cJSON *inbox_message = cJSON_CreateObject();
    json_set(inbox_message, "applied", tree_to_json(applied));
    if (check_applied(call, applied, err) == 0 &&
        upload_to_spec(call, upload, inbox_message, err) == 0)
        *text = json_text(inbox_message);
    cJSON_Delete(inbox_message);
    tree_drop(applied);
    return *text ? 0 : -1;
}
