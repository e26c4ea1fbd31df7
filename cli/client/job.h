/* A job as a command sees it, through either transport. */
#pragma once
#include "cli/client/client.h"
#include "cli/ui/terminal.h"

struct event_reader;

struct client_job {
    struct client *client;
    char *name; /* as a command takes it: a key in this process, and ID or OWNER/ID on a server */
    /* The job as the service last described it. Its id, owner and status are safe to use in a path
     * and to print. It is only the summary until `has_result` is set. */
    cJSON *state;
    bool has_result;
    int64_t seen;    /* client_job_attend shows the events after this one */
    bool was_active; /* before the last client_job_call */
    bool did_work;   /* false if it had stopped before this command, and has not run since */
    /* If set, client_job_attend gives it the events in place of showing them. It may block, and it
     * may be called on a worker. */
    struct event_reader *viewer;

    /* These are set by client_job_collect, or earlier if the job runs in this process. */
    cJSON *result;   /* as in result.json */
    cJSON *stats;    /* one entry for each changed file, as patch_write describes them */
    char *folder;    /* where its files are */
    char *unwritten; /* why the files could not be written, or NULL */
};

/* Finds the job that `word` names, or is the unique start of. Release the job in any case. */
int client_job_open(struct client_job *job, struct client *client, const char *word,
                    struct error *err);
void client_job_release(struct client_job *job);
/* Runs a command whose first word names a job. `act` returns the exit code. */
int client_with_job(struct client *client, int (*act)(struct client_job *job, struct error *err),
                    struct error *err);
/* Returns the whole name of the job that client_job_open would find, or NULL. */
char *client_find_job(struct client *client, const char *word, struct error *err);
/* Returns the name of the job for one line of a batch. */
char *client_batch_job_name(const struct client *client, const char *batch, const char *line_id);

/* Calls `visit` for each job that the caller sees, newest first, until it returns false. Each job
 * has its name as "key". `filter` is parameters of OP_LIST_JOBS, or NULL; it is freed. */
int client_list_jobs(struct client *client, cJSON *filter,
                     bool (*visit)(void *context, const cJSON *job), void *context,
                     struct error *err);

/* Runs an operation that replies with a job, and makes that the state. It frees `params`. */
int client_job_call(struct client_job *job, enum operation operation, cJSON *params,
                    struct error *err);
/* Makes sure that the state has the result so far. */
int client_job_load_result(struct client_job *job, struct error *err);
enum job_status client_job_status(const struct client_job *job);
int64_t client_job_seq(const struct client_job *job);
/* Returns the state in the form of result.json. */
cJSON *client_job_result(const struct client_job *job);
/* Returns the job's project folder if that is on this machine, or NULL. */
char *client_job_project(const struct client_job *job);

/* Writes all of the job's files into a folder, result.json last. */
int client_job_export(struct client_job *job, const char *folder, struct error *err);
/* Writes only overlay.zip. From 1, `earlier` chooses the work on an earlier base. */
int client_job_export_overlay(struct client_job *job, size_t earlier, const char *folder,
                              struct error *err);

struct event_reader {
    int64_t seq;     /* of the last logged event that it has had */
    bool follows;    /* it stays for as long as the job runs */
    bool wants_live; /* it also takes live events, which have the seq 0 */
    /* Gets each logged event once and in order. Returns false when it wants no more. */
    bool (*on_event)(void *context, const struct event *event);
    /* May be NULL. It is called at least once a second while the reader waits for events. */
    void (*on_tick)(void *context);
    void *context;
};

int client_job_read_events(struct client_job *job, struct event_reader *reader, struct error *err);

/* Why a command stays with a job. With no server to run the job, all but the first run it in this
 * process, unless another process is doing so. */
enum attendance {
    ATTEND_WATCH,        /* only to wait for it */
    ATTEND_RUN,          /* after OP_SUBMIT, OP_FORK, OP_RESUME or an answer to an approval */
    ATTEND_MESSAGE,      /* after OP_SEND */
    ATTEND_INBOX,        /* to watch it, and to run it only for a message that it has not read */
    ATTEND_CANCEL,       /* after OP_CANCEL; it shows no progress */
    ATTEND_CANCEL_BATCH, /* the same, when all the other jobs of its batch are being cancelled too
                          */
};

/* Shows the job's progress until the job stops, and then returns 1. Returns 0 if a message has
 * gone to a job that was already running, which is then left to itself. */
int client_job_attend(struct client_job *job, enum attendance why, struct error *err);
/* Whether somebody has answered the approval with this id. It may be called on a worker. */
bool client_job_is_answered(struct client_job *job, const char *id);
/* After client_job_attend: puts the job's files in --out, or where they go by default. */
int client_job_collect(struct client_job *job, struct error *err);
/* Does that for a job that has changed without running. A failure is only a warning. */
void client_job_refresh_files(struct client_job *job);

/* Joins the terminal to a shell on one of the job's VMs (NULL for the agent's), until it exits. */
int client_job_open_terminal(struct client_job *job, const char *vm, struct terminal *terminal,
                             struct error *err);
