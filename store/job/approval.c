#include "store/job/approval.h"

#include "store/inbox.h"

#define MAX_REASON 10000
#define MAX_ANSWER 1000000

/* Returns the id of the first inbox message that answers `id`, 0 if there is none, or -1. */
static int64_t first_answer(struct store *store, const char *key, const char *id, struct error *err)
{
    cJSON *inbox = cJSON_CreateArray(), *inbox_message;
    int64_t first = store_inbox_list(store, key, inbox, err);
    cJSON_ArrayForEach(inbox_message, inbox) {
        if (first || inbox_type_of(inbox_message) != INBOX_ANSWER)
            continue;
        cJSON *answer = json_parse_text(json_string(inbox_message, "text", ""));
        first = streq(json_string(answer, "id", ""), id) ? json_count(inbox_message, "id", 0) : 0;
        cJSON_Delete(answer);
    }
    cJSON_Delete(inbox);
    return first;
}

int approval_is_answered(struct store *store, const char *key, const char *id, struct error *err)
{
    int64_t first = first_answer(store, key, id, err);
    return first < 0 ? -1 : first > 0;
}

/* If two answers arrive at once, the job uses the first, and the sender of the second gets an
 * error. */
static int post(struct store *store, const char *key, const char *id, const struct answer *answer,
                struct error *err)
{
    cJSON *inbox_message = cJSON_CreateObject();
    json_set_string(inbox_message, "id", id);
    json_set_bool(inbox_message, "approved", answer->approved);
    json_set_string(inbox_message, "by", answer->by);
    json_set_string(inbox_message, "reason", answer->reason);
    char *text = json_text(inbox_message);
    int64_t own = 0, first = first_answer(store, key, id, err);
    if (first == 0)
        first = store_inbox_put(store, key, INBOX_ANSWER, text, &own, err);
    if (first == 0)
        first = first_answer(store, key, id, err);
    cJSON_Delete(inbox_message);
    free(text);
    if (first > 0 && first != own)
        return error_set(err, ERR_CONFLICT, NULL, "the call has its answer already");
    return first < 0 ? -1 : 0;
}

int approval_answer(struct store *store, const char *key, const struct answer *answer,
                    struct error *err)
{
    cJSON *summary = NULL;
    int result = store_summary(store, key, &summary, err);
    const char *id = json_string(json_get(summary, "approval"), "id", NULL);
    if (result == 0 && (!id || (answer->id && !streq(answer->id, id))))
        result = error_set(err, ERR_CONFLICT, "`reins show` tells what the job waits for.",
                           id ? "another call waits for an answer by now"
                              : "no call of the job waits for an answer");
    size_t max = json_get(json_get(summary, "approval"), "kind") ? MAX_ANSWER : MAX_REASON;
    if (result == 0 && strlen(or_empty(answer->reason)) > max)
        result = error_set(err, ERR_USAGE, NULL, "a reason has at most %zu bytes", max);
    if (result == 0)
        result = post(store, key, id, answer, err);
    cJSON_Delete(summary);
    return result;
}

/* A call to a custom tool that is approved then waits for its result. */
void approval_note_answer(cJSON *waiting, const cJSON *answer)
{
    cJSON *entry;
    cJSON_ArrayForEach(entry, waiting) {
        if (!streq(json_string(entry, "call", ""), json_string(answer, "call", NULL)) ||
            !streq(json_string(entry, "job", ""), json_string(answer, "job", "")))
            continue;
        bool continues = json_bool(entry, "is_client", false) && !json_get(answer, "kind") &&
                         json_bool(answer, "approved", false);
        json_set_string(entry, "needs", continues ? "result" : "nothing");
    }
}

const char *approval_needs(const cJSON *summary)
{
    static const char *const kinds[] = {"approval", "question", "plan"};
    const cJSON *approval = json_get(summary, "approval");
    if (!approval || job_status_get(summary) != JOB_PARKED)
        return NULL;
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(json_string(approval, "kind", "approval"), kinds[i]))
            return kinds[i];
    return NULL;
}
