#include "actors/job/turn/messages.h"

#include "actors/job/internal.h"
#include "actors/job/prompt/environment.h"
#include "actors/job/rubric/evaluation.h"
#include "base/text.h"

static cJSON *message_new(const char *text)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", text);
    return message;
}

void messages_deliver_from_person(struct job *job)
{
    const cJSON *steer = job->state.pending_messages->child;
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "from", "person");
    json_set_string(message, "text", json_string(steer, "text", ""));
    if (json_get(steer, "by"))
        json_set_string(message, "by", json_string(steer, "by", ""));
    if (json_get(steer, "images"))
        json_set(message, "images", cJSON_Duplicate(json_get(steer, "images"), true));
    if (json_get(steer, "rubric")) {
        json_set(message, "rubric", cJSON_Duplicate(json_get(steer, "rubric"), true));
        evaluation_replace(job);
    }
    job_record(job, EVENT_MESSAGE, message);
}

void messages_deliver_notes(struct job *job)
{
    struct buf notes = {0}, text = {0};
    for (size_t i = 0; i < job->state.notes.count; i++)
        buf_printf(&notes, "%s%s", i ? "\n" : "", job->state.notes.items[i]);
    text_escape(&text, notes.data, notes.size);
    cJSON *message = message_new(text.data);
    json_set_bool(message, "notes", true);
    job_record(job, EVENT_MESSAGE, message);
    buf_release(&notes);
    buf_release(&text);
}

void messages_nudge(struct job *job)
{
    if (!job->state.non_answer) {
        job_record_text(
            job, EVENT_MESSAGE,
            "Your reply was cut off at the limit on output. Continue, and send less at a time.");
        return;
    }
    char *text = xformat("Your last reply did not count: %s. Continue with a tool call or, if you "
                         "have finished, give your final answer.",
                         job->state.non_answer);
    job_record_text(job, EVENT_MESSAGE, text);
    free(text);
}

void messages_warn_of_repeats(struct job *job)
{
    cJSON *message = message_new(
        "Warning: you are repeating the same calls and getting the same results. Try another way, "
        "or finish and say what is in the way. If you keep repeating, the job is stopped.");
    json_set_bool(message, "about_repeats", true);
    job_record(job, EVENT_MESSAGE, message);
}

bool messages_tell_date(struct job *job)
{
    const struct job_state *state = &job->state;
    const char *known = state->date ? state->date : json_string(state->prompt, "date", NULL);
    struct date today = environment_today();
    if (!known || streq(known, today.text))
        return false;
    char *text = xformat("The date is now %s.", today.text);
    cJSON *message = message_new(text);
    json_set_string(message, "date", today.text);
    job_record(job, EVENT_MESSAGE, message);
    free(text);
    return true;
}
