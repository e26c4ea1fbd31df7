/* The in-process transport. transport.c calls the service and reads the store, run_job.c runs a job
 * in this process, and terminal.c opens a shell in one. */
#pragma once
#include "actors/service/service.h"
#include "cli/client/transport.h"

struct local_client {
    struct client client;
    struct local_caller caller;
    struct map posted;  /* a job's key to the int64_t id of the last message put in its inbox */
    actor_id scheduler; /* 0 until this process first runs a job */
};

struct local_client *local_client_of(struct client *client);

/* transport.c */
/* Reads the job's summary again. */
int local_refresh(struct client_job *job, struct error *err);
int local_read_events(struct client_job *job, struct event_reader *reader, struct error *err);

/* run_job.c */
/* Confines this process to what the job needs, and returns the scheduler or 0. */
actor_id local_start_scheduler(struct client_job *job, struct error *err);
int local_attend(struct client_job *job, enum attendance why, struct error *err);

/* batch.c */
int local_attend_batch(struct client *client, struct batch *batch, struct error *err);

/* terminal.c */
int local_open_terminal(struct client_job *job, const char *vm, struct terminal *terminal,
                        struct error *err);
