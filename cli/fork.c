#include "actors/job/fork.h"

#include "cli/foreground.h"
#include "cli/spec.h"

static int fork_from(struct session *session, const char *key, struct error *err)
{
    const struct arguments *arguments = session->arguments;
    double turn = 0;
    if (flag_number(arguments, "--turn", true, 1e9, &turn, err) < 0)
        return -1;
    if (!turn)
        return error_set(err, ERR_USAGE, "`reins logs` shows the turns, from 1.",
                         "--turn N is missing");
    char *id = flag_text(arguments, "--id") ? xstrdup(flag_text(arguments, "--id")) : spec_new_id();
    char *text = spec_check_id(id, err) == 0
                     ? spec_read_text(arguments->words.items[1], "message", err)
                     : NULL;
    cJSON *summary = text ? foreground_prepare(session, key, true, err) : NULL;
    struct job_order *order = summary ? foreground_order(session, id, err) : NULL;
    int code = order
                   ? fork_job(session->services.store, key, (size_t)turn, text, id, order->out, err)
                   : -1;
    if (code < 0)
        foreground_free(order);
    else if ((order = foreground_run(session, order, false, err)))
        code = foreground_report(session, order, json_string(summary, "project", NULL), false);
    else
        code = -1;
    cJSON_Delete(summary);
    free(text);
    free(id);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, fork_from, err);
}

static const struct flag flags[] = {{"--turn", "N", "the last turn to keep, from 1"},
                                    {"--id", "ID", "the new job's id"},
                                    {"--out", "DIR", "where its files go"},
                                    {0}};

const struct command fork_command = {
    "fork", "JOB TEXT", "Start a new job from the conversation and files after a turn", 2, 2,
    flags,  .run = run};
