/* What a transport implements. Besides `call`, it has the few things that really differ between
 * this process and a server: how files get here, and who runs a job. client.h and job.h describe
 * the functions of the same names. */
#pragma once
#include "cli/client/job.h"

struct transport {
    cJSON *(*call)(struct client *client, struct client_request *request, struct error *err);
    int (*user)(struct client *client, const char **user, struct error *err);
    /* Replaces the job's name by its whole name, and sets its state. */
    int (*find_job)(struct client_job *job, struct error *err);
    char *(*project)(const struct client_job *job);
    int (*export)(struct client_job *job, const char *folder, struct error *err);
    int (*export_overlay)(struct client_job *job, size_t earlier, const char *folder,
                          struct error *err);
    int (*read_events)(struct client_job *job, struct event_reader *reader, struct error *err);
    int (*attend)(struct client_job *job, enum attendance why, struct error *err);
    int (*attend_batch)(struct client *client, struct batch *batch, struct error *err);
    bool (*is_answered)(struct client_job *job, const char *id);
    int (*collect)(struct client_job *job, struct error *err);
    int (*open_terminal)(struct client_job *job, const char *vm, struct terminal *terminal,
                         struct error *err);
    /* Frees what the transport has added to the client. */
    void (*release)(struct client *client);
};

/* Each allocates a struct that starts with the client. */
struct client *local_client_new(void);
struct client *http_client_new(const char *url, struct error *err);

/* For a transport: records an error from the service in client->refusal, and returns -1. */
int client_note_refusal(struct client *client, struct error *err);
