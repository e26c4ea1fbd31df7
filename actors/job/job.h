/* A job's actor. It is asked once to run, answers when the job has ended or parked and its files
 * are written, and then stops. */
#pragma once
#include "actors/events/bus.h"
#include "base/map.h"
#include "config/config.h"
#include "overlay/view.h"
#include "store/inbox_type.h"
#include "store/job/usage.h"
#include "store/store.h"

/* What all jobs of a process use. It does not change while they run. */
struct services {
    const struct config *config;
    struct store *store;
    struct event_bus *bus; /* the log writer publishes logged events on it, and jobs live ones */
    actor_id log_writer;
    struct map models; /* an entry's name to its actor's id */
    actor_id warm_pool;
    char *warm_pool_key;
};

/* What passes between a job and one of its subagents. */
struct subagent_handoff {
    uint32_t number; /* a higher one than the subagent has seen brings it new work */
    cJSON *base;
    struct view view; /* in: the parent's; out: the subagent's */
    char *follow_up;
    char *briefing; /* for a try: what the job was told of the one that it comes after */
    cJSON *answer;  /* a person's, to a question that may be this one's */
    double usd;     /* that it may spend on this work */
    bool needs_prices;
    bool cancels;
    /* Out. */
    bool has_begun; /* false if it was cancelled before it got this work */
    struct view began;
    struct tree *flagged; /* its files in which a secret was found */
    cJSON *saved;         /* a "saved" event for what it left outside its files, or NULL */
    struct list left_out;
    struct usage usage;
    char *text;
    cJSON *question;
};

/* What becomes of overlay.zip and the other output files when the job stops. */
enum job_files {
    JOB_FILES_NONE,    /* none are written, and the result is only the job's summary */
    JOB_FILES_WRITE,   /* they are written, and the stats are returned */
    JOB_FILES_REFRESH, /* they are written unless they are up to date */
};

struct job_options {
    enum job_files files;
    bool lists_host_tools;     /* the "base" event names the host's tools that the sandbox shows */
    bool discards_bad_project; /* a new job whose project cannot be used is removed, not failed */
    bool parks_on_bad_config;  /* if its agent cannot be set up; otherwise the request fails */
    bool resumes_after_budget; /* also a job that has ended because a shared budget ran out */
};

struct job_request {
    struct subagent_handoff *down; /* for a subagent */
    char *key;
    /* {"task", "project" | "repo", "ref", "agent", "model", "personal", "config", "out", and what
     * preset_make reads}. NULL for a job that must exist. */
    cJSON *spec;
    char *clone_url;   /* the "repo" with its credentials, which are never logged; or NULL */
    char *out;         /* NULL: where the job's files went before, else in the state folder */
    char *skip;        /* a folder that is ours, should it lie in the project; or NULL */
    struct list retry; /* an ended job with one of these statuses starts again */
    struct job_options options;
    char *refusal;   /* why its owner may no longer run it, or NULL */
    actor_id budget; /* 0 where only the job's own limits hold */
    /* A socket to `reins ssh`, or 0. With one, the job takes no step: it serves the visitor on this
     * VM (NULL: the agent's), keeps what they change, and stays as it was. */
    int visitor;
    char *visited_vm;
    /* Out. */
    cJSON *result, *stats;
    bool did_work;        /* false if it had ended already */
    char *unwritten;      /* why the files could not be written, or NULL */
    bool was_blocked;     /* by its provider's policy */
    struct list webhooks; /* those for which its end has put a call in the outbox */
    char *outage;         /* the model's entry, if that is what parked the job */
};
/* A request. It fails only if nothing ran: ERR_BUSY if another process has the job. */
extern const struct topic job_run;

struct job_stop {
    bool cancels; /* otherwise it parks, and a running command goes on */
    char reason[64];
};
extern const struct topic job_stop;

struct terminal_request {
    char *key, *vm; /* with no key it is empty, and has no socket */
    int socket;
    int tries;
};

/* A request: a visitor for a job that this process runs. With an error, the socket comes back. */
extern const struct topic job_attach;
void terminal_request_release(void *visitor);

/* The folder in the state folder that has the sockets of INBOX_ATTACH messages. */
#define VISIT_FOLDER "visits"

actor_id job_spawn(struct actor *parent, const struct services *services);
