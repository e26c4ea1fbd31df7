#include "store/job/rubric.h"

#include "base/text.h"
#include "store/job/fold.h"

#define MAX_TASK_BYTES (256 * KIB)

static const char *const names[] = {[RUBRIC_OPEN] = "open",
                                    [RUBRIC_NEEDS_REVISION] = "needs_revision",
                                    [RUBRIC_POSTPONED] = "postponed",
                                    [RUBRIC_SATISFIED] = "satisfied",
                                    [RUBRIC_MAX_ITERATIONS] = "max_iterations_reached",
                                    [RUBRIC_FAILED] = "failed",
                                    [RUBRIC_INTERRUPTED] = "interrupted"};

const char *rubric_result_name(enum rubric_result result)
{
    return names[result];
}

enum rubric_result rubric_result_of(const cJSON *verdict)
{
    for (size_t i = 0; i < COUNT(names); i++)
        if (streq(names[i], json_string(verdict, "result", NULL)))
            return (enum rubric_result)i;
    return RUBRIC_FAILED;
}

bool rubric_result_is_final(enum rubric_result result)
{
    return result >= RUBRIC_SATISFIED;
}

int rubric_check(const cJSON *given, struct error *err)
{
    const char *text = json_string(given, "text", "");
    int64_t iterations = rubric_max_iterations(given);
    if (!given)
        return 0;
    if (text_is_blank(text))
        return error_set(err, ERR_USAGE, "List what the work must meet.", "the rubric is empty");
    if (utf8_length(text) > MAX_RUBRIC_CHARACTERS)
        return error_set(err, ERR_USAGE, "Shorten it.", "the rubric has more than %d characters",
                         MAX_RUBRIC_CHARACTERS);
    if (iterations < 1 || iterations > MAX_RUBRIC_ITERATIONS)
        return error_set(err, ERR_USAGE, NULL, "a rubric's max_iterations must be from 1 to %d",
                         MAX_RUBRIC_ITERATIONS);
    return 0;
}

int64_t rubric_max_iterations(const cJSON *given)
{
    return json_count(given, "max_iterations", DEFAULT_RUBRIC_ITERATIONS);
}

char *rubric_add_to_message(const cJSON *given, const char *text)
{
    if (!given)
        return xstrdup(text);
    return xformat("%s\n\nWhen you finish, a grader judges your files and your final reply by this "
                   "rubric:\n<rubric>\n%s\n</rubric>",
                   text, json_string(given, "text", ""));
}

bool rubric_is_open(const struct rubric_state *rubric)
{
    return rubric->given && !rubric_result_is_final(rubric->result);
}

bool rubric_is_unmet(const struct rubric_state *rubric)
{
    return rubric->given && rubric->result != RUBRIC_SATISFIED;
}

void rubric_clear(struct rubric_state *rubric)
{
    cJSON_Delete(rubric->given);
    string_set(&rubric->task, NULL);
    free(rubric->explanation);
    *rubric = (struct rubric_state){.graders = rubric->graders};
}

static void add_to_task(struct rubric_state *rubric, const char *text)
{
    struct buf capped = {0};
    char *all = rubric->task
                    ? xformat("%s\n\nA later message from the user:\n%s", rubric->task, text)
                    : xstrdup(text);
    text_cap(&capped, all, strlen(all), MAX_TASK_BYTES);
    string_set(&rubric->task, buf_text(&capped));
    buf_release(&capped);
    free(all);
}

void rubric_note_message(struct rubric_state *rubric, const cJSON *given, const char *text)
{
    bool is_final = rubric_result_is_final(rubric->result);
    if (given || !rubric_is_unmet(rubric) || (is_final && json_get(rubric->given, "id"))) {
        rubric_clear(rubric);
        rubric->given = cJSON_Duplicate(given, true);
    } else if (is_final) {
        rubric->result = RUBRIC_OPEN;
        rubric->iteration = 0;
    }
    if (rubric->given)
        add_to_task(rubric, text);
}

void rubric_add_to_result(const struct rubric_state *rubric, cJSON *result)
{
    if (!rubric->given)
        return;
    cJSON *shown = json_set(result, "rubric", cJSON_CreateObject());
    bool is_open = rubric_is_open(rubric);
    json_set_string(shown, "result", rubric_result_name(is_open ? RUBRIC_OPEN : rubric->result));
    json_set_string(shown, "explanation", rubric->explanation);
    json_set_number(shown, "iteration", (double)rubric->iteration);
}

cJSON *rubric_save(const struct rubric_state *rubric)
{
    if (!rubric->given)
        return NULL;
    cJSON *saved = cJSON_CreateObject();
    json_set(saved, "given", cJSON_Duplicate(rubric->given, true));
    json_set_string(saved, "task", rubric->task);
    json_set_string(saved, "explanation", rubric->explanation);
    json_set_string(saved, "result", rubric_result_name(rubric->result));
    json_set_number(saved, "iteration", (double)rubric->iteration);
    return saved;
}

void rubric_restore(struct rubric_state *rubric, const cJSON *saved)
{
    rubric_clear(rubric);
    if (!saved)
        return;
    rubric->given = cJSON_Duplicate(json_get(saved, "given"), true);
    rubric->task = xstrdup(json_string(saved, "task", ""));
    rubric->explanation = xstrdup(json_string(saved, "explanation", NULL));
    rubric->result = rubric_result_of(saved);
    rubric->iteration = json_count(saved, "iteration", 0);
}

bool fold_evaluation(struct job_state *state, cJSON *data)
{
    state->rubric.is_grading = true;
    state->rubric.graders = (uint32_t)json_count(data, "grader", 0);
    return false;
}

/* An outcome can be interrupted before its message has joined the conversation. */
static bool drop_from_pending_message(struct job_state *state, const char *id)
{
    cJSON *message;
    cJSON_ArrayForEach(message, state->pending_messages) {
        if (id && streq(json_string(json_get(message, "rubric"), "id", NULL), id)) {
            cJSON_DeleteItemFromObjectCaseSensitive(message, "rubric");
            return true;
        }
    }
    return false;
}

bool fold_verdict(struct job_state *state, cJSON *data)
{
    struct rubric_state *rubric = &state->rubric;
    if (drop_from_pending_message(state, json_string(data, "id", NULL)))
        return false;
    replace_json(&state->relayed, NULL);
    threads_note_billed(&state->threads, rubric->graders, true);
    rubric->is_grading = false;
    rubric->result = rubric_result_of(data);
    rubric->iteration += rubric->result == RUBRIC_NEEDS_REVISION;
    if (rubric->result != RUBRIC_POSTPONED)
        string_set(&rubric->explanation, json_string(data, "explanation", ""));
    if (!json_get(data, "text"))
        return false;
    state_add_message(state, "harness", json_string(data, "text", ""));
    state->checks_failed = 0;
    state->repeats = 0;
    return false;
}
