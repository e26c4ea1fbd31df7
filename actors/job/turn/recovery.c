#include "actors/job/turn/recovery.h"

#include "actors/job/turn/compaction.h"
#include "store/job/recovery_edits.h"

/* How often a request is made smaller. If the provider gives no reason: twice before its newest
 * output is suspected, and five times in all. If it says that the request is too long: eight. */
#define FIRST_SHRINKS 2
#define MAX_SHRINKS 5
#define MAX_SHRINKS_IF_TOO_LONG 8
/* Messages that are smaller than this cannot be what makes a request too large. */
#define MIN_SUSPECT_BYTES 2000

/* What the user is told of each step. */
static const char *const actions[STEP_COUNT] = {
    [STEP_FIELD] = "trying again with that field changed",
    [STEP_MESSAGES] = "trying again without the message that was refused before",
    [STEP_NEW_IMAGES] = "trying again without the newest images",
    [STEP_REASONING] = "trying again without the model's earlier reasoning",
    [STEP_IMAGES] = "trying again without any image",
    [STEP_SMALLER] = "trying a smaller request",
    [STEP_NEW_OUTPUT] = "trying again without the newest output",
    [STEP_TURNS] = "trying again without the earlier turns",
    [STEP_NOTES] = "trying again without the plan and the names of changed files",
    [STEP_ALL_MESSAGES] = "trying again with only the task and your last message",
    [STEP_BLOCKED] = "removed what the provider may have blocked; the model is told",
    [STEP_OLD_IMAGES] = "removed old images, to stay within the provider's limits",
    [STEP_UNWANTED_IMAGES] = "removed the images, since this model takes none",
};

/* Returns the fields that have been changed and then changed back, and so are not tried again. */
static unsigned exhausted_fields(const struct recovery *recovery)
{
    unsigned fields = 0;
    for (unsigned field = 0; field < FIELD_COUNT; field++)
        if (recovery->toggles[field] >= 2)
            fields |= 1U << field;
    return fields;
}

static bool is_untried(const struct recovery *recovery, enum recovery_step step)
{
    return !(recovery->tried & 1U << step);
}

static enum recovery_step step_if_too_long(const struct job_state *state,
                                           const struct request *request, bool can_shrink)
{
    const struct recovery *recovery = &state->recovery;
    /* The request fits the window, so the provider's limit must be on bytes, which images use up.
     */
    if (is_untried(recovery, STEP_IMAGES) && request->image_bytes > request_size(request) / 2 &&
        (double)request_estimated_size(request) < (double)request->context)
        return STEP_IMAGES;
    if (can_shrink && recovery->shrinks < MAX_SHRINKS_IF_TOO_LONG)
        return STEP_SMALLER;
    return STEP_TURNS;
}

static enum recovery_step step_if_unexplained(const struct job_state *state,
                                              const struct request *request, bool can_shrink)
{
    const struct recovery *recovery = &state->recovery;
    const struct conversation *whole =
        recovery->original.count ? &recovery->original : &state->conversation;
    can_shrink &= request_estimated_size(request) - request->head_size >= MIN_SUSPECT_BYTES;
    if (is_untried(recovery, STEP_NEW_IMAGES) && request->has_new_images)
        return STEP_NEW_IMAGES;
    if (is_untried(recovery, STEP_REASONING) && request->reasoning_bytes)
        return STEP_REASONING;
    if (is_untried(recovery, STEP_IMAGES) && request->images)
        return STEP_IMAGES;
    if (can_shrink && recovery->shrinks < FIRST_SHRINKS)
        return STEP_SMALLER;
    if (is_untried(recovery, STEP_NEW_OUTPUT) && conversation_has_new_output(whole))
        return STEP_NEW_OUTPUT;
    if (can_shrink && recovery->shrinks < MAX_SHRINKS)
        return STEP_SMALLER;
    /* A message from a person is a likelier cause than the earlier turns, so the job stops here. If
     * their next message is refused too, it tries the remaining steps. */
    if (conversation_refused_bytes(whole, 0) && !recovery->failures)
        return STEP_GIVE_UP;
    return STEP_TURNS;
}

static enum recovery_step choose_step(const struct job_state *state, const struct request *request,
                                      bool is_too_long, bool can_shrink)
{
    const struct recovery *recovery = &state->recovery;
    size_t suspect = conversation_refused_bytes(&state->conversation, 1);
    if (is_untried(recovery, STEP_MESSAGES) && suspect > (is_too_long ? MIN_SUSPECT_BYTES : 0))
        return STEP_MESSAGES;
    if (!state->turns)
        return STEP_GIVE_UP;
    if (!is_untried(recovery, STEP_TURNS)) {
        if (is_untried(recovery, STEP_NOTES))
            return STEP_NOTES;
        bool has_more = recovery->failures && is_untried(recovery, STEP_ALL_MESSAGES);
        return has_more ? STEP_ALL_MESSAGES : STEP_GIVE_UP;
    }
    if (is_too_long)
        return step_if_too_long(state, request, can_shrink);
    return step_if_unexplained(state, request, can_shrink);
}

static cJSON *event_for(enum recovery_step step, const char *cause)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "step", recovery_step_names[step]);
    if (!actions[step])
        return event;
    char *text = xformat("%s%s%s", cause ? cause : "", cause ? "; " : "", actions[step]);
    json_set_string(event, "text", text);
    if (cause)
        json_set_string(event, "reason", cause);
    free(text);
    return event;
}

cJSON *recovery_next_step(const struct job_state *state, const struct request *request,
                          const struct refused_request *refusal, enum event_type *type)
{
    const struct recovery *recovery = &state->recovery;
    const char *cause = refusal ? refusal->error.cause : recovery->cause;
    bool is_too_long = refusal ? refusal->error.kind == ERR_TOO_LONG : recovery->is_too_long;
    enum optional_field field = FIELD_COUNT;
    if (refusal && !is_too_long)
        field = request_named_field(request, cause, exhausted_fields(recovery));
    enum recovery_step step = STEP_FIELD;
    if (field == FIELD_COUNT)
        step = choose_step(state, request, is_too_long, refusal != NULL);
    if (step == STEP_GIVE_UP)
        return NULL;
    cJSON *event = event_for(step, cause);
    *type = step == STEP_SMALLER ? EVENT_OVERFLOW : EVENT_RECOVERY;
    json_set_bool(event, "too_long", is_too_long);
    if (refusal)
        json_set_number(event, "weight", (double)refusal->request_size);
    if (refusal && step == STEP_SMALLER)
        json_set_number(event, "ceiling",
                        (double)compaction_max_request_size(state, refusal->request_size));
    if (step == STEP_FIELD)
        json_set_number(event, "field", field);
    if (step == STEP_TURNS || step == STEP_NOTES)
        json_set(event, "summary", compaction_note_for_all_turns(state, step == STEP_TURNS));
    return event;
}

cJSON *recovery_give_up(bool is_blocked)
{
    cJSON *event = event_for(STEP_GIVE_UP, NULL);
    json_set_bool(event, "blocked", is_blocked);
    return event;
}

bool recovery_is_due(const struct job_state *state, const struct request *request)
{
    return state->recovery.is_blocked || request->has_unsent_images ||
           request->images > MAX_IMAGES || request->image_bytes > MAX_IMAGE_BYTES;
}

cJSON *recovery_due_step(const struct job_state *state, const struct request *request)
{
    if (!state->recovery.is_blocked)
        return event_for(request->has_unsent_images ? STEP_UNWANTED_IMAGES : STEP_OLD_IMAGES, NULL);
    cJSON *event = event_for(STEP_BLOCKED, NULL);
    if (state->recovery.failures >= 3)
        json_set(event, "summary", compaction_note_for_all_turns(state, false));
    return event;
}
