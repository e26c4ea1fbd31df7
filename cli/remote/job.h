/* A job on a server. Its name is "ID", or "OWNER/ID" for somebody else's. */
#pragma once
#include "cli/command.h"
#include "cli/remote/client.h"

struct remote_job {
    struct client *client;
    const struct arguments *arguments;
    char *name;
    cJSON *now; /* as the server last gave it; its id, owner and status are safe to use */
};

/* Such as "/v1/jobs/ID/events?owner=NAME" for a `rest` of "/events". */
struct buf remote_job_path(const struct remote_job *job, const char *rest);
/* Takes the job that a request gave; NULL stands for its failure. */
int remote_job_take(struct remote_job *job, cJSON *reply, struct error *err);
int remote_job_refresh(struct remote_job *job, struct error *err);
/* For the routes that answer with a job. It frees the body, which may be NULL. */
int remote_job_post(struct remote_job *job, const char *rest, cJSON *body, struct error *err);
/* Answers the call of this id; NULL is whichever waits. */
int remote_job_answer(struct remote_job *job, const char *id, bool approved, const char *reason,
                      struct error *err);
void remote_job_release(struct remote_job *job);

const char *remote_job_status(const struct remote_job *job);
/* Whether it is queued or running. */
bool remote_job_is_active(const struct remote_job *job);
int64_t remote_job_seq(const struct remote_job *job);
/* The form of result.json. */
cJSON *remote_job_result(const struct remote_job *job);
/* `rest` is such as "/overlay.zip". */
int remote_job_download_file(const struct remote_job *job, const char *folder, const char *rest,
                             struct error *err);
/* Writes the files that a job leaves, result.json last. */
int remote_job_download(const struct remote_job *job, const char *folder, struct error *err);
/* Where they go without --out. */
char *remote_job_folder(const struct remote_job *job);

/* Keeps a spec's "include" on this machine, for a later upload of the same job's folder. */
void remote_job_save_include(const struct remote_job *job, const cJSON *include);
/* NULL if none was kept. */
cJSON *remote_job_load_include(const struct remote_job *job);
/* The job's folder, if it was uploaded from this machine. A server's word is not enough. */
char *remote_job_project(const struct remote_job *job);

/* The whole name of the job that `word` names, or is the unique start of. */
char *remote_job_find(struct client *client, const char *word, struct error *err);
/* Sets *name to the user's newest job that is wanted, if there is one. */
int remote_job_find_newest(struct client *client,
                           bool (*is_wanted)(const cJSON *job, const void *context),
                           const void *context, char **name, struct error *err);

/* All of a command whose first word names a job: `act` gives the exit code. */
int remote_with_job(struct client *client, const struct arguments *arguments,
                    int (*act)(struct remote_job *job, struct error *err), struct error *err);
/* Adds the jobs of every page. `owner` and `status` may be NULL. */
int remote_list_jobs(struct client *client, const char *owner, const char *status, cJSON *jobs,
                     struct error *err);
