#include "cli/client/job.h"

static int share(struct client_job *job, struct error *err)
{
    const char *group = arguments_word(job->client->arguments, 1);
    cJSON *params = cJSON_CreateObject();
    bool steers = flag_text(job->client->arguments, "--steer") != NULL;
    json_set_string(params, "group", group);
    if (steers)
        json_set_bool(params, "steer", true);
    if (client_job_call(job, OP_SHARE, params, err) < 0)
        return -1;
    if (wants_json(job->client->arguments))
        print_json(job->state);
    else if (steers)
        print_text(stdout,
                   "The group %s can see and steer the job %s. It still runs with its owner's "
                   "rights and budget.\n",
                   group, job->name);
    else if (group)
        print_text(stdout, "The group %s can see the job %s.\n", group, job->name);
    else
        print_text(stdout, "The job %s is shared with nobody.\n", job->name);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    if (!arguments->client->server)
        return error_set(err, ERR_USAGE, "Name one with --server or REINS_SERVER.",
                         "`reins share` needs a server");
    if ((arguments->words.count > 1) == (flag_text(arguments, "--none") != NULL))
        return error_set(err, ERR_USAGE, "See `reins share --help`.",
                         "`reins share` needs either a GROUP or --none");
    if (flag_text(arguments, "--none") && flag_text(arguments, "--steer"))
        return error_set(err, ERR_USAGE, "See `reins share --help`.", "--steer needs a GROUP");
    return client_with_job(arguments->client, share, err);
}

static const struct flag flags[] = {
    {"--steer", NULL, "also let the group send messages, answer questions, cancel and resume"},
    {"--none", NULL, "stop sharing it"},
    {0}};

const struct command share_command = {
    "share", "JOB [GROUP]", "Let a group see or steer a job on a server", 1, 2, flags,
    run,     USES_SERVICE};
