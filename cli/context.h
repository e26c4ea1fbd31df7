/* What a command sets up: the config, the store and, if it runs anything, the actors. The main
 * thread is the root actor, and waits for its messages in ordinary blocking code. */
#pragma once
#include "actors/job/job.h"
#include "cli/command.h"
#include "cli/ui/console.h"

/* The files that the process will keep access to; see cli/confine/confinement.h. */
struct needed_files {
    struct list readable, writable;
    struct map projects;
    char *temporary_parent; /* holds a writable folder that the process will remove; or NULL */
    const char *needs_all;  /* why Landlock cannot be used, or NULL */
    bool is_exact;          /* a file's folder is not added with it */
};

struct context {
    const struct arguments *arguments;
    struct config config;
    struct services services;
    struct actor *self;
    actor_id span_exporter; /* 0 if traces are off */
    struct console console;
    struct needed_files files;
    bool is_confined, is_sweeping;
    bool lacks_store;  /* opening it failed only because there is none */
    bool uses_task_vm; /* a job needs the container engine, although no config names it */
    bool is_server;    /* SIGHUP reloads the config, and SIGINT acts like SIGTERM */
    ev_signal signals[3];
    int signal; /* the stop signal that has come, or 0 */
};

/* A note to the main thread: SIGINT, SIGTERM or SIGHUP has come. */
extern const struct topic context_signal;
/* The same for a server's SIGHUP. */
extern const struct topic context_reload;

/* Does nothing if it is loaded. `fallback` is the file to use if neither --config nor REINS_CONFIG
 * names one, or NULL. */
int context_load_config(struct context *context, const char *fallback, struct error *err);
char *context_state_folder(const struct arguments *arguments);
/* Looks at the store of the loaded config, without creating or migrating it. */
int context_find_store_age(const struct context *context, const char *folder, enum store_age *age,
                           struct error *err);
int context_open_store(struct context *context, struct error *err);
/* Starts the loop. The store may be opened before or after. */
int context_start(struct context *context, struct error *err);
/* Blocks while the model's secret is fetched, so call it before any job runs. */
actor_id context_spawn_model(struct context *context, const cJSON *model, struct error *err);
/* Starts the actors of a model and of its fallbacks. With `priced`, each must have a price. */
int context_add_model(struct context *context, const char *entry, bool priced, struct error *err);
/* Starts every model that a job of this agent and model can use. Either name may be NULL. */
int context_start_models(struct context *context, const char *agent, const char *model,
                         struct error *err);
/* Like record_new_owner, but the loop keeps running meanwhile, and a signal makes it fail. */
char *context_new_owner(struct context *context, const char *prefix, struct error *err);
/* Opens the store, confines the process, and starts what all jobs share except their models. */
int context_start_services(struct context *context, struct error *err);
/* Does the same, and returns a new scheduler, or 0. */
actor_id context_serve_jobs(struct context *context, size_t slots, struct error *err);
/* Returns the next message that the context does not handle itself. The caller frees it. */
struct message *context_await(struct context *context);
/* These two wait for a reply, which the caller frees. A signal cancels the request. */
struct message *context_ask(struct context *context, actor_id to, const struct topic *topic,
                            void *body);
struct message *context_await_reply(struct context *context, uint64_t request);
/* Runs a function that blocks. If the loop is running, it runs on a worker, and a signal cancels
 * it. */
void context_run_blocking(struct context *context,
                          void (*run)(void *argument, const atomic_bool *cancelled),
                          void *argument);
/* Finishes writing progress, so that results can be printed. */
void context_settle(struct context *context);
void context_close(struct context *context);
