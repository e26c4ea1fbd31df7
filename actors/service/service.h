/* The service: the one implementation of everything that a front end can ask for. An operation is
 * a blocking function from a caller and JSON parameters to a JSON reply. It knows no terminal and
 * no HTTP, and it reports a failure by the error's kind. operations.h lists them.
 *
 * A caller is either a user of a server or the operator, who runs reins on the state folder itself.
 * Only the operator may name paths, VMs, mounts and setup commands. */
#pragma once
#include "actors/service/operations.h"
#include "config/config.h"
#include "config/job_spec.h"
#include "store/users.h"

#define DOWNLOAD_FOLDER "downloads" /* in the state folder; holds files while they are written */

/* The operator's process. No server runs the operator's jobs, so this process must do that. */
struct local_caller {
    /* Loads `config`. `fallback` is the file to use if the operator has named none, or NULL. */
    int (*load_config)(struct local_caller *local, const char *fallback, struct error *err);
    /* Gets ready to run a job of this agent and model. It is called before anything is stored, so
     * that a missing API key leaves nothing behind. */
    int (*prepare_run)(struct local_caller *local, const char *agent, const char *model,
                       struct error *err);
    /* The same for jobs that need no model. */
    int (*prepare_out)(struct local_caller *caller, struct error *err);
    struct config *config;
    const char *out; /* after prepare_run: the folder for a new job's files, or NULL */

    /* What an operation has left for this process to run. The process owns these. */
    struct job_spec *spec; /* of a submitted job, which is stored only once it runs */
    char *clone_url;       /* the spec's "repo" with its credentials, or NULL */
    int64_t inbox_id;      /* of a message or a cancel request that waits in a job's inbox */
    struct map batch_specs, batch_clone_urls; /* for a submitted batch, as text, by a line's id */
    struct list batch_unstored; /* the ids of its last lines, whose new jobs are not stored yet */
};

/* The object that a call is about; see objects/kind.h. */
struct object_target {
    const char *type;
    char *id, *parent; /* each may be NULL */
};

void object_target_release(struct object_target *target);

struct service_call {
    enum operation operation;
    struct store *store;
    const struct config *config;
    struct caller caller;       /* empty for the operator */
    struct local_caller *local; /* set only for the operator */
    /* A user names a job as ID or OWNER/ID, and the operator by its key. Neither is a prefix. */
    char *job_name;
    struct object_target target;
    char *request_id; /* the same for each attempt of a request (store/requests.h); or NULL */
    bool is_retry;    /* an earlier attempt may have been served */
    cJSON *params;    /* an object */
    struct buf data;  /* input that is not JSON, such as a file's content */
    int spool;        /* an unnamed file with the input that came before `data`, or 0 */
    cJSON *form;      /* the parts that this input consists of (form_parts.h), or NULL */
    /* Overrides the agent's "publish" for a submitted job. It must come from the config. */
    const cJSON *publish;
    const cJSON *requested_by; /* for a submitted job's spec; never from a request's parameters */
    /* The branches on which a submitted job begins, by their repositories' folders, or by "" for a
     * project with one. Never from a request's parameters. */
    const cJSON *refs;
    const atomic_bool *cancelled; /* may be NULL */

    cJSON *job; /* the summary of the named job, once service_authorize has found it */

    /* The results. */
    cJSON *reply;
    struct buf bytes; /* a file's content */
    int file;         /* an open file that has no name any more, or 0 */
    bool created;     /* a new job was stored */
    bool wakes_jobs;  /* a job may now want a slot, so the front end must wake the scheduler */
};

/* Finds the call's job within the caller's rights. service_run does this too; a front end calls it
 * first if it wants to refuse a caller before it parses their input. */
int service_authorize(struct service_call *call, struct error *err);
/* Whether a front end must check the caller's token again once it has the whole request. Otherwise
 * a caller could hold a request open, and use it to get back what has been taken from them. */
bool service_needs_fresh_caller(enum operation operation);
int service_run(struct service_call *call, struct error *err);
/* Returns a new file that has no name, or -1. */
int service_open_scratch(const struct service_call *call, struct error *err);
/* Moves `data` to the end of `spool`, so that a large upload is not held in memory. */
int service_spool(struct service_call *call, struct error *err);
/* Frees the caller, the input and the results. */
void service_call_release(struct service_call *call);

/* The store's key for the call's job. */
const char *service_job_key(const struct service_call *call);
/* Splits ID or OWNER/ID. Returns the id, which points into `name`. *owner is owned, or NULL. */
const char *job_name_split(const char *name, char **owner);
