/* What a command sets up: the config, the store and, if it runs anything, the actors. The main
 * thread is the actor at the top, and waits for its messages in plain code. */
#pragma once
#include "actors/job/job.h"
#include "cli/command.h"
#include "cli/ui/console.h"

/* See confinement.h. */
struct needed_files {
    struct list readable, writable;
    struct map projects;
    const char *needs_all; /* why Landlock cannot be used, or NULL */
    bool is_exact;         /* a file does not bring its folder along */
};

struct session {
    const struct arguments *arguments;
    struct config config;
    struct services services;
    struct actor *self;
    struct console console;
    struct needed_files files;
    bool is_confined, is_sweeping;
    bool is_server; /* SIGHUP reloads, and SIGINT is as SIGTERM */
    ev_signal signals[3];
    int signal; /* the first that came, or 0 */
};

/* A note to the main thread: SIGINT, SIGTERM or SIGHUP has come. */
extern const struct topic session_signal;
/* The same for a server's SIGHUP. */
extern const struct topic session_reload;

/* `fallback` is the file to use if neither the flag nor the variable names one, or NULL. */
int session_load_config(struct session *session, const char *fallback, struct error *err);
char *session_state_folder(const struct arguments *arguments);
int session_open_store(struct session *session, struct error *err);
/* Starts the loop. The store may be opened before or after. */
int session_start(struct session *session, struct error *err);
/* Blocks while a command fetches the model's secret, so it is called before any job runs. */
actor_id session_spawn_model(struct session *session, const cJSON *model, struct error *err);
/* Starts the actors of a model and of its fallbacks. With `priced`, each must have a price. */
int session_add_model(struct session *session, const char *entry, bool priced, struct error *err);
/* Starts every model that a job of this agent and model can use. Either name may be NULL. */
int session_start_models(struct session *session, const char *agent, const char *model,
                         struct error *err);
/* As record_new_owner, but the loop goes on meanwhile, and a signal makes it fail. */
char *session_new_owner(struct session *session, const char *prefix, struct error *err);
/* Opens the store, confines the process, and starts what all jobs share but their models. */
int session_start_services(struct session *session, struct error *err);
/* The same, and gives the scheduler. */
actor_id session_serve_jobs(struct session *session, size_t slots, struct error *err);
/* The next message that is not the session's own business. The caller frees it. */
struct message *session_await(struct session *session);
/* Asks and waits; a signal cancels the request. The caller frees the reply. */
struct message *session_ask(struct session *session, actor_id to, const struct topic *topic,
                            void *body);
struct message *session_await_reply(struct session *session, uint64_t request);
/* Runs a function that blocks. If the loop is running, it runs on a worker, and a signal cancels
 * it. */
void session_run_blocking(struct session *session,
                          void (*run)(void *context, const atomic_bool *cancelled), void *context);
/* Ends all progress, so that results can be printed. */
void session_settle(struct session *session);
void session_close(struct session *session);
