#include <poll.h>

#include "base/clock.h"
#include "cli/client/job.h"

#define TIMEOUT_S 20
#define POLL_MS 100

/* A job that has just ended stays locked until its VM is gone, so the request is retried. */
static cJSON *request_removal(struct client_job *job, struct error *err)
{
    bool is_active = job_status_is_active(client_job_status(job));
    double deadline = clock_steady() + TIMEOUT_S;
    for (;;) {
        struct client_request request = {.operation = OP_REMOVE_JOB, .job = job};
        cJSON *reply = client_request(job->client, &request, err);
        bool is_held = job->client->refusal == ERR_BUSY || job->client->refusal == ERR_CONFLICT;
        if (reply || !is_held || is_active || clock_steady() > deadline)
            return reply;
        poll(NULL, 0, POLL_MS);
    }
}

static int remove_one(struct client_job *job, struct error *err)
{
    cJSON *reply = request_removal(job, err);
    if (!reply)
        return -1;
    if (json_get(reply, "warning"))
        print_text(stderr, "reins: %s\n", json_string(reply, "warning", ""));
    cJSON_DeleteItemFromObjectCaseSensitive(reply, "warning");
    json_set_string(reply, "removed", job->name);
    if (wants_json(job->client->arguments))
        print_json(reply);
    else
        print_text(stdout, "Removed the job %s.%s\n", job->name,
                   job->client->server ? "" : " `reins gc` frees its space.");
    cJSON_Delete(reply);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, remove_one, err);
}

const struct command rm_command = {
    "rm", "JOB", "Remove a job from the store, and destroy its VMs", 1, 1, NULL, run, USES_SERVICE};
