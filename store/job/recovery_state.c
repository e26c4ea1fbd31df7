#include "store/job/recovery_state.h"

#include "store/job/recovery_edits.h"
#include "store/job/state.h"

const char *const recovery_step_names[STEP_COUNT] = {
    [STEP_FIELD] = "field",           [STEP_MESSAGES] = "messages",
    [STEP_NEW_IMAGES] = "new_images", [STEP_REASONING] = "reasoning",
    [STEP_IMAGES] = "images",         [STEP_SMALLER] = "smaller",
    [STEP_NEW_OUTPUT] = "new_output", [STEP_TURNS] = "turns",
    [STEP_NOTES] = "notes",           [STEP_ALL_MESSAGES] = "all_messages",
    [STEP_GIVE_UP] = "give_up",       [STEP_BLOCKED] = "blocked",
    [STEP_OLD_IMAGES] = "old_images", [STEP_UNWANTED_IMAGES] = "unwanted_images",
};

static void copy_conversation(struct conversation *to, const struct conversation *from)
{
    conversation_release(to);
    for (size_t i = 0; i < from->count; i++)
        *PUSH(to->entries, to->count) = cJSON_Duplicate(from->entries[i], true);
}

static void set_toggled(struct job_state *state, unsigned toggled)
{
    if (state->prompt)
        json_set_number(state->prompt, "toggled", toggled);
}

static unsigned toggled_of(const struct job_state *state)
{
    return (unsigned)json_count(state->prompt, "toggled", 0);
}

static void restore_conversation(struct job_state *state)
{
    copy_conversation(&state->conversation, &state->recovery.original);
    state->max_request_size = state->recovery.original_max_request_size;
    /* A running job that has freed its sent turns has freed its prompt too, and must still reload
     * that. */
    if (state->freed_entries)
        state->freed_entries = state->conversation.count;
    state->rewrites++;
}

static void begin_step(struct job_state *state, enum recovery_step step, const cJSON *event)
{
    struct recovery *recovery = &state->recovery;
    if (!recovery->original.count) {
        copy_conversation(&recovery->original, &state->conversation);
        recovery->original_max_request_size = state->max_request_size;
        recovery->original_toggled = toggled_of(state);
        recovery->refused_size = (size_t)json_count(event, "weight", 0);
    }
    /* A person's messages stay removed only if removing them is what helps. */
    if (recovery->last_step_took_messages)
        restore_conversation(state);
    recovery->last_step_took_messages = step == STEP_MESSAGES;
    recovery->tried |= 1U << step;
    recovery->shrinks += step == STEP_SMALLER;
    recovery->last_step_shrank = step == STEP_SMALLER;
    recovery->is_too_long = json_bool(event, "too_long", false);
    string_set(&recovery->cause, json_string(event, "reason", NULL));
    state->must_shrink = false;
}

static void end_recovery(struct recovery *recovery)
{
    struct recovery rest = {.suspect_size = recovery->suspect_size,
                            .failures = recovery->failures,
                            .has_new_messages = recovery->has_new_messages};
    recovery_release(recovery);
    *recovery = rest;
}

static void count_refusal(struct job_state *state, bool is_blocked)
{
    for (size_t i = 0; i < state->conversation.count; i++) {
        cJSON *entry = state->conversation.entries[i];
        if (json_get(entry, "new"))
            json_set_number(entry, "refused", json_number(entry, "refused", 0) + 1);
    }
    state->recovery.is_blocked = is_blocked;
    state->recovery.failures++;
}

void recovery_undo(struct job_state *state)
{
    if (!state->recovery.original.count)
        return;
    restore_conversation(state);
    set_toggled(state, state->recovery.original_toggled);
    end_recovery(&state->recovery);
    state->must_shrink = false;
    state->overflows = 0;
}

static void toggle(struct job_state *state, int64_t field)
{
    if (field >= FIELD_COUNT)
        return;
    state->recovery.toggles[field]++;
    set_toggled(state, toggled_of(state) ^ 1U << field);
}

static void remove_all_turns(struct conversation *conversation, const cJSON *event)
{
    conversation_summarize(conversation, conversation->count, json_string(event, "summary", ""));
}

/* Each policy block ends the job, so a person has chosen to continue. More is removed each time.
 * Their own message is kept at first, since their next one may explain it. */
static void remove_blocked(struct job_state *state, const cJSON *event)
{
    struct conversation *conversation = &state->conversation;
    unsigned failures = state->recovery.failures;
    if (failures == 1)
        remove_new_output(conversation,
                          "[The output was removed: the provider's policy blocked the request that "
                          "had it. Do not fetch it again unless the user asks you to.]");
    else if (failures == 2 && conversation_refused_bytes(conversation, 2))
        remove_refused_messages(conversation, 2);
    else if (failures == 2)
        remove_newest_turn(conversation, "[A turn of yours was removed here: the provider's policy "
                                         "blocked the requests that had it. Its calls have run.]");
    else
        remove_all_turns(conversation, event);
    if (failures > 3)
        remove_earlier_messages(conversation);
    state->recovery.is_blocked = false;
}

void recovery_apply(struct job_state *state, const cJSON *event)
{
    struct conversation *conversation = &state->conversation;
    enum recovery_step step = 0;
    while (step < STEP_COUNT && !streq(recovery_step_names[step], json_string(event, "step", "")))
        step++;
    if (step < STEP_GIVE_UP)
        begin_step(state, step, event);
    state->rewrites += step != STEP_SMALLER && step != STEP_COUNT;
    switch (step) {
    case STEP_FIELD:
        toggle(state, json_count(event, "field", FIELD_COUNT));
        break;
    case STEP_MESSAGES:
        remove_refused_messages(conversation, 1);
        break;
    case STEP_NEW_IMAGES:
        remove_new_images(conversation);
        break;
    case STEP_REASONING:
        remove_reasoning(conversation);
        break;
    case STEP_IMAGES:
        remove_old_images(conversation, 0, 0, "the provider refused the request that had it.");
        break;
    case STEP_NEW_OUTPUT:
        restore_conversation(state);
        remove_new_output(
            conversation,
            "[The output was removed, because the provider refused the request that had "
            "it. What was run has taken effect. If you need the output, get it in smaller parts or "
            "another way.]");
        break;
    case STEP_TURNS:
    case STEP_NOTES:
        remove_all_turns(conversation, event);
        break;
    case STEP_ALL_MESSAGES:
        remove_earlier_messages(conversation);
        break;
    case STEP_GIVE_UP:
        recovery_undo(state);
        count_refusal(state, json_bool(event, "blocked", false));
        break;
    case STEP_BLOCKED:
        remove_blocked(state, event);
        break;
    case STEP_OLD_IMAGES: /* down to half the limit, so that the cache does not miss on every turn
                           */
        remove_old_images(conversation, MAX_IMAGES / 2, MAX_IMAGE_BYTES / 2,
                          "a request can hold only so many. Read it again if you need it.");
        break;
    case STEP_UNWANTED_IMAGES:
        remove_old_images(conversation, 0, 0, "this model is set to take no images.");
        break;
    case STEP_SMALLER: /* a compaction follows */
    case STEP_COUNT:
        break;
    }
}

void recovery_note_message(struct job_state *state, cJSON *message)
{
    struct conversation *original = &state->recovery.original;
    json_set_bool(message, "new", true);
    state->recovery.has_new_messages = true;
    if (original->count)
        *PUSH(original->entries, original->count) = cJSON_Duplicate(message, true);
}

/* If a smaller request got past one unexplained refusal, that may have been chance. The size limit
 * is kept only after a second one. */
static void keep_or_restore_size_limit(struct job_state *state)
{
    struct recovery *recovery = &state->recovery;
    if (recovery->last_step_shrank && (recovery->is_too_long || recovery->suspect_size))
        return;
    state->max_request_size = recovery->original_max_request_size;
    if (recovery->last_step_shrank)
        recovery->suspect_size = recovery->refused_size;
}

void recovery_note_reply(struct job_state *state, const cJSON *reply)
{
    struct recovery *recovery = &state->recovery;
    if ((size_t)json_count(reply, "weight", 0) >= recovery->suspect_size)
        recovery->suspect_size = 0;
    if (recovery->original.count)
        keep_or_restore_size_limit(state);
    end_recovery(recovery);
    if (json_bool(reply, "refused", false)) {
        count_refusal(state, true);
        return;
    }
    for (size_t i = 0; recovery->has_new_messages && i < state->conversation.count; i++)
        cJSON_DeleteItemFromObjectCaseSensitive(state->conversation.entries[i], "new");
    recovery->has_new_messages = false;
    recovery->failures = 0;
}

void recovery_note_new_model(struct job_state *state)
{
    struct recovery *recovery = &state->recovery;
    recovery_undo(state);
    recovery->suspect_size = 0;
    recovery->failures = 0;
    state->must_shrink = false;
    set_toggled(state, 0);
}

void recovery_release(struct recovery *recovery)
{
    conversation_release(&recovery->original);
    free(recovery->cause);
    *recovery = (struct recovery){0};
}
