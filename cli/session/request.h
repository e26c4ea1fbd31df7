/* Sends one request to a new worker (worker.h), or runs a command of reins, without blocking. */
#pragma once
#include "cli/command.h"
#include "store/store.h"

struct request_handlers {
    /* The data is parsed, and event->data is NULL. A live event has seq 0. May be NULL. */
    void (*on_event)(void *context, const struct event *event, const cJSON *data);
    /* A line that the worker printed for the user, such as a warning. May be NULL. */
    void (*on_notice)(void *context, const char *line);
    /* Called once, and last, with a reply or an error. The request is freed before this. */
    void (*on_done)(void *context, const cJSON *reply, const struct error *err);
    /* Only for a command: its output as it comes, which is then not in the reply. May be NULL. */
    void (*on_output)(void *context, const char *bytes, size_t size);
    void *context;
};

struct worker_request;

/* Takes ownership of `body`. The worker keeps running if this process ends. */
struct worker_request *worker_request_send(const struct arguments *arguments, cJSON *body,
                                           const struct request_handlers *handlers);
/* Runs `reins WORDS` on the same state folder or server. The first word is the command's name. The
 * reply is {"code", "stdout", "stderr"}. */
struct worker_request *worker_request_command(const struct arguments *arguments,
                                              const struct list *words,
                                              const struct request_handlers *handlers);
/* Interrupts a command, so that it can save its work, and the second time kills it. Its on_done
 * gets ERR_CANCELLED unless it still succeeds. */
void worker_request_cancel(struct worker_request *request);
/* Lets a "detach" request go ahead. */
void worker_request_end_input(struct worker_request *request);
/* No handler is called after this. A command is killed, and a worker is left to finish. Do not call
 * it from one of the request's own handlers. */
void worker_request_abandon(struct worker_request *request);
