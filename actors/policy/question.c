#include "actors/policy/question.h"

#define REASON_MOST 10000

/* Gives the letter's id, 0 if there is none, or -1. */
static int64_t first_answer(struct store *store, const char *key, const char *id, struct error *err)
{
    cJSON *mail = cJSON_CreateArray(), *letter;
    int64_t first = store_mail_list(store, key, mail, err);
    cJSON_ArrayForEach(letter, mail) {
        if (first || !same(json_string(letter, "type", ""), ANSWER_LETTER))
            continue;
        cJSON *answer = json_parse_text(json_string(letter, "text", ""));
        first = same(json_string(answer, "id", ""), id) ? json_count(letter, "id", 0) : 0;
        cJSON_Delete(answer);
    }
    cJSON_Delete(mail);
    return first;
}

int question_is_answered(struct store *store, const char *key, const char *id, struct error *err)
{
    int64_t first = first_answer(store, key, id, err);
    return first < 0 ? -1 : first > 0;
}

/* Of two answers at once, the job takes the first, and the second's sender is told so. */
static int post(struct store *store, const char *key, const char *id, const struct answer *answer,
                struct error *err)
{
    cJSON *letter = cJSON_CreateObject();
    json_set_string(letter, "id", id);
    json_set_bool(letter, "approved", answer->approved);
    json_set_string(letter, "by", answer->by);
    json_set_string(letter, "reason", answer->reason);
    char *text = json_text(letter);
    int64_t own = 0, first = first_answer(store, key, id, err);
    if (!first)
        first = store_mail_put(store, key, ANSWER_LETTER, text, &own, err) < 0
                    ? -1
                    : first_answer(store, key, id, err);
    cJSON_Delete(letter);
    free(text);
    return first > 0 && first != own
               ? error_set(err, ERR_CONFLICT, NULL, "the call has its answer already")
               : (int)MIN(first, 0);
}

int question_answer(struct store *store, const char *key, const struct answer *answer,
                    struct error *err)
{
    cJSON *summary = NULL;
    if (answer->reason && strlen(answer->reason) > REASON_MOST)
        return error_set(err, ERR_USAGE, NULL, "a reason has at most %d bytes", REASON_MOST);
    int result = store_summary(store, key, &summary, err);
    const char *id = json_string(json_get(summary, "approval"), "id", NULL);
    if (result == 0 && (!id || (answer->id && !same(answer->id, id))))
        result = error_set(err, ERR_CONFLICT, "`reins show` tells what the job waits for.",
                           id ? "another call waits for an answer by now"
                              : "no call of the job waits for an answer");
    if (result == 0)
        result = post(store, key, id, answer, err);
    cJSON_Delete(summary);
    return result;
}
