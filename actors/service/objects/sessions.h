/* Sessions. A session is an object, which has what its owner has said about it, and a job with the
 * same id, which has all that has happened. It is created with no task, as a job that has ended.
 *
 * Its data has "_environment", a copy of the environment's config from when it was created. */
#pragma once
#include "actors/service/objects/kind.h"
#include "config/resolved_agent.h"

/* A session whose budget is removed has only the operator's limits. */
#define NO_BUDGET_USD 1e9

/* sessions.c */
/* Sets *job to the summary of a session's job, and returns the session's status or NULL. */
const char *session_status(const struct service_call *call, const struct object *session,
                           cJSON **job, struct error *err);
/* Adds a "client" event for the job's log. `event` is an event of the API, without "processed_at".
 * It gets an id, which `label` tells apart from the call's others. */
void session_add_event(const struct service_call *call, struct object_change *change, cJSON *event,
                       const char *label);
/* Returns a job's usage in the shape of a session's. */
cJSON *session_usage(const cJSON *usage, double seconds);
/* Returns a budget in the API's shape, or NULL for a job with no limit of its own. */
cJSON *session_budget(double usd);
/* Returns the id of an event that comes from a job's log. `label` is unique in that job. */
char *session_event_id(const char *key, const char *label);
/* Returns the id of the event that announces a call. */
char *session_call_event_id(const char *key, const char *call);

/* definition.c */
/* Returns the definition (config/definition.h) that a session's data amounts to, or NULL. */
cJSON *session_define(const struct service_call *call, const struct object *session,
                      struct error *err);
/* Lays a definition over the caller's base agent. Release `agent` even if this fails. */
int session_resolve_agent(const struct service_call *call, cJSON *definition,
                          struct agent_config *agent, struct error *err);
/* Has the job take the definition of the changed session. */
int session_redefine(const struct service_call *call, struct object_change *change,
                     struct error *err);

/* session_input.c */
/* Adds the inbox messages for a list of a caller's events, and gives each event its id. `job` is
 * the job's summary. */
int session_take_events(struct service_call *call, struct object_change *change, const cJSON *job,
                        cJSON *events, struct error *err);

/* content.c */
/* Returns {"text", "images"} for a list of content blocks, or NULL. The images are fitted to the
 * model, which is an entry of the config. A document that is not text becomes a resource of the
 * session that is being changed. */
cJSON *content_flatten(const struct service_call *call, struct object_change *change,
                       const cJSON *blocks, const char *model, struct error *err);
