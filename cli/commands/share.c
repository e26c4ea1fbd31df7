#include <stdio.h>

#include "cli/remote/job.h"

static int share(struct remote_job *job, struct error *err)
{
    const struct list *words = &job->arguments->words;
    const char *group = words->count > 1 ? words->items[1] : NULL;
    cJSON *request = cJSON_CreateObject();
    json_set_string(request, "group", group);
    if (remote_job_post(job, "/share", request, err) < 0)
        return -1;
    if (wants_json(job->arguments))
        print_json(job->now);
    else if (group)
        print_text(stdout, "The group %s can see the job %s.\n", group, job->name);
    else
        print_text(stdout, "The job %s is shared with nobody.\n", job->name);
    return EXIT_DONE;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    if ((arguments->words.count > 1) == (flag_text(arguments, "--none") != NULL))
        return error_set(err, ERR_USAGE, "See `reins share --help`.",
                         "`reins share` needs either a GROUP or --none");
    return remote_with_job(client, arguments, share, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    (void)arguments;
    return error_set(err, ERR_USAGE, "Name one with --server or REINS_SERVER.",
                     "`reins share` needs a server");
}

static const struct flag flags[] = {{"--none", NULL, "share it with nobody again"}, {0}};

const struct command share_command = {
    "share",    "JOB [GROUP]",   "Let a group see a job on a server", 1, 2, flags,
    .run = run, .remote = remote};
