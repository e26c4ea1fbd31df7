#include "actors/job/turn/requested_compaction.h"

#include "actors/job/internal.h"

void requested_compaction_record(struct job *job, const char *text)
{
    job_record_text(job, EVENT_COMPACT_REQUEST, text);
}

void requested_compaction_fail(struct job *job, const char *why)
{
    cJSON *event = cJSON_CreateObject();
    json_set_bool(event, "error", true);
    json_set_string(event, "reason", why);
    job_record(job, EVENT_COMPACT_REQUEST, event);
}

/* An entry that has been freed was a turn. */
static bool has_turns(const struct conversation *conversation)
{
    for (size_t i = 0; i < conversation->count; i++)
        if (!conversation->entries[i] || json_get(conversation->entries[i], "parts"))
            return true;
    return false;
}

bool requested_compaction_is_refused(struct job *job)
{
    if (!has_turns(&job->state.conversation) || !job->state.prompt)
        requested_compaction_fail(job, "it has no turns to summarize");
    else if (spending_usd_left(job) <= MIN_USD)
        requested_compaction_fail(job, "the job's cost limit has been reached");
    return !job->state.compact_request;
}
