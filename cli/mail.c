#include "cli/mail.h"

#include <poll.h>

#include "base/clock.h"
#include "cli/ui/follow_job.h"
#include "store/inbox.h"

#define TIMEOUT_S 120
#define POLL_MS 10

static int is_waiting(struct store *store, const char *key, int64_t id, struct error *err)
{
    cJSON *mail = cJSON_CreateArray();
    const cJSON *inbox_message;
    int waiting = store_inbox_list(store, key, mail, err);
    cJSON_ArrayForEach(inbox_message, mail)
        waiting |= json_count(inbox_message, "id", 0) == id;
    cJSON_Delete(mail);
    return waiting;
}

static struct job_request *prepare(struct session *session, const char *key, bool cancels,
                                   struct error *err)
{
    cJSON *summary = foreground_prepare(session, key, !cancels, err);
    struct job_request *order = summary ? foreground_order(session, key, err) : NULL;
    cJSON_Delete(summary);
    return order;
}

int mail_deliver(struct session *session, const char *key, const char *rebase, enum inbox_type type,
                 const char *text, struct job_request **order, struct error *err)
{
    struct store *store = session->services.store;
    bool cancels = type == INBOX_CANCEL;
    int64_t id = 0;
    /* What would keep this process from running the job is found before the letter is left. */
    if (!store_is_locked(store, key)) {
        struct job_request *trial = prepare(session, key, cancels, err);
        foreground_free(trial);
        if (!trial)
            return -1;
    }
    if (store_inbox_after(store, NULL, key, INBOX_REBASE, rebase, type, text, &id, err) < 0)
        return -1;
    for (double deadline = clock_steady() + TIMEOUT_S; clock_steady() < deadline;
         poll(NULL, 0, POLL_MS)) {
        bool owned = store_is_locked(store, key);
        int waiting = is_waiting(store, key, id, err);
        /* A cancelled job's files are written by the time that its owner lets go. */
        if (waiting < 0 || (!waiting && (!cancels || !owned)))
            return waiting;
        if (owned)
            continue;
        *order = prepare(session, key, cancels, err);
        if ((*order = *order ? foreground_run(session, *order, cancels, err) : NULL))
            return 0;
        if (err->kind != ERR_BUSY)
            return -1;
    }
    return error_set(err, ERR_UNAVAILABLE, "It is kept, and will be read when the job next runs.",
                     "the process that has the job has not read the request in %d s", TIMEOUT_S);
}
