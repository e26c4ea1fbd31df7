#include "store/job/state.h"

#include "base/clock.h"
#include "store/job/fold.h"

static void forget_earlier_bases(struct job_state *state)
{
    for (size_t i = 0; i < state->earlier_base_count; i++) {
        free(state->earlier_bases[i].commit);
        tree_drop(state->earlier_bases[i].changes);
        tree_drop(state->earlier_bases[i].applied);
    }
    free(state->earlier_bases);
}

void state_release(struct job_state *state)
{
    struct list *lists[] = {&state->left_out,       &state->refused,      &state->roots,
                            &state->warnings,       &state->memory_roots, &state->dropped,
                            &state->dropped_untold, &state->notes};
    char *texts[] = {state->model,
                     state->model_name,
                     state->reason,
                     state->parked_on,
                     state->answer,
                     state->plan,
                     state->non_answer,
                     state->decline_reason,
                     state->next_model,
                     state->compact_request,
                     state->earlier_end.reason};
    for (size_t i = 0; i < COUNT(lists); i++)
        list_release(lists[i]);
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    state_clear_conversation(state);
    list_release(&state->check_commands);
    map_release(&state->unstaged, NULL);
    cJSON_Delete(state->pending_messages);
    cJSON_Delete(state->relayed);
    cJSON_Delete(state->answer_to_relay);
    map_release(&state->subagents, NULL);
    tree_drop(state->handed);
    free(state->tried);
    job_spec_release(&state->spec);
    cJSON_Delete(state->prompt);
    cJSON_Delete(state->base);
    cJSON_Delete(state->published);
    cJSON_Delete(state->commits);
    tree_drop(state->published_changes);
    free(state->published_answer);
    cJSON_Delete(state->grade);
    cJSON_Delete(state->verdict);
    rubric_clear(&state->rubric);
    threads_release(&state->threads);
    view_release(&state->view);
    state_clear_rounds(state);
    forget_earlier_bases(state);
    tree_drop(state->outside);
    tree_drop(state->saved);
    saved_work_release(&state->saved_work);
    tree_drop(state->stale_reads);
    tree_drop(state->before_new_rules);
    cJSON_Delete(state->rebase);
    tree_drop(state->flagged);
    versions_release(&state->seen);
    map_release(&state->vms, vm_sync_state_free);
    map_release(&state->processes, free);
    map_release(&state->exited, NULL);
    map_release(&state->call_ids, NULL);
    *state = (struct job_state){0};
}

bool state_has_started(const struct job_state *state)
{
    return state->spec.attempt > 0;
}

bool state_has_ended(const struct job_state *state)
{
    return job_status_is_final(state->status);
}

const char *state_start_folder(const struct job_state *state)
{
    const char *start = or_empty(state->spec.start);
    return *start && !json_get(state->base, "workdir") ? start : NULL;
}

bool state_has_only_mnt(const struct job_state *state, const struct agent_config *agent)
{
    return agent->has_mnt && !job_spec_has_project(&state->spec) && !tree_count(state->view.base);
}

struct project_files state_project_files(const struct job_state *state)
{
    const char *start = state_start_folder(state);
    return (struct project_files){.base = state->view.base,
                                  .outside = state->outside,
                                  .prefix = (char *)json_string(state->base, "prefix", ""),
                                  .start = (char *)(start ? start : ""),
                                  .repos = json_get(state->base, "repos")};
}

cJSON *state_open_call(const struct job_state *state, const cJSON *after)
{
    cJSON *part = after ? after->next : cJSON_GetArrayItem(json_get(state->turn, "parts"), 0);
    while (part && (!part_is(part, "call") || json_get(part, "result")))
        part = part->next;
    return part;
}

uint32_t state_call_number(const struct job_state *state, const cJSON *call)
{
    uint32_t number = state->calls;
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(state->turn, "parts")) {
        number += part_is(part, "call");
        if (part == call)
            break;
    }
    return number;
}

/* The types that are missing change nothing but what state_apply reads from every event. */
static fold_function *const folds[EVENT_UNKNOWN + 1] = {
    [EVENT_START] = fold_start,       [EVENT_FORK] = fold_fork,
    [EVENT_PROMPT] = fold_prompt,     [EVENT_BASE] = fold_base,
    [EVENT_REBASE] = fold_rebase,     [EVENT_STEER] = fold_steer,
    [EVENT_MESSAGE] = fold_message,   [EVENT_REPLY] = fold_reply,
    [EVENT_DECISION] = fold_decision, [EVENT_RELAY] = fold_relay,
    [EVENT_THREAD] = fold_thread,     [EVENT_ANSWER] = fold_answer,
    [EVENT_RESULT] = fold_result,     [EVENT_CHANGES] = fold_changes,
    [EVENT_SAVED] = fold_saved,       [EVENT_SECRETS] = fold_secrets,
    [EVENT_CHECK] = fold_check,       [EVENT_EVALUATION] = fold_evaluation,
    [EVENT_VERDICT] = fold_verdict,   [EVENT_GRADE] = fold_grade,
    [EVENT_OVERFLOW] = fold_overflow, [EVENT_COMPACT_REQUEST] = fold_compact_request,
    [EVENT_COMPACT] = fold_compact,   [EVENT_REWIND] = fold_rewind,
    [EVENT_RECOVERY] = fold_recovery, [EVENT_MODEL] = fold_model,
    [EVENT_LIMIT] = fold_limit,       [EVENT_SETTINGS] = fold_settings,
    [EVENT_TRIED] = fold_tried,       [EVENT_NEXT] = fold_next,
    [EVENT_WARNING] = fold_warning,   [EVENT_PUBLISH] = fold_publish,
    [EVENT_COMMITS] = fold_commits,   [EVENT_END] = fold_end,
    [EVENT_RESUME] = fold_resume,
};

void state_apply(struct job_state *state, enum event_type type, cJSON *data)
{
    fold_function *fold = folds[type];
    bool kept = fold && fold(state, data);
    if (type == EVENT_REQUEST || event_type_ends_request(type))
        state->is_request_open = type == EVENT_REQUEST;
    struct usage usage = usage_from_json(json_get(data, "usage"));
    usage_add(&state->usage, &usage);
    if (!json_get(data, "of_subagents"))
        usage_add(&state->own_usage, &usage);
    usage_add(&state->usage_since_handed, &usage);
    state->seconds = json_number(data, "seconds", state->seconds);
    if (!kept)
        cJSON_Delete(data);
}

void state_append(struct job_state *state, struct append *append, enum event_type type, cJSON *data)
{
    *PUSH(append->events, append->count) =
        (struct event){.time = clock_wall(), .type = type, .data = json_text(data)};
    state_apply(state, type, data);
}

struct state_loader {
    struct job_state *state;
    struct log_cursor *cursor;
    int64_t last;
    bool paused;
    struct hash tree;
};

/* Reading pauses at each "base" event, so that its tree is loaded between two reads of the log.
 * Loading it here would need a second database connection. */
static void fold_event(void *context, const struct event *event)
{
    struct state_loader *state_loader = context;
    if (state_loader->paused || event->seq > state_loader->last)
        return;
    cJSON *data = json_parse_text(event->data);
    if (event->type == EVENT_BASE)
        state_loader->paused = hash_parse(json_string(data, "tree", NULL), &state_loader->tree);
    state_loader->cursor->seq = event->seq;
    state_loader->cursor->time = event->time;
    state_loader->cursor->bytes += strlen(event->data);
    state_apply(state_loader->state, event->type, data);
}

int state_load(struct job_state *state, struct store *store, const char *key, struct error *err)
{
    return state_catch_up(state, &(struct log_cursor){0}, store, key, err);
}

int state_catch_up(struct job_state *state, struct log_cursor *cursor, struct store *store,
                   const char *key, struct error *err)
{
    return state_catch_up_to(state, cursor, INT64_MAX, store, key, err);
}

int state_catch_up_to(struct job_state *state, struct log_cursor *cursor, int64_t last,
                      struct store *store, const char *key, struct error *err)
{
    struct state_loader state_loader = {.state = state, .cursor = cursor, .last = last};
    do {
        struct tree *base = NULL;
        if (state_loader.paused && tree_load(&store->blobs, &state_loader.tree, &base, err) < 0)
            return -1;
        if (state_loader.paused)
            tree_set(&state->view.base, base);
        state_loader.paused = false;
        if (store_events(store, key, cursor->seq, fold_event, &state_loader, err) < 0)
            return -1;
    } while (state_loader.paused);
    return 0;
}
