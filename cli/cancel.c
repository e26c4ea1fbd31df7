#include <stdio.h>

#include "actors/job/result.h"
#include "cli/foreground.h"
#include "cli/mail.h"

static int cancel(struct session *session, const char *key, struct error *err)
{
    struct store *store = session->services.store;
    struct job_order *order = NULL;
    cJSON *summary = NULL;
    int code = store_summary(store, key, &summary, err);
    if (code == 0 && !summary_has_ended(summary)) {
        cJSON_Delete(summary);
        summary = NULL;
        code = mail_deliver(session, key, "cancel", "", &order, err) < 0
                   ? -1
                   : store_summary(store, key, &summary, err);
    }
    const char *status = json_string(summary, "status", "gone");
    if (code == 0 && wants_json(session->arguments))
        print_json(summary);
    else if (code == 0 && same(status, "cancelled"))
        printf("The job %s is cancelled, and its work so far is kept.\n", job_id_of(key));
    else if (code == 0)
        printf("The job %s had ended already: %s.\n", job_id_of(key), status);
    foreground_free(order);
    cJSON_Delete(summary);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, cancel, err);
}

const struct command cancel_command = {
    "cancel", "JOB", "End a job, kill its command, and keep its work", 1, 1, NULL, .run = run};
