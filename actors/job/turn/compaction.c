#include "actors/job/turn/compaction.h"

#include "actors/model/dialect.h"
#include "base/embed.h"
#include "base/mnt.h"
#include "base/text.h"

EMBED(embedded_summary_prompt, "actors/job/turn/summary_prompt.md");

#define MIN_RESULT 400
/* The bytes of JSON around each message and each part of one. */
#define OVERHEAD 90

/* Returns the max size of a request, based on the tokens that the provider counted for the last. */
static size_t budget_of(const struct job_state *state, const struct request *request)
{
    double window = (double)request->context, output = (double)request_max_output(request);
    double tokens = MIN(0.85 * window, window - MIN(output, window / 4)), bytes = tokens * 3.5;
    double counted = (double)state->last_tokens, size = (double)state->last_request_size;
    if (counted > 0 && size > 0)
        bytes = MIN(counted > tokens ? size * tokens / counted : size + (tokens - counted) * 3,
                    tokens * 5);
    return state->max_request_size ? MIN((size_t)bytes, state->max_request_size) : (size_t)bytes;
}

/* Returns the size of the text in a request, where some characters are escaped. */
static size_t size_of_text(const char *text)
{
    size_t size = 0;
    for (; *text; text++)
        size += *text == '\n' || *text == '"' || *text == '\\' || *text == '\t' ? 2 : 1;
    return size;
}

/* Returns how much it would save to shorten each of an entry's results to `max` bytes. */
static size_t saving_of(const cJSON *entry, size_t max)
{
    size_t saving = 0;
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(entry, "parts")) {
        const cJSON *result = json_get(part, "result");
        const char *text = json_string(result, "text", "");
        if (result_exceeds(result, max))
            saving +=
                size_of_text(text) * (strlen(text) - max - sizeof DROPPED_OUTPUT) / strlen(text);
        if (max < result_images_size(result))
            saving += result_images_size(result);
    }
    return saving;
}

static size_t size_of(const cJSON *entry)
{
    size_t size =
        OVERHEAD + size_of_text(json_string(entry, "text", "")) + result_images_size(entry);
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(entry, "parts")) {
        const cJSON *result = json_get(part, "result");
        size += OVERHEAD +
                size_of_text(json_string(part, "text", json_string(part, "arguments", ""))) +
                size_of_text(json_string(result, "text", "")) + result_images_size(result);
    }
    return size;
}

static bool is_from_person(const cJSON *entry)
{
    return streq(json_string(entry, "from", ""), "person");
}

static size_t saving_before(const struct conversation *conversation, size_t upto, size_t max)
{
    size_t saving = 0;
    for (size_t i = 0; i < upto; i++)
        saving += saving_of(conversation->entries[i], max);
    return saving;
}

static size_t turns_before(const struct conversation *conversation, size_t upto)
{
    size_t turns = 0;
    for (size_t i = 0; i < upto; i++)
        turns += json_get(conversation->entries[i], "parts") != NULL;
    return turns;
}

/* Returns the first of the newest turns that fit in `space`. The last turn always counts. */
static size_t start_of_recent(const struct conversation *conversation, size_t space)
{
    size_t start = conversation->count, size = 0;
    for (size_t i = conversation->count; i--;) {
        size += size_of(conversation->entries[i]);
        if (start < conversation->count && size > space)
            break;
        if (json_get(conversation->entries[i], "parts"))
            start = i;
    }
    return start;
}

bool compaction_is_due(const struct job_state *state, const struct request *request)
{
    return state->must_shrink || state->compact_request ||
           request_estimated_size(request) > budget_of(state, request);
}

/* The messages after the last turn stay as they are, since the model has not answered them. */
static struct shrink plan_requested(const struct conversation *conversation, size_t budget)
{
    size_t upto = conversation->count;
    while (upto && !json_get(conversation->entries[upto - 1], "parts"))
        upto--;
    return (struct shrink){.how = SHRINK_TO_SUMMARY,
                           .upto = upto,
                           .max = MAX(budget / 8, MIN_RESULT),
                           .budget = budget,
                           .is_requested = true};
}

struct shrink compaction_plan(const struct job_state *state, const struct request *request)
{
    const struct conversation *conversation = &state->conversation;
    size_t size = request_estimated_size(request), budget = budget_of(state, request),
           fixed = request->head_size;
    if (state->compact_request)
        return plan_requested(conversation, budget);
    if (!compaction_is_due(state, request))
        return (struct shrink){.how = SHRINK_NOTHING};
    for (size_t i = 0; i < conversation->count; i++)
        fixed += is_from_person(conversation->entries[i]) ? size_of(conversation->entries[i]) : 0;
    /* If even the part that must stay seems too large, the estimate may be wrong, so try sending.
     */
    if (fixed >= budget && !state->must_shrink)
        return (struct shrink){.how = SHRINK_NOTHING};
    size_t space = budget - MIN(fixed, budget), upto = start_of_recent(conversation, space / 4),
           all = conversation->count;
    size_t recent = 0, saving = saving_before(conversation, upto, 0),
           summary = MAX(space / 4, MIN_RESULT);
    for (size_t i = upto; i < all; i++)
        recent += size_of(conversation->entries[i]);
    /* Dropping output must free enough for many turns, or the provider's cache would keep missing.
     */
    size_t left = size - MIN(size, saving + fixed + recent);
    if (saving && left <= (space - MIN(space, recent)) / 2)
        return (struct shrink){.how = SHRINK_RESULTS, .upto = upto, .max = 0, .budget = budget};
    if (turns_before(conversation, upto))
        return (struct shrink){
            .how = SHRINK_TO_SUMMARY, .upto = upto, .max = summary, .budget = budget};
    size_t max = MAX(space, MIN_RESULT);
    while (max > MIN_RESULT && size > budget + saving_before(conversation, all, max))
        max = MAX(max * 3 / 4, MIN_RESULT);
    if (saving_before(conversation, all, max))
        return (struct shrink){.how = SHRINK_RESULTS, .upto = all, .max = max, .budget = budget};
    if (!state->must_shrink)
        return (struct shrink){.how = SHRINK_NOTHING};
    return (struct shrink){.how = turns_before(conversation, all) ? SHRINK_TO_SUMMARY
                                                                  : SHRINK_IMPOSSIBLE,
                           .upto = all,
                           .max = summary,
                           .budget = budget};
}

size_t compaction_max_request_size(const struct job_state *state, size_t refused_size)
{
    size_t guess = refused_size * 6 / 10;
    /* At first, a size that the provider has accepted is trusted. */
    if (state->last_request_size < refused_size && !state->overflows)
        return MAX(state->last_request_size, guess);
    return guess;
}

static void put_capped(struct buf *out, const char *label, const char *text, size_t max)
{
    buf_puts(out, label);
    text_cap(out, text, strlen(text), max);
    buf_end_line(out);
}

static void put_entry(struct buf *out, const cJSON *entry, size_t budget)
{
    const cJSON *part;
    if (json_get(entry, "text"))
        put_capped(out, "\nMessage: ", json_string(entry, "text", ""), budget / 4);
    cJSON_ArrayForEach(part, json_get(entry, "parts")) {
        if (part_is(part, "text"))
            put_capped(out, "\nAgent: ", json_string(part, "text", ""), 4000);
        if (!part_is(part, "call"))
            continue;
        buf_printf(out, "\nCall to %.64s", json_string(part, "name", ""));
        put_capped(out, ": ", json_string(part, "arguments", ""), 1500);
        put_capped(out, "Result: ", json_string(json_get(part, "result"), "text", ""), 1500);
    }
}

void compaction_write_request(struct request *request, const cJSON *model,
                              const struct job_state *state, const struct shrink *shrink)
{
    struct buf record = {0}, text = {0};
    cJSON *prompt = cJSON_CreateObject();
    json_set_string(prompt, "system", embedded_summary_prompt);
    json_set_number(prompt, "toggled", json_number(state->prompt, "toggled", 0));
    json_set_bool(prompt, "once", true);
    request_begin(request, model, prompt);
    for (size_t i = 0; i < shrink->upto; i++)
        put_entry(&record, state->conversation.entries[i], shrink->budget);
    size_t space = (shrink->budget - MIN(shrink->budget, request->head_size + 200)) * 8 / 10;
    size_t size = size_of_text(buf_text(&record));
    text_cap(&text, buf_text(&record), record.size, space * record.size / MAX(size, 1));
    if (shrink->is_requested && *state->compact_request)
        buf_printf(&text, "\nThe user wants the summary to keep this: %s", state->compact_request);
    buf_printf(&text, "\nWrite the summary now, in at most %zu words.", MIN(shrink->max / 8, 2000));
    request_add_message(request, text.data);
    buf_release(&record);
    buf_release(&text);
    cJSON_Delete(prompt);
}

static void put_changes_and_plan(struct buf *out, const struct job_state *state, size_t max)
{
    struct list changed = {0};
    for (size_t i = 0; i < tree_count(state->view.changes); i++)
        list_take(&changed, mnt_from_view(tree_at(state->view.changes, i)->path));
    buf_puts(out, changed.count ? "\nFiles changed so far: " : "");
    list_join(out, &changed, MIN(max / 40, 100));
    if (state->plan && *state->plan)
        buf_printf(out, "\nYour plan:\n%s", state->plan);
    list_release(&changed);
}

static void put_summary(struct buf *out, const struct job_state *state, const cJSON *reply,
                        size_t max)
{
    struct buf text = {0};
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        buf_puts(&text, part_is(part, "text") ? json_string(part, "text", "") : "");
    put_capped(out, "Your earlier turns were removed to save space. A summary of them:\n",
               text_is_blank(buf_text(&text)) ? "(none was given)" : buf_text(&text), max);
    put_changes_and_plan(out, state, max);
    buf_release(&text);
}

cJSON *compaction_note_for_all_turns(const struct job_state *state, bool has_details)
{
    struct buf note = {0};
    buf_puts(&note,
             "The provider refused every request that had your earlier turns, so they were "
             "all removed. Your work is still in the workspace: look at it before you continue.");
    if (has_details)
        put_changes_and_plan(&note, state, 4000);
    cJSON *text = cJSON_CreateString(note.data);
    buf_release(&note);
    return text;
}

cJSON *compaction_event(const struct job_state *state, const struct shrink *shrink,
                        const cJSON *reply)
{
    cJSON *event = cJSON_CreateObject();
    struct buf summary = {0};
    json_set_number(event, "upto", (double)shrink->upto);
    if (!reply) {
        json_set_number(event, "most", (double)shrink->max);
        return event;
    }
    if (shrink->is_requested)
        json_set_bool(event, "requested", true);
    put_summary(&summary, state, reply, shrink->max);
    json_set_string(event, "summary", summary.data);
    json_set(event, "usage", cJSON_Duplicate(json_get(reply, "usage"), true));
    buf_release(&summary);
    return event;
}
