#include "store/job/fork.h"

#include "cli/job_flags.h"
#include "cli/remote/attend.h"
#include "cli/remote/job.h"
#include "cli/ui/follow_job.h"

/* Gives the message, and the new job's id in *id. */
static char *read_fork(const struct arguments *arguments, double *turn, char **id,
                       cJSON *preferences, struct error *err)
{
    *id = flag_text(arguments, "--id") ? xstrdup(flag_text(arguments, "--id")) : spec_new_id();
    if (!flag_text(arguments, "--turn"))
        error_fill(err, ERR_USAGE, "`reins logs` shows the turns, from 1.", "--turn N is missing");
    else if (flag_number(arguments, "--turn", true, 1e9, turn, err) == 0 &&
             spec_check_id(*id, err) == 0 &&
             spec_take_preferences(preferences, arguments, err) == 0)
        return spec_read_text(arguments->words.items[1], "message", err);
    return NULL;
}

static int fork_from(struct session *session, const char *key, struct error *err)
{
    double turn = 0;
    cJSON *preferences = cJSON_CreateObject();
    char *id, *text = read_fork(session->arguments, &turn, &id, preferences, err);
    cJSON *summary = text ? foreground_prepare(session, key, true, err) : NULL;
    struct job_request *order = summary ? foreground_order(session, id, err) : NULL;
    int code =
        order ? fork_job(session->services.store,
                         &(struct fork){key, id, (size_t)turn, text, order->out, NULL, preferences},
                         err)
              : -1;
    if (code < 0)
        foreground_free(order);
    else if ((order = foreground_run(session, order, false, err)))
        code = foreground_report(session->arguments, order, json_string(summary, "project", NULL),
                                 false);
    else
        code = -1;
    cJSON_Delete(summary);
    cJSON_Delete(preferences);
    free(text);
    free(id);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, fork_from, err);
}

static cJSON *make_request(double turn, const char *text, const char *id, const cJSON *preferences)
{
    cJSON *request = cJSON_Duplicate(preferences, true);
    json_set_number(request, "turn", turn);
    json_set_string(request, "text", text);
    json_set_string(request, "id", id);
    return request;
}

static int fork_remotely(struct remote_job *job, struct error *err)
{
    double turn = 0;
    cJSON *preferences = cJSON_CreateObject();
    char *id, *out = NULL, *text = read_fork(job->arguments, &turn, &id, preferences, err);
    int code = !text || spec_take_out(job->arguments, &out, err) < 0
                   ? -1
                   : remote_job_post(job, "/fork", make_request(turn, text, id, preferences), err);
    string_set(&job->name, id);
    if (code == 0)
        code = remote_attend(job, remote_job_seq(job), true, out, err);
    free(text);
    free(out);
    cJSON_Delete(preferences);
    free(id);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, fork_remotely, err);
}

static const struct flag flags[] = {{"--turn", "N", "the last turn to keep, from 1"},
                                    EFFORT_FLAG,
                                    {"--id", "ID", "the new job's id"},
                                    {"--out", "DIR", "where its files go"},
                                    {0}};

const struct command fork_command = {"fork",
                                     "JOB TEXT",
                                     "Start a new job from the conversation and files after a turn",
                                     2,
                                     2,
                                     flags,
                                     .run = run,
                                     .remote = remote};
