#include "store/job/mark_failed.h"

#include "base/clock.h"

static void set_ending(cJSON *object, const char *reason)
{
    job_status_set(object, JOB_FAILED);
    json_set_string(object, "reason", reason);
}

static int log_end(struct store *store, const char *key, cJSON *summary, const char *reason,
                   struct error *err)
{
    struct append append = {.key = xstrdup(key), .status = JOB_FAILED, .inbox_done = INT64_MAX};
    cJSON *end = cJSON_CreateObject();
    set_ending(end, reason);
    set_ending(summary, reason);
    cJSON_DeleteItemFromObjectCaseSensitive(summary, "approval");
    append.summary = json_text(summary);
    *PUSH(append.events, append.count) =
        (struct event){.time = clock_wall(), .type = EVENT_END, .data = json_text(end)};
    int result = store_claim(store, key, false, &append.after, err);
    if (result == 0)
        result = store_append(store, (struct append *[]){&append}, 1, err);
    append_release(&append);
    cJSON_Delete(end);
    return result;
}

int job_mark_failed(struct store *store, const char *key, const char *reason, struct error *err)
{
    if (!store_lock(store, key))
        return error_set(err, ERR_BUSY, NULL, "the job \"%s\" is running", job_id_of(key));
    cJSON *summary = NULL;
    int result = store_summary(store, key, &summary, err);
    if (summary)
        result = log_end(store, key, summary, reason, err);
    cJSON_Delete(summary);
    store_unlock(store, key);
    return result;
}
