/* What the operations share. When an operation starts, its job has been found and call->reply is
 * an empty object. */
#pragma once
#include "actors/service/service.h"
#include "config/allowed.h"
#include "config/job_spec.h"
#include "store/job/settings.h"
#include "store/job_access.h"
#include "store/memory/memory.h"

#define OPERATION_FUNCTION(id, function, needs)                                                    \
    int function(struct service_call *call, struct error *err);
OPERATIONS(OPERATION_FUNCTION)

/* service.c */
bool call_is_operator(const struct service_call *call);
/* The operator counts as one. */
bool call_is_admin(const struct service_call *call);
/* ERR_DENIED if a user gives a parameter that only the operator may. */
int call_check_params(const struct service_call *call, const cJSON *params, struct error *err);
/* Returns NULL if the parameter is absent. */
const char *param_text(const struct service_call *call, const char *name);
/* The same, but it also fills `err` then. */
const char *param_required(const struct service_call *call, const char *name, struct error *err);
/* These two leave *value as it is if the parameter is absent. */
int param_count(const struct service_call *call, const char *name, int64_t min, int64_t max,
                int64_t *value, struct error *err);
int param_flag(const struct service_call *call, const char *name, bool *value, struct error *err);
/* Returns the summary of the job that the caller means by `name`, or NULL. */
cJSON *call_find_job(const struct service_call *call, const char *name, enum job_right right,
                     struct error *err);
/* ERR_DENIED unless the caller may use the agent and the project of a stored job. */
int call_check_permissions(const struct service_call *call, const cJSON *job, struct error *err);
/* For the operator, gets this process ready to run the call's job or a fork of it. */
int call_prepare_run(struct service_call *call, bool needs_model, struct error *err);

/* submit.c */
/* Sets *space to how many more jobs the caller may queue. */
int call_queue_space(const struct service_call *call, int64_t *space, struct error *err);
/* ERR_QUOTA unless the caller may queue one more job with this model. */
int call_check_quotas(const struct service_call *call, const char *model, int64_t queue_space,
                      struct error *err);
/* Whether the "retry" parameter lists this status. */
bool call_asks_for_retry(const struct service_call *call, enum job_status status);

/* budgets.c */
/* ERR_QUOTA if a monthly budget that covers the caller is spent. Under one, the model needs a
 * price. */
int call_check_budgets(const struct service_call *call, const char *model, struct error *err);
/* Sets "budget" and "shared_budgets" in a user's reply. */
int call_describe_budgets(const struct service_call *call, struct error *err);

/* storage.c: ERR_QUOTA unless the user has room for this many more bytes. The operator always has.
 */
int call_check_storage_of(const struct service_call *call, const struct caller *user, size_t bytes,
                          struct error *err);
/* The same for the caller. */
int call_check_storage(const struct service_call *call, size_t bytes, struct error *err);

/* jobs.c: replies with a job's summary and its result so far. */
int call_reply_with_job(struct service_call *call, const char *key, struct error *err);

/* rebase_message.c: sets *text to the INBOX_REBASE message that a send asks for, or to NULL. */
int rebase_message_make(struct service_call *call, char **text, struct error *err);

/* message_images.c: sets *images to the "images" of `params` as a job logs them, or to NULL. */
int message_images_fit(const struct service_call *call, const cJSON *params, const char *model,
                       cJSON **images, struct error *err);

/* models.c */
/* Returns the config's name for the model that the spec asks for, or NULL. */
const char *call_find_model(const struct service_call *call, const struct job_spec *spec,
                            struct error *err);
/* Returns the limits on the caller's own jobs on this project, which may be NULL. */
struct allowed_scope call_allowed_scope(const struct service_call *call, const char *project);
/* ERR_DENIED unless a stored job's agent and model are allowed for this owner. */
int call_check_allowed(const struct service_call *call, const struct caller *owner,
                       const cJSON *job, struct error *err);
/* Checks a "model" parameter as for a new job, and makes it the "model_entry" of call->job. */
int call_check_new_model(struct service_call *call, struct error *err);

/* settings.c: checks a caller's "settings", and returns the change for the job, or NULL. */
cJSON *settings_change_make(const cJSON *given, struct error *err);

/* Fails unless every provider would take this as a tool's name. */
int settings_check_name(const char *name, const char *what, struct error *err);

/* objects/session_input.c: fails if the call's job belongs to an archived session. */
int session_refuse_archived(const struct service_call *call, struct error *err);

/* uploads.c: checks an "upload" and stores its tree, which it names in the spec. */
int upload_to_spec(const struct service_call *call, const cJSON *upload, struct job_spec *spec,
                   struct error *err);
/* Fails unless the files have valid paths, and the caller has uploaded them all. */
int upload_check_files(const struct service_call *call, struct tree *tree, struct error *err);

/* trials.c */
int trial_to_spec(const struct service_call *call, const cJSON *params, struct job_spec *spec,
                  struct error *err);

/* memory.c: the caller as the memory store sees them, narrowed by "project" and "user". */
int memory_user_of(const struct service_call *call, struct memory_user *user, struct error *err);
