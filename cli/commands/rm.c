#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#include "actors/scheduler/remove_job.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/context.h"
#include "cli/remote/job.h"

#define TIMEOUT_S 20
#define POLL_MS 100

static int conclude(const struct arguments *arguments, const char *key, const char *hint)
{
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "removed", key);
    if (wants_json(arguments))
        print_json(result);
    else
        print_text(stdout, "Removed the job %s.%s\n", key, hint);
    cJSON_Delete(result);
    return EXIT_DONE;
}

static int remove_one(struct session *session, const char *key, struct error *err)
{
    struct error warning;
    if (remove_job(session->services.store, NULL, key, &warning, err) < 0)
        return -1;
    if (warning.kind)
        print_error(&warning);
    return conclude(session->arguments, key, " `reins gc` frees its room.");
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, remove_one, err);
}

static int remove_remotely(struct remote_job *job, struct error *err)
{
    struct buf path = remote_job_path(job, "");
    double deadline = clock_steady() + (remote_job_is_active(job) ? 0 : TIMEOUT_S);
    cJSON *reply;
    /* A job that has just ended is held until its VM is gone. */
    while (!(reply = client_json(job->client, "DELETE", path.data, NULL, err)) &&
           job->client->status == 409 && clock_steady() < deadline)
        poll(NULL, 0, POLL_MS);
    int code = reply ? conclude(job->arguments, job->name, "") : -1;
    char *files = remote_job_folder(job);
    if (reply)
        folder_remove_at(AT_FDCWD, files);
    free(files);
    cJSON_Delete(reply);
    buf_release(&path);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, remove_remotely, err);
}

const struct command rm_command = {
    "rm",       "JOB",           "Remove a job from the store, and destroy its VMs", 1, 1, NULL,
    .run = run, .remote = remote};
