#include "actors/job/turn/refusals.h"

#include "actors/job/internal.h"

/* Real text has 2 to 5 characters for each token. Reaching the first of these ratios suggests that
 * the server did not count the whole prompt, and reaching the second proves it. */
#define SUSPECT_CHARACTERS_PER_TOKEN 5
#define MAX_CHARACTERS_PER_TOKEN 8
/* Ollama's smallest window is 2,048 tokens. */
#define MIN_WINDOW 2000
#define TRUNCATED "the server truncated a prompt"

void refusals_note(struct job *job, const struct error *err, size_t request_size)
{
    if (err->kind == ERR_BLOCKED) {
        job_record(job, EVENT_RECOVERY, recovery_give_up(true));
        job->request->was_blocked = true;
        job_end_by_error(job, err);
        return;
    }
    job->turn.refusal = xrealloc(job->turn.refusal, sizeof *job->turn.refusal);
    *job->turn.refusal = (struct refused_request){.error = *err, .request_size = request_size};
}

static void give_up(struct job *job)
{
    const struct recovery *recovery = &job->state.recovery;
    struct error err;
    if (job->turn.refusal)
        err = job->turn.refusal->error;
    else
        error_fill(&err, recovery->cause && !recovery->is_too_long ? ERR_REFUSED : ERR_TOO_LONG,
                   NULL, "%s", recovery->cause ? recovery->cause : "");
    if (err.kind == ERR_TOO_LONG) {
        error_context(&err, "the prompt and the user's messages alone are too long for the model");
        error_remedy(
            &err,
            "Shorten the task or send a shorter message, or choose a model with a larger window.");
    } else if (err.kind == ERR_REFUSED && recovery->tried && job->state.turns) {
        error_remedy(&err, "Nothing that was taken out of the request helped, so all of it was put "
                           "back. Check the model's settings and your last message, then use "
                           "`reins send`.");
    }
    job_record(job, EVENT_RECOVERY, recovery_give_up(false));
    if (err.kind != ERR_TOO_LONG) {
        job_end_by_error(job, &err);
        return;
    }
    char *reason = error_text(&err);
    job_end(job, JOB_LIMIT, reason);
    free(reason);
}

void refusals_recover(struct job *job)
{
    enum event_type type;
    cJSON *step = recovery_next_step(&job->state, &job->turn.body, job->turn.refusal, &type);
    if (step)
        job_record(job, type, step);
    else
        give_up(job);
    free(job->turn.refusal);
    job->turn.refusal = NULL;
}

/* Returns the smallest power of two that holds this many tokens, allowing for a few extra. */
static size_t window_for(size_t tokens)
{
    size_t window = 2048;
    while (window + 4 < tokens)
        window *= 2;
    return window;
}

/* A local server may silently drop the start of a prompt to fit its window. It then reports too few
 * tokens: far too few, exactly a full window, or no more than for an earlier, shorter request. */
static bool was_truncated(const struct job_state *state, const struct request *request,
                          const cJSON *usage)
{
    size_t tokens = (size_t)json_count(usage, "input", 0), size = request_text_size(request);
    if (request->family->traits & TRAIT_HOSTED || json_bool(usage, "estimated", false) ||
        tokens < MIN_WINDOW || size < tokens * SUSPECT_CHARACTERS_PER_TOKEN)
        return false;
    bool is_full = tokens + 8 > window_for(tokens);
    bool stopped_growing = (int64_t)tokens <= state->last_tokens && state->last_request_size &&
                           size > state->last_request_size + 1000;
    size_t min_ratio =
        is_full || stopped_growing ? SUSPECT_CHARACTERS_PER_TOKEN : MAX_CHARACTERS_PER_TOKEN;
    return request_count_characters(request) >= tokens * min_ratio;
}

static void warn_of_truncation(struct job *job, size_t window)
{
    for (size_t i = 0; i < job->state.warnings.count; i++)
        if (starts_with(job->state.warnings.items[i], TRUNCATED))
            return;
    char *text = xformat(
        TRUNCATED " to about %zu tokens, so the model %s did not see all of it. Later requests are "
                  "kept smaller. Give the server a larger context window (for Ollama, "
                  "OLLAMA_CONTEXT_LENGTH), and set the model's \"context\" to it",
        window, job->state.model);
    job_record_text(job, EVENT_WARNING, text);
    free(text);
}

bool refusals_handle_truncation(struct job *job, const cJSON *reply)
{
    const struct job_state *state = &job->state;
    const cJSON *usage = json_get(reply, "usage");
    if (!was_truncated(state, &job->turn.body, usage))
        return false;
    size_t window = (size_t)MAX(json_count(usage, "input", 0), state->last_tokens);
    warn_of_truncation(job, window);
    cJSON *overflow = cJSON_CreateObject();
    bool asks_again = state->turns && !state->overflows;
    json_set_string(overflow, "text", "the server read only a part of the request");
    json_set_number(overflow, "ceiling", (double)(3 * window));
    if (asks_again)
        json_set(overflow, "usage", cJSON_Duplicate(usage, true));
    job_record(job, EVENT_OVERFLOW, overflow);
    return asks_again;
}
