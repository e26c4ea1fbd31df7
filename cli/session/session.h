/* A session is a conversation with one job, for a front end that stays open and must not block:
 * `chat`, `acp` and `mcp`. It works the same with and without a server.
 *
 * The front end's own process never opens the store, holds a key or runs a job. Each request goes
 * to a worker process (worker.h), which keeps running if the front end is killed. So without a
 * server too, a job outlives its front end, and each job is confined to its own project.
 *
 * Everything here runs on the event loop, after runtime_start. No callback is called from within
 * one of these functions. */
#pragma once
#include "actors/service/operations.h"
#include "cli/session/request.h"

/* Exactly one of `reply` and `err` is set. A reply that is a job also has "name", by which commands
 * take it, and "folder", its project if that is on this machine. */
typedef void session_callback(void *context, const cJSON *reply, const struct error *err);

struct session_options {
    const struct arguments *arguments; /* their flags choose the server, and describe a new job */
    /* Whether a person answers here. The model then gets the tools `ask` and `propose_plan`. */
    bool is_attended;
    /* Gets each logged event once and in order, and live ones with seq 0. */
    void (*on_event)(void *context, const struct event *event, const cJSON *data);
    void (*on_notice)(void *context, const char *line); /* may be NULL */
    /* The job has ended or parked, and has been sent nothing that it has not read. If the reply has
     * an "approval", answer that with OP_APPROVE or OP_DENY. After an error, session_job is NULL if
     * the job was never made. */
    session_callback *on_stopped;
    void *context;
};

struct session *session_new(const struct session_options *options);
/* Finishes the queued requests, detaches from the job, frees the session and calls `done`. The
 * options' handlers are not called any more. The job keeps running. An `ssh` command is cancelled,
 * since it may never end. */
void session_close(struct session *session, void (*done)(void *context), void *context);

/* Returns the job's name, or NULL if there is no job yet. */
const char *session_job(const struct session *session);
/* Whether on_stopped is still to come. */
bool session_is_working(const struct session *session);
/* Whether this session, and no other, answers the job's questions, as of the last event. */
bool session_is_attached(const struct session *session);
bool session_is_in_plan_mode(const struct session *session);

/* Starts a new job, and follows it. `params` are those of OP_SUBMIT, with an "id"; they win over
 * the flags. "default_folder" is the user's current folder. It takes ownership of them. */
void session_start(struct session *session, cJSON *params);
/* Follows an existing job from the event after `after`, in place of any earlier job. An attended
 * session resumes a job that is parked. `done` comes before any event, and may be NULL. */
void session_open(struct session *session, const char *name, int64_t after, session_callback *done,
                  void *context);

/* The rest are queued, and run one at a time in their order. Each `done` may be NULL. */

/* Takes ownership of `params`, which may be NULL. After an operation that can change the job, the
 * session follows the job again, and on_stopped is called again. OP_SEND also brings the user's
 * edits to a job that has ended. OP_GET_PATCH replies with {"text"}. OP_LIST_MODELS needs no job.
 */
void session_call(struct session *session, enum operation operation, cJSON *params,
                  session_callback *done, void *context);
/* Runs a command such as `apply`; see worker_request_command. Only on_done and on_output of the
 * handlers are used. */
void session_run_command(struct session *session, const struct list *words,
                         const struct request_handlers *handlers);
/* Cancels the next command, as worker_request_cancel does. Returns false if there is none. */
bool session_cancel_command(struct session *session);
void session_set_plan_mode(struct session *session, bool is_on);
/* Gives the model tools that the front end runs: [{"name", "description", "parameters"}]. A call to
 * one stops the job with an "approval" of the kind "client_tool". Approve it with the result as the
 * "reason", or deny it with the error. Call this first; it takes ownership of `tools`. */
void session_set_tools(struct session *session, cJSON *tools);
