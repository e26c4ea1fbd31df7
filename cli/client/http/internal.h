/* The HTTP transport. transport.c turns an operation into a request by the server's own route
 * table. The other files do what a job on another machine needs besides. */
#pragma once
#include "cli/client/http/server_link.h"

/* transport.c */
/* Returns the path and the query of a request. Those of its parameters that belong in the body are
 * left in request->params. */
char *http_path_of(struct client_request *request);
/* Sends the request as it is, and returns the reply or NULL. */
cJSON *http_send_operation(struct http_client *http, struct client_request *request,
                           struct error *err);
/* Writes the file that an operation returns. It appears whole or not at all. Frees `params`. */
int http_download(struct client_job *job, enum operation operation, cJSON *params, const char *file,
                  struct error *err);
/* Returns the reply to OP_DESCRIBE_CALLER, which the client keeps, or NULL. */
const cJSON *http_me(struct client *client, struct error *err);

/* jobs.c */
/* Whether a server's description of a job has an id, an owner and a status that are safe to use. */
bool http_job_is_valid(const cJSON *state);
/* Returns the folder on this machine where a job's files go if there is no --out. */
char *http_job_folder(const struct client *client, const cJSON *state);
int http_find_job(struct client_job *job, struct error *err);
char *http_find_project(const struct client_job *job);
int http_export(struct client_job *job, const char *folder, struct error *err);
int http_export_overlay(struct client_job *job, size_t earlier, const char *folder,
                        struct error *err);

/* out_folder.c */
/* Creates the folder that a job's files go under if there is no --out. */
int http_make_state_folder(const struct client *client, struct error *err);
/* Remembers this command's --out, if it has one, for a job that it has just created. */
void http_save_out(const struct client *client, const cJSON *state);
/* Returns that folder, or NULL. */
char *http_load_out(const struct client_job *job);
/* Writes the job's files there again, after a command has changed a job that nobody follows. */
void http_refresh_out(struct client_job *job);

/* attend.c */
int http_attend(struct client_job *job, enum attendance why, struct error *err);
bool http_is_answered(struct client_job *job, const char *id);
int http_collect(struct client_job *job, struct error *err);

/* submit_batch.c */
cJSON *http_submit_batch(struct client *client, cJSON *params, struct error *err);

/* attend_batch.c */
int http_attend_batch(struct client *client, struct batch *batch, struct error *err);
/* Whether the last request's failure concerns the whole batch, and not just one of its lines. */
bool http_failure_ends_batch(struct client *client, const struct error *err);

/* events.c */
int http_read_events(struct client_job *job, struct event_reader *reader, struct error *err);

/* project.c: these two replace the parameters that name a project on this machine by an upload. */
/* *include gets the "include" patterns of the upload, or stays NULL. */
int http_prepare_submit(struct client *client, cJSON *params, cJSON **include, struct error *err);
int http_prepare_send(struct client_job *job, cJSON *params, struct error *err);
/* Keeps a job's "include" on this machine, for a later upload of the same folder. */
void http_save_include(const struct client *client, const cJSON *state, const cJSON *include);
/* Fails unless the server offers the "agent", "model" and "project" that the parameters name, and
 * they have nothing that only the operator may give. */
int http_check_submit(const cJSON *me, const cJSON *params, struct error *err);
bool http_is_offered(const cJSON *me, const char *list, const char *name);
bool http_needs_project(const cJSON *me, const cJSON *params);

/* tunnel.c */
int http_open_terminal(struct client_job *job, const char *vm, struct terminal *terminal,
                       struct error *err);
