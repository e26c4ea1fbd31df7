/* The events that add to the conversation or rewrite it. */
#include <stdio.h>

#include "store/job/fold.h"
#include "store/job/settings.h"

static void clear_updates(struct job_state *state)
{
    list_release(&state->instructions_given);
    string_set(&state->date, NULL);
    state->was_told_of_plan_mode = false;
}

void state_clear_conversation(struct job_state *state)
{
    clear_updates(state);
    conversation_release(&state->conversation);
    recovery_release(&state->recovery);
    state->freed_entries = 0;
}

static void add_entry(struct job_state *state, cJSON *entry)
{
    *PUSH(state->conversation.entries, state->conversation.count) = entry;
}

static void add_message(struct job_state *state, const char *from, const char *text,
                        const cJSON *images)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "from", from);
    json_set_string(message, "text", text);
    message_set_images(message, images);
    recovery_note_message(state, message);
    add_entry(state, message);
    state->finished = false;
    state->declined = false;
    state->needs_nudge = false;
    state->check_passed = false;
}

void state_add_message(struct job_state *state, const char *from, const char *text)
{
    add_message(state, from, text, NULL);
}

void state_add_task(struct job_state *state)
{
    const cJSON *rubric = rubric_is_open(&state->rubric) ? state->rubric.given : NULL;
    char *text = rubric_add_to_message(rubric, or_empty(state->spec.task));
    add_message(state, "person", text, state->spec.images);
    free(text);
}

/* A prompt that is made after the base already contains the base's warnings, so they are not
 * repeated as notes. */
bool fold_prompt(struct job_state *state, cJSON *data)
{
    cJSON_Delete(state->prompt);
    state->prompt = data;
    state->has_unlisted_tools = settings_tools(&state->spec) != NULL;
    struct list notes = state->notes;
    state->notes = (struct list){0};
    for (size_t i = 0; i < notes.count; i++)
        if (!starts_with(notes.items[i], "Warning: "))
            list_add(&state->notes, notes.items[i]);
    list_release(&notes);
    return true;
}

/* A grader has finished once it has given its verdict. */
static void note_verdict(struct job_state *state, const cJSON *data)
{
    if (!json_get(data, "verdict"))
        return;
    replace_json(&state->verdict, cJSON_Duplicate(json_get(data, "verdict"), true));
    state->finished = true;
}

bool fold_reply(struct job_state *state, cJSON *data)
{
    struct buf text = {0};
    const cJSON *part;
    bool has_calls = false, cut = json_bool(data, "cut", false), broken = false;
    cJSON_ArrayForEach(part, json_get(data, "parts")) {
        if (part_is(part, "text"))
            buf_printf(&text, "%s%s", text.size ? "\n" : "", json_string(part, "text", ""));
        if (part_is(part, "call"))
            map_add(&state->call_ids, json_string(part, "id", ""));
        state->wrote_redaction_mark |= strstr(json_string(part, "arguments", ""), "***") != NULL;
        has_calls |= part_is(part, "call");
        broken |= json_get(part, "broken") != NULL;
    }
    string_set(&state->non_answer, json_string(data, "non_answer", NULL));
    if (!text_is_blank(buf_text(&text)) && !state->non_answer)
        string_set(&state->answer, text.data);
    buf_release(&text);
    replace_json(&state->grade, NULL);
    recovery_note_reply(state, data);
    add_entry(state, data);
    state->turns++;
    state->turn = has_calls ? data : NULL;
    state->turn_checksum = CHECKSUM_START;
    state->declined = json_bool(data, "refused", false);
    string_set(&state->decline_reason, json_string(data, "reason", NULL));
    state->needs_nudge = !has_calls && (cut || state->non_answer);
    state->finished = !has_calls && !state->needs_nudge;
    state->truncated_in_a_row = broken || (cut && !has_calls) ? state->truncated_in_a_row + 1 : 0;
    state->non_answers = state->needs_nudge ? state->non_answers + !cut : 0;
    state->last_tokens = json_count(json_get(data, "usage"), "input", 0);
    state->last_request_size = (size_t)json_count(data, "weight", 0);
    state->overflows = 0;
    state->must_shrink = false;
    note_verdict(state, data);
    if (state->rubric.result == RUBRIC_SATISFIED) /* the verdict was on earlier work */
        state->rubric.result = RUBRIC_OPEN;
    return true;
}

/* Adds a call and its result to the turn's checksum, which detects a model that repeats itself.
 * Results arrive in any order, so their checksums are summed. The end of a long text is left out,
 * since it may name a log file that differs each time. */
static void add_to_turn_checksum(struct job_state *state, const cJSON *call, const cJSON *data)
{
    const cJSON *changed = json_get(data, json_get(data, "changes") ? "changes" : "remembered");
    char *changes = changed ? json_text(changed) : NULL;
    const char *texts[] = {json_string(call, "name", ""), json_string(call, "arguments", ""),
                           changes ? changes : ""};
    const char *output = json_string(data, "text", "");
    size_t size = strlen(output);
    uint64_t sum = checksum(CHECKSUM_START, output, size > 4000 ? size - 200 : size);
    for (size_t i = 0; i < COUNT(texts); i++)
        sum = checksum(sum, texts[i], strlen(texts[i]) + 1);
    state->turn_checksum += json_bool(data, "waited", false) ? state->turns : sum;
    free(changes);
}

static void close_turn(struct job_state *state)
{
    bool seen = false;
    for (size_t i = 0; i < MAX_CYCLE; i++)
        seen |= state->recent_checksums[i] == state->turn_checksum;
    state->recent_checksums[state->turns % MAX_CYCLE] = state->turn_checksum;
    state->repeats = seen ? state->repeats + 1 : 0;
    state->warned_of_repeats &= seen;
    state->calls = state_call_number(state, NULL);
    state->turn = NULL;
}

static cJSON *open_call_of(const struct job_state *state, const cJSON *data)
{
    cJSON *call = state_open_call(state, NULL);
    while (call && !streq(json_string(call, "id", ""), json_string(data, "call", "")))
        call = state_open_call(state, call);
    return call;
}

bool fold_result(struct job_state *state, cJSON *data)
{
    cJSON *call = open_call_of(state, data);
    if (!call)
        return false;
    fold_changes(state, data);
    add_to_turn_checksum(state, call, data);
    json_strings(json_get(data, "instructions"), &state->instructions_given);
    replace_json(&state->relayed, NULL);
    if (json_get(data, "of_subagents"))
        threads_note_billed(&state->threads, state_call_number(state, call), false);
    uint32_t subagent = (uint32_t)json_count(data, "subagent", 0);
    if (subagent && !threads_is_archived(&state->threads, subagent))
        map_add(&state->subagents, number_key(subagent).text);
    if (json_get(data, "plan"))
        string_set(&state->plan, json_string(data, "plan", ""));
    const cJSON *exited;
    cJSON_ArrayForEach(exited, json_get(data, "exited"))
        map_add(&state->exited, exited->string);
    if (json_get(data, "process")) {
        char id[24];
        snprintf(id, sizeof id, "%u", state_call_number(state, call));
        free(map_put(&state->processes, id,
                     xstrdup(json_string(json_get(data, "vm"), "entry", ""))));
    }
    cJSON *result = json_set(call, "result", cJSON_CreateObject());
    static const char *const shown[] = {"text", "error", "image", "recalled"};
    for (size_t i = 0; i < COUNT(shown); i++)
        if (json_get(data, shown[i]))
            json_set(result, shown[i], cJSON_DetachItemFromObjectCaseSensitive(data, shown[i]));
    if (!state_open_call(state, NULL))
        close_turn(state);
    note_verdict(state, data);
    return false;
}

bool fold_decision(struct job_state *state, cJSON *data)
{
    cJSON *call = open_call_of(state, data);
    return call && json_set(call, "decision", data);
}

bool fold_relay(struct job_state *state, cJSON *data)
{
    replace_json(&state->relayed, data);
    return true;
}

bool fold_answer(struct job_state *state, cJSON *data)
{
    if (json_get(data, "job")) {
        replace_json(&state->relayed, NULL);
        threads_note_answer(&state->threads, data);
        return false;
    }
    if (!json_get(data, "call")) {
        replace_json(&state->relayed, NULL);
        replace_json(&state->answer_to_relay, data);
        return true;
    }
    json_set_string(data, "then", json_bool(data, "approved", false) ? "allow" : "deny");
    return fold_decision(state, data);
}

bool fold_steer(struct job_state *state, cJSON *data)
{
    if (state->earlier_end.is_set)
        state_begin_round(state);
    if (!state->pending_messages)
        state->pending_messages = cJSON_CreateArray();
    cJSON_AddItemToArray(state->pending_messages, data);
    state->inbox_done = MAX(state->inbox_done, json_count(data, "mail", 0));
    return true;
}

/* Moves the message that was just added to the task's place. */
static void replace_task(struct job_state *state, const cJSON *data)
{
    struct conversation *conversation = &state->conversation;
    string_set(&state->spec.task, json_string(data, "text", ""));
    replace_json(&state->spec.images, cJSON_Duplicate(json_get(data, "images"), true));
    if (conversation->count > 1) {
        cJSON_Delete(conversation->entries[0]);
        conversation->entries[0] = conversation->entries[--conversation->count];
    }
    rubric_clear(&state->rubric);
    state->needs_task = false;
    state->rewrites++;
}

bool fold_message(struct job_state *state, cJSON *data)
{
    char *text = rubric_add_to_message(json_get(data, "rubric"), json_string(data, "text", ""));
    add_message(state, json_string(data, "from", "harness"), text, json_get(data, "images"));
    free(text);
    state->warned_of_repeats |= json_bool(data, "about_repeats", false);
    if (json_get(data, "date"))
        string_set(&state->date, json_string(data, "date", ""));
    state->was_told_of_plan_mode = json_bool(data, "plan_mode", state->was_told_of_plan_mode);
    state->was_told_of_lost_work |= json_bool(data, "about_lost_work", false);
    if (json_bool(data, "notes", false))
        list_release(&state->notes);
    if (!streq(json_string(data, "from", ""), "person"))
        return false;
    if (state->needs_task)
        replace_task(state, data);
    rubric_note_message(&state->rubric, json_get(data, "rubric"), json_string(data, "text", ""));
    state->was_told_of_lost_work = false;
    list_release(&state->dropped_untold);
    cJSON_DeleteItemFromArray(state->pending_messages, 0);
    if (!cJSON_GetArraySize(state->pending_messages))
        replace_json(&state->pending_messages, NULL);
    state->repeats = 0;
    state->truncated_in_a_row = 0;
    state->checks_failed = 0;
    state->overflows = 0;
    state->non_answers = 0;
    /* The person may have configured a larger window meanwhile. If not, one refused request finds
     * the limit again. */
    state->max_request_size = 0;
    return false;
}

static void note_check(struct job_state *state, const cJSON *data, bool passed)
{
    state->check_passed = passed;
    state->check_status = passed ? CHECK_PASSING : CHECK_NOT_PASSING;
    list_release(&state->check_commands);
    json_strings(json_get(data, "commands"), &state->check_commands);
}

bool fold_check(struct job_state *state, cJSON *data)
{
    note_check(state, data, json_bool(data, "passed", false));
    if (!state->check_passed) {
        state->checks_failed++;
        state_add_message(state, "harness", json_string(data, "text", ""));
    }
    return false;
}

bool fold_tried(struct job_state *state, cJSON *data)
{
    char *text = xformat(
        "An earlier attempt made the changes that are in your workspace. Its answer was:\n%s",
        json_string(data, "answer", "(none)"));
    state_add_message(state, "harness", text);
    string_set(&state->tried, json_string(data, "kept", ""));
    string_set(&state->answer, json_string(data, "answer", NULL));
    replace_json(&state->relayed, NULL);
    state->tried_turns = (size_t)json_count(data, "turns", 0);
    state->finished = job_status_get(data) == JOB_DONE;
    if (state->finished || job_status_get(data) == JOB_CHECK_FAILED)
        note_check(state, data, state->finished);
    free(text);
    return false;
}

bool fold_recovery(struct job_state *state, cJSON *data)
{
    recovery_apply(state, data);
    if (json_get(data, "summary"))
        clear_updates(state);
    return false;
}

bool fold_overflow(struct job_state *state, cJSON *data)
{
    recovery_apply(state, data);
    state->max_request_size = (size_t)json_count(data, "ceiling", 0);
    state->overflows++;
    state->must_shrink = true;
    return false;
}

bool fold_compact_request(struct job_state *state, cJSON *data)
{
    string_set(&state->compact_request, json_string(data, "text", NULL));
    return false;
}

bool fold_compact(struct job_state *state, cJSON *data)
{
    if (json_bool(data, "requested", false))
        string_set(&state->compact_request, NULL);
    conversation_compact(&state->conversation, data);
    clear_updates(state);
    state->rewrites++;
    state->must_shrink = false;
    return false;
}

bool fold_model(struct job_state *state, cJSON *data)
{
    const char *model = json_string(data, "model", "");
    if (json_bool(data, "later", false)) {
        string_set(&state->next_model, model);
        return false;
    }
    if (json_bool(data, "chosen", false)) {
        string_set(&state->next_model, NULL);
        string_set(&state->spec.model, model);
    }
    string_set(&state->model, model);
    string_set(&state->model_name, json_string(data, "model_name", ""));
    recovery_note_new_model(state);
    state->rewrites++;
    state->max_request_size = 0;
    state->last_request_size = 0;
    return false;
}
