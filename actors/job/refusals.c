/* What a job does when its provider refuses a request, or reads only a part of it. */
#include "actors/job/internal.h"

/* Text has 2 to 5 characters a token. The first figure is suspect, and the second impossible. */
#define SUSPECT_CHARACTERS_PER_TOKEN 5
#define MAX_CHARACTERS_PER_TOKEN 8
/* Ollama's smallest window is 2,048 tokens. */
#define MIN_WINDOW 2000
#define TRUNCATED "the server truncated a prompt"

void job_note_refusal(struct job *job, const struct error *err, size_t weight)
{
    if (err->kind == ERR_BLOCKED) {
        job_record(job, EVENT_RECOVERY, recovery_give_up(true));
        job->order->was_blocked = true;
        job_end_by_error(job, err);
        return;
    }
    job->refusal = xrealloc(job->refusal, sizeof *job->refusal);
    *job->refusal = (struct refused_request){*err, weight};
}

static void give_up(struct job *job)
{
    const struct recovery *recovery = &job->state.recovery;
    struct error err;
    if (job->refusal)
        err = job->refusal->error;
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

void job_recover(struct job *job)
{
    enum event_type type;
    cJSON *step = recovery_next_step(&job->state, &job->request_body, job->refusal, &type);
    if (step)
        job_record(job, type, step);
    else
        give_up(job);
    free(job->refusal);
    job->refusal = NULL;
}

/* The power of two that a count of tokens is at or under, give or take a few. */
static size_t window_for(size_t tokens)
{
    size_t window = 2048;
    while (window + 4 < tokens)
        window *= 2;
    return window;
}

/* A local server may drop the start of a prompt to fit its window, and say nothing. Then it counts
 * too few tokens: far too few, or just a full window, or hardly more than for a shorter request. */
static bool was_truncated(const struct job_state *state, const struct request *request,
                          const cJSON *usage)
{
    size_t tokens = (size_t)json_count(usage, "input", 0), size = request_text_size(request);
    if (request->family->traits & TRAIT_HOSTED || json_bool(usage, "estimated", false) ||
        tokens < MIN_WINDOW || size < tokens * SUSPECT_CHARACTERS_PER_TOKEN)
        return false;
    bool is_full = tokens + 8 > window_for(tokens);
    bool stopped_growing = (int64_t)tokens <= state->last_tokens && state->last_weight &&
                           size > state->last_weight + 1000;
    size_t each =
        is_full || stopped_growing ? SUSPECT_CHARACTERS_PER_TOKEN : MAX_CHARACTERS_PER_TOKEN;
    return request_count_characters(request) >= tokens * each;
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

bool job_handle_truncation(struct job *job, const struct request *request, const cJSON *reply)
{
    const struct job_state *state = &job->state;
    const cJSON *usage = json_get(reply, "usage");
    if (!was_truncated(state, request, usage))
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
