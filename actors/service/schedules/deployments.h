/* A deployment is what a session is created from, with an optional schedule. A resource's token is
 * a stored secret, named by the resource's index. The schedule is also a row of store/schedules.h,
 * which is written in the same transaction. */
#pragma once
#include "actors/service/objects/kind.h"

/* deployments.c */
/* Returns the key of a deployment's schedule. */
char *deployment_schedule_key(const char *id);
/* Returns the parameters that create one of its sessions, with their tokens, or NULL. */
cJSON *deployment_session_params(const struct service_call *call, const struct object *deployment,
                                 struct error *err);
/* For the transaction of a change to an agent: if that archives it, so are its deployments. */
object_writer deployments_follow_agent;

/* run_errors.c */
/* Fails if something that the deployment names is gone, archived or out of reach, and then sets
 * *type to the API's name for that error. */
int run_check_references(const struct service_call *call, const struct object *deployment,
                         const char **type, struct error *err);
/* Returns the API's name for any other failure to create a session. */
const char *run_error_type(const struct error *failure);
/* Whether an error lasts until somebody acts, so that the deployment is paused. */
bool run_error_pauses(const char *type);
