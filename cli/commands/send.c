#include <stdio.h>

#include "cli/changes/rebase.h"
#include "cli/job_flags.h"
#include "cli/mail.h"
#include "cli/remote/attend.h"
#include "cli/remote/job.h"
#include "cli/remote/upload.h"
#include "cli/ui/follow_job.h"
#include "store/inbox.h"
#include "store/job/summary.h"

static int tell(const struct arguments *arguments, const char *id, const cJSON *summary)
{
    if (wants_json(arguments))
        print_json(summary);
    else
        print_text(stdout,
                   "The job %s has the message, and the model gets it after the current turn.\n",
                   id);
    return EXIT_DONE;
}

/* `rebase` may be NULL. */
static int deliver(struct session *session, const char *key, const char *text, const cJSON *rebase,
                   struct error *err)
{
    const struct arguments *arguments = session->arguments;
    struct job_request *order = NULL;
    cJSON *summary = NULL;
    char *inbox_message = rebase ? json_text(rebase) : NULL;
    int code = mail_deliver(session, key, inbox_message, INBOX_SEND, text, &order, err);
    if (code == 0)
        code = store_summary(session->services.store, key, &summary, err);
    if (order)
        code = foreground_conclude(arguments, order,
                                   json_string(rebase ? rebase : summary, "project", NULL));
    else if (code == 0 && flag_text(arguments, "--apply"))
        code = error_set(err, ERR_UNAVAILABLE, "It has the message. Use `reins wait --apply`.",
                         "another process runs the job %s, so nothing was applied", key);
    else if (code == 0)
        tell(arguments, job_id_of(key), summary);
    cJSON_Delete(summary);
    free(inbox_message);
    return code;
}

static int post_limit(struct session *session, const char *key, struct error *err)
{
    cJSON *limit = cJSON_CreateObject();
    int64_t id;
    int result = spec_take_usd(limit, session->arguments, err);
    char *usd = json_text(json_get(limit, "usd"));
    if (json_get(limit, "usd"))
        result = store_inbox_from(session->services.store, NULL, key, INBOX_USD, usd, &id, err);
    cJSON_Delete(limit);
    free(usd);
    return result;
}

static int send_to(struct session *session, const char *key, struct error *err)
{
    const struct arguments *arguments = session->arguments;
    struct job_source source = {arguments, .store = session->services.store};
    char *text = spec_read_text(arguments->words.items[1], "message", err);
    bool rebases = rebase_is_wanted(arguments);
    cJSON *rebase = text && rebases ? rebase_describe(&source, key, err) : NULL;
    int code = !text || (rebases && !rebase) || post_limit(session, key, err) < 0
                   ? -1
                   : deliver(session, key, text, rebase, err);
    cJSON_Delete(rebase);
    free(text);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, send_to, err);
}

static void add_saved_include(const struct remote_job *job, cJSON *rebase)
{
    struct list include = {0};
    cJSON *saved = remote_job_load_include(job);
    json_strings(saved, &include);
    json_strings(json_get(rebase, "include"), &include);
    json_set_strings(rebase, "include", &include);
    if (include.count)
        remote_job_save_include(job, json_get(rebase, "include"));
    cJSON_Delete(saved);
    list_release(&include);
}

static int add_folder(struct remote_job *job, cJSON *message, const char *out, struct error *err)
{
    struct job_source source = {job->arguments, .client = job->client};
    struct list ours = {0};
    list_take(&ours, session_state_folder(job->arguments));
    if (out)
        list_add(&ours, out);
    cJSON *rebase = rebase_describe(&source, job->name, err);
    if (rebase) {
        add_saved_include(job, rebase);
        json_set_string(rebase, "agent", json_string(job->now, "agent", NULL));
    }
    cJSON *upload =
        rebase ? upload_project(job->client, job->arguments, rebase, NULL, &ours, err) : NULL;
    if (upload) {
        json_set(message, "upload", upload);
        json_set(message, "applied", cJSON_DetachItemFromObjectCaseSensitive(rebase, "applied"));
    }
    cJSON_Delete(rebase);
    list_release(&ours);
    return upload ? 0 : -1;
}

static int post_message(struct remote_job *job, const char *text, const char *out,
                        struct error *err)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", text);
    if (spec_take_usd(message, job->arguments, err) < 0 ||
        (rebase_is_wanted(job->arguments) && add_folder(job, message, out, err) < 0)) {
        cJSON_Delete(message);
        return -1;
    }
    return remote_job_post(job, "/messages", message, err);
}

static int send_remotely(struct remote_job *job, struct error *err)
{
    char *out = NULL, *text = spec_read_text(job->arguments->words.items[1], "message", err);
    int64_t seq = remote_job_seq(job);
    bool steers = remote_job_is_active(job);
    int code = !text || spec_take_out(job->arguments, &out, err) < 0
                   ? -1
                   : post_message(job, text, out, err);
    if (code == 0)
        code = steers ? tell(job->arguments, job->name, job->now)
                      : remote_attend(job, seq, true, out, err);
    free(text);
    free(out);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, send_remotely, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go, if it is not running elsewhere"},
    {"--apply", NULL,
     "continue on the job's folder as it is now, and apply the result if it is done"},
    {"-C", "DIR", "continue on this folder as it is now"},
    {"--usd", "N", "the most that the job may cost in all, from its start"},
    {0}};

const struct command send_command = {"send",
                                     "JOB TEXT",
                                     "Steer a running job, or go on with one that has ended",
                                     2,
                                     2,
                                     flags,
                                     .run = run,
                                     .remote = remote};
