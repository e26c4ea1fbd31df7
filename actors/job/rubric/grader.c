#include "actors/job/rubric/grader.h"

#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/turn/non_answer.h"
#include "actors/tools/verdict.h"

static size_t count_calls(const cJSON *reply)
{
    const cJSON *part;
    size_t count = 0;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        count += part_is(part, "call");
    return count;
}

static cJSON *verdict_of_call(const struct job *job, const struct open_call *call,
                              struct error *err)
{
    if (count_calls(job->state.turn) > 1) {
        error_fill(err, ERR_USAGE, "Read their results, then give it again.",
                   "a verdict does not count in a reply that has other calls");
        return NULL;
    }
    cJSON *arguments = tool_parse_arguments(call->settings, call->part);
    cJSON *verdict = verdict_from_json(arguments);
    cJSON_Delete(arguments);
    if (!verdict)
        error_fill(err, ERR_USAGE,
                   "Give an \"explanation\", and a \"result\" of satisfied, needs_revision or "
                   "not_applicable.",
                   "this is not a verdict");
    return verdict;
}

void grader_take_call(struct job *job, const struct open_call *call)
{
    struct error err;
    tool_calls_announce(job, call);
    cJSON *verdict = verdict_of_call(job, call, &err);
    if (!verdict) {
        results_record_error(job, call, &err, NULL);
        return;
    }
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "call", call->id);
    json_set_string(result, "text", "The verdict is recorded.");
    json_set(result, "verdict", verdict);
    job_record(job, EVENT_RESULT, result);
}

char *grader_read_reply(const struct job *job, cJSON *reply)
{
    struct buf text = {0};
    const cJSON *part;
    if (count_calls(reply) || json_bool(reply, "cut", false) || json_bool(reply, "refused", false))
        return NULL;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (part_is(part, "text"))
            buf_puts(&text, json_string(part, "text", ""));
    cJSON *verdict = verdict_from_text(non_answer_skip_reasoning(buf_text(&text)));
    buf_release(&text);
    if (verdict) {
        json_set(reply, "verdict", verdict);
        return NULL;
    }
    char *cause = non_answer_cause(reply, job->agent.tools);
    return cause ? cause
                 : xstrdup("it neither called `verdict` nor ended with a JSON object that has "
                           "\"explanation\" and \"result\"");
}
