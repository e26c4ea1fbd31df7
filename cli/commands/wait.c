/* It never runs the job, so a job that nobody runs is reported as parked. */
#include <poll.h>

#include "cli/changes/apply_overlay.h"
#include "cli/changes/job_changes.h"
#include "cli/job_flags.h"
#include "cli/remote/attend.h"
#include "cli/ui/follow_job.h"
#include "cli/ui/progress.h"
#include "store/job/export.h"

#define POLL_MS 100

struct watch {
    struct progress progress;
    bool shows;
    int64_t seq;
    char *out; /* where the job's files went before */
};

static void take_event(void *context, const struct event *event)
{
    struct watch *watch = context;
    cJSON *data = json_parse_text(event->data);
    watch->seq = event->seq;
    if (event->type == EVENT_START || event->type == EVENT_FORK)
        string_set(&watch->out, json_string(data, "out", NULL));
    if (watch->shows)
        progress_add_logged(&watch->progress, event->type, data);
    cJSON_Delete(data);
}

static int follow(struct store *store, const char *key, struct watch *watch, struct error *err)
{
    for (;; poll(NULL, 0, POLL_MS)) {
        bool may_grow = store_is_locked(store, key);
        watch->shows |= may_grow;
        if (store_events(store, key, watch->seq, take_event, watch, err) < 0)
            return -1;
        if (!may_grow)
            return 0;
    }
}

/* Takes `folder`. */
static int collect(struct session *session, const char *key, char *folder, struct error *err)
{
    struct export export = {.store = session->services.store, .key = xstrdup(key)};
    cJSON *summary = NULL;
    export.folder = folder;
    int code =
        store_summary(export.store, key, &summary, err) < 0 ? -1 : export_job(&export, NULL, err);
    if (export.result) {
        struct job_request *order = NEW(struct job_request);
        *order = (struct job_request){.key = export.key,
                                      .out = export.folder,
                                      .result = export.result,
                                      .stats = export.stats,
                                      .unwritten = code < 0 ? error_text(err) : NULL};
        export = (struct export){.task = export.task};
        char *project = job_changes_project(summary);
        if (flag_text(session->arguments, "--apply"))
            applying_learn_secrets(session, json_string(summary, "config", NULL));
        code = foreground_conclude(session->arguments, order, project);
        free(project);
    }
    export_release(&export);
    cJSON_Delete(summary);
    return code;
}

static int wait_here(struct session *session, const char *key, struct error *err)
{
    struct store *store = session->services.store;
    struct console console;
    struct watch watch = {0};
    char *out;
    console_open(&console, NULL);
    progress_open(&watch.progress, &console);
    int code =
        spec_take_out(session->arguments, &out, err) < 0 ? -1 : follow(store, key, &watch, err);
    progress_release(&watch.progress);
    console_close(&console);
    if (!out)
        out = watch.out ? xstrdup(watch.out) : xformat("%s/out/%s", store->folder, key);
    if (code == 0)
        code = collect(session, key, xstrdup(out), err);
    free(watch.out);
    free(out);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, wait_here, err);
}

static int wait_remotely(struct remote_job *job, struct error *err)
{
    char *out;
    int code = spec_take_out(job->arguments, &out, err) < 0
                   ? -1
                   : remote_attend(job, 0, remote_job_is_active(job), out, err);
    free(out);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, wait_remotely, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go"},
    {"--apply", NULL, "apply the overlay to the project if the job is done"},
    {"-C", "DIR", "the project's folder, for --apply (default: where the files came from)"},
    {0}};

const struct command wait_command = {
    "wait",     "JOB",           "Wait for a job, and collect its result", 1, 1, flags,
    .run = run, .remote = remote};
