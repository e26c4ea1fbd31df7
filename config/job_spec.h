/* What a job is asked to do, and with what. Its JSON form is the data of the job's "start" event.
 *
 * A spec owns its fields. A string or a JSON value that was not given is NULL, and a zeroed spec is
 * empty. store/job/spec.h has the functions that fill one in from a config and this machine. */
#pragma once
#include "base/json.h"

struct job_spec {
    char *task;         /* NULL in a job that waits for its first message */
    cJSON *images;      /* of the task; see store/job/conversation.h */
    cJSON *rubric;      /* of the task; see store/job/rubric.h */
    char *instructions; /* the user's own, for the system prompt */
    char *agent;        /* NULL means "default"; see job_spec_agent */
    char *first_agent;  /* the agent that the job began with, once another has taken over */
    char *model;        /* its name in the config */
    char *model_name;   /* its name at the provider */
    char *effort;
    double usd;        /* the user's spending limit, or 0 */
    cJSON *settings;   /* see store/job/settings.h */
    cJSON *definition; /* see config/definition.h */
    cJSON *trial;      /* see store/job/trial.h */
    int64_t tries;     /* how many attempts run side by side; 0 and 1 both mean one */

    /* The project is a folder, one or several repositories, or an upload. */
    char *folder;        /* on this machine; stored as "project" */
    char *repo;          /* a URL without credentials, or a path */
    char *ref;           /* a branch, tag or commit of `repo` */
    char *ref_of_folder; /* the user's folder, if `repo` is that folder's repository */
    cJSON *repos;        /* maps each folder of the workspace to a "repo" and a "ref" */
    char *tree;          /* the hash of an upload */
    char *commit;        /* that the upload was made from */
    cJSON *upload;       /* what the client said about its checkout */
    char *project_name;  /* on a server: the project's name in the config, or the upload's */
    char *project_entry; /* see job_spec_project_entry */
    char *start;         /* the folder of the project in which the model starts */
    char *after;         /* the key of the job whose base and overlay this one starts with */
    struct list include; /* patterns of ignored or withheld files that the job gets too */
    struct list hide;    /* patterns of files that it does not get */

    /* These override the agent's settings. */
    char *vm, *setup, *image;
    char *check;       /* "" for none */
    char *extra_check; /* from a server's user; it runs after the agent's or the project's */
    struct list mounts, allow;
    cJSON *env, *publish;

    /* These are set by reins. */
    struct list checks; /* all check commands, once the agent is resolved */
    char *owner;        /* the server's user, or NULL for the operator */
    char *account;      /* tells the owner from an earlier user of the same name */
    /* The person on a forge who asked for the job: "login", and maybe "name" and "email". If it is
     * NULL, that person is the owner or the operator. */
    cJSON *requested_by;
    char *config;      /* the path of the config file */
    char *out;         /* the folder for the output files */
    char *fingerprint; /* see job_fingerprint */
    int64_t attempt;   /* from 1 in a job that has started */
    bool personal;     /* the job may use the operator's own toolchains and git settings */
    bool batch;        /* it is a line of a batch */

    /* Set only for a subagent. */
    char *parent;   /* the parent's key */
    int64_t number; /* by which the parent's model knows it */
    int64_t depth;  /* how many subagents deep it is */
    bool is_grader; /* it judges its parent's work by a rubric */
};

/* Both overwrite `spec` without releasing it. Unknown members of `json` are ignored. */
void job_spec_from_json(struct job_spec *spec, const cJSON *json);
void job_spec_copy(struct job_spec *spec, const struct job_spec *from);
cJSON *job_spec_to_json(const struct job_spec *spec);
void job_spec_release(struct job_spec *spec);
/* The same for a spec on the heap. NULL stays NULL. */
struct job_spec *job_spec_duplicate(const struct job_spec *spec);
void job_spec_free(struct job_spec *spec);
/* A spec as JSON text, which is how an inbox message and a waiting batch line hold it. */
char *job_spec_to_text(const struct job_spec *spec);
struct job_spec *job_spec_from_text(const char *text);

const char *job_spec_agent(const struct job_spec *spec);
/* Returns the project's "repos", else those of the definition, else NULL. */
const cJSON *job_spec_repos(const struct job_spec *spec);
bool job_spec_has_project(const struct job_spec *spec);
/* Returns the user's folder on this machine, also if the job works on a ref of it; or NULL. */
const char *job_spec_user_folder(const struct job_spec *spec);
/* Returns the project's name for display, or NULL. For a server's job it is never a path. */
const char *job_spec_project_label(const struct job_spec *spec);
/* Returns the entry of "projects" that the job began on, also once it has moved to other files; or
 * NULL. */
const char *job_spec_project_entry(const struct job_spec *spec);
/* Returns the "include" patterns as ignore rules, one on each line. */
char *job_spec_include_rules(const struct job_spec *spec);
