/* A job's actor. It gets one request to run, replies when the job has ended or parked and its files
 * are written, and then stops. internal.h lists its parts. */
#pragma once
#include "actors/budget/budget.h"
#include "actors/events/bus.h"
#include "base/map.h"
#include "config/config.h"
#include "config/job_spec.h"
#include "config/otel.h"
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
    struct map models; /* a model's name in the config -> its actor's id */
    actor_id warm_pool;
    char *warm_pool_key;
    struct otel_settings *traces; /* NULL if jobs are not traced */
    char *span_sender;            /* see store/spans.h */
};

#define STOPPED_BY_PARENT "stopped by the job that started it"

/* What passes between a job and one of its subagents. */
struct subagent_handoff {
    uint32_t number;  /* if it is higher than any that the subagent has seen, this is new work */
    cJSON *base;      /* the parent's "base" event */
    struct view view; /* the parent's workspace; in the reply, the subagent's */
    cJSON *sandboxes; /* the parent's state_sandboxes; in the reply, the subagent's */
    char *follow_up;  /* the message for a subagent that has worked before, or NULL */
    char *briefing;   /* for a try: what the parent was told about the job that it comes after */
    cJSON *approval;  /* a person's answer to a question that may be this subagent's */
    cJSON *answers;   /* the owner's answers to its calls, or NULL; see store/job/threads.h */
    double usd;       /* how much it may spend on this work */
    char trace[33], parent_span[17]; /* empty if the parent is not traced */
    bool needs_prices, is_in_plan_mode;
    bool cancels;
    bool only_frees_vms; /* it is to stay parked; see defined_agent_free_vms */
    /* Set in the reply. */
    bool has_begun;       /* false if it was cancelled before it got this work */
    struct view began;    /* its workspace when it got this work */
    struct tree *flagged; /* its files in which a secret was found */
    cJSON *saved;         /* a "saved" event for the work that it left outside its files, or NULL */
    cJSON *commits;       /* see commits_note_subagent */
    struct list left_out, warnings;
    struct usage usage; /* for this work */
    char *answer;
    cJSON *question; /* its call that waits for approval, or NULL */
    cJSON *stop;     /* with a definition: {"cause", "waiting"}, for a "thread" event */
    cJSON *verdict;  /* a grader's, or NULL */
    bool ended_by_budget;
    bool is_ungradable; /* it is part of a trial, and an error ended it */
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
    bool must_exist; /* its spec is only for a retry, so a job that was removed stays removed */
    bool resumes_after_budget; /* also a job that has ended because a shared budget ran out */
};

struct job_request {
    struct subagent_handoff *handoff; /* set only for a subagent */
    char *key;
    struct job_spec *spec; /* NULL for a job that must exist already */
    char *clone_url;       /* the "repo" with its credentials, which are never logged; or NULL */
    char *out;             /* for the files; if NULL, where they went before, or the state folder */
    char *skip;            /* a folder of reins to leave out of the snapshot, or NULL */
    struct list retry;     /* an ended job with one of these statuses starts again */
    struct job_options options;
    char *refusal;               /* why its owner may no longer run it, or NULL */
    struct budget_chain budgets; /* shared with other jobs; its own limits apply too */
    /* A socket to `reins ssh`, or 0. With one, the job does no work and keeps its status. It
     * attaches the terminal to this VM (NULL for the agent's), and records what is changed there.
     */
    int terminal_socket;
    char *terminal_vm;
    /* Set in the reply. */
    cJSON *result, *stats;
    bool did_work;        /* false if it had ended already */
    char *unwritten;      /* why the files could not be written, or NULL */
    double wake_s;        /* it waits for an answer, but wants to be opened after this long; or 0 */
    bool was_blocked;     /* its provider's policy blocked a request */
    struct list webhooks; /* those for which its end has put a call in the outbox */
    char *outage;         /* the model's name, if its outage parked the job */
};
/* A request. It fails only if nothing ran: ERR_BUSY if another process has the job. */
extern const struct topic job_run;

struct job_stop {
    bool cancels; /* otherwise the job parks, and a running command continues */
    char reason[64];
};
extern const struct topic job_stop;

struct terminal_request {
    char *key, *vm; /* if `key` is NULL, the struct is empty and has no socket */
    int socket;
    int tries;
};

/* A request with a struct terminal_request, for a job that this process is running. If it fails,
 * the socket comes back in the reply. */
extern const struct topic job_attach;
void terminal_request_release(void *request);

/* The folder in the state folder that has the sockets of INBOX_ATTACH messages. */
#define TERMINAL_SOCKET_FOLDER "visits"

actor_id job_spawn(struct actor *parent, const struct services *services);
