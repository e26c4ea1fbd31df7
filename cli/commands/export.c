#include "store/job/export.h"

#include <stdio.h>

#include "cli/context.h"
#include "cli/job_flags.h"
#include "cli/remote/job.h"

static char *make_folder(const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--out"))
        return spec_make_out(flag_text(arguments, "--out"), err);
    error_fill(err, ERR_USAGE, "Say where the files go.", "--out DIR is missing");
    return NULL;
}

static void tell(const struct arguments *arguments, const cJSON *result)
{
    if (wants_json(arguments))
        print_json(result);
    else
        print_text(stdout,
                   "Wrote overlay.zip, changes.patch, trajectory.json and result.json in %s\n",
                   flag_text(arguments, "--out"));
}

static int export_to_folder(struct session *session, const char *key, struct error *err)
{
    struct export export = {.store = session->services.store,
                            .key = xstrdup(key),
                            .folder = make_folder(session->arguments, err)};
    int code = export.folder ? export_job(&export, NULL, err) : -1;
    if (code == 0)
        tell(session->arguments, export.result);
    export_release(&export);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, export_to_folder, err);
}

static int download(struct remote_job *job, struct error *err)
{
    char *folder = make_folder(job->arguments, err);
    cJSON *result = remote_job_result(job);
    int code = folder ? remote_job_download(job, folder, err) : -1;
    if (code == 0)
        tell(job->arguments, result);
    cJSON_Delete(result);
    free(folder);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, download, err);
}

static const struct flag flags[] = {{"--out", "DIR", "where the files go"}, {0}};

const struct command export_command = {
    "export",   "JOB",           "Write a job's files, as they are now", 1, 1, flags,
    .run = run, .remote = remote};
