#include "cli/client/job.h"

static int export_job_files(struct client_job *job, struct error *err)
{
    struct client *client = job->client;
    const char *folder = flag_text(client->arguments, "--out");
    if (!folder)
        return error_set(err, ERR_USAGE, "Say where the files go.", "--out DIR is missing");
    if (client_make_out(client, err) < 0 || client_job_export(job, client->out, err) < 0)
        return -1;
    cJSON *result = client_job_result(job);
    if (wants_json(client->arguments))
        print_json(result);
    else
        print_text(stdout,
                   "Wrote overlay.zip, changes.patch, trajectory.json and result.json in %s\n",
                   folder);
    cJSON_Delete(result);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, export_job_files, err);
}

static const struct flag flags[] = {{"--out", "DIR", "where the files go"}, {0}};

const struct command export_command = {
    "export", "JOB", "Write a job's files, as they are now", 1, 1, flags, run, USES_SERVICE};
