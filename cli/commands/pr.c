#include <stdio.h>

#include "actors/publish/publish.h"
#include "base/text.h"
#include "cli/remote/job.h"
#include "cli/ui/follow_job.h"
#include "store/job/export.h"

static cJSON *wishes_of(const struct arguments *arguments)
{
    static const char *const named[] = {"--branch", "--base", "--title"};
    cJSON *overrides = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(named); i++)
        if (flag_text(arguments, named[i]))
            json_set_string(overrides, named[i] + 2, flag_text(arguments, named[i]));
    if (flag_text(arguments, "--draft"))
        json_set_bool(overrides, "draft", true);
    return overrides;
}

static void print_line(FILE *file, const char *label, const char *text)
{
    struct buf line = {0};
    text_one_line(&line, text ? text : "", 2000);
    print_text(file, "%s%s\n", label, buf_text(&line));
    buf_release(&line);
}

static int tell(const struct arguments *arguments, const cJSON *result)
{
    const cJSON *warning;
    cJSON_ArrayForEach(warning, json_get(result, "warnings"))
        print_line(stderr, "reins: warning: ", warning->valuestring);
    if (wants_json(arguments))
        print_json(result);
    else
        print_line(stdout, "", json_string(result, "pr_url", ""));
    return EXIT_DONE;
}

static int publish(struct session *session, const char *key, struct error *err)
{
    struct publication order = {.store = session->services.store,
                                .config = &session->config,
                                .key = xstrdup(key),
                                .overrides = wishes_of(session->arguments)};
    struct export export = {.store = order.store, .key = xstrdup(key)};
    cJSON *summary = foreground_prepare(session, key, false, err);
    bool published =
        summary && publish_ended(&order, NULL, err) == 0 && export_job(&export, NULL, err) == 0;
    int code = published ? tell(session->arguments, export.result) : -1;
    /* As through a server. The exit code for conflicts is that of overlays. */
    if (!published && err->kind == ERR_CONFLICT)
        err->kind = ERR_USAGE;
    cJSON_Delete(summary);
    export_release(&export);
    publication_release(&order);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, publish, err);
}

static int publish_remotely(struct remote_job *job, struct error *err)
{
    if (remote_job_post(job, "/pr", wishes_of(job->arguments), err) < 0)
        return -1;
    cJSON *result = remote_job_result(job);
    int code = tell(job->arguments, result);
    cJSON_Delete(result);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--branch"))
        return error_set(err, ERR_USAGE, "Use an agent whose \"publish\" names it.",
                         "on a server, only the config chooses the branch");
    return remote_with_job(client, arguments, publish_remotely, err);
}

static const struct flag flags[] = {
    {"--branch", "NAME", "the branch to push (default: the agent's, or reins/JOB)"},
    {"--base", "NAME", "the branch to merge into (default: the job's --ref, or the default one)"},
    {"--title", "TEXT", "the title (default: the task's first line)"},
    {"--draft", NULL, "open it as a draft"},
    {0}};

const struct command pr_command = {"pr",
                                   "JOB",
                                   "Push a job's changes as a branch, and open a pull request",
                                   1,
                                   1,
                                   flags,
                                   .run = run,
                                   .remote = remote};
