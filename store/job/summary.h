/* What is told about a job. */
#pragma once
#include "store/job/state.h"

/* Differs if the task, the project, the agent, the model's name or a check does. */
char *job_fingerprint(const cJSON *spec);
/* The short form that the store keeps for lists. */
cJSON *result_summary(const struct job_state *state, const char *key);
/* The call that waits for a person, as store/job/approval.h describes it; or NULL. */
cJSON *result_question(const struct job_state *state);
/* The project as people call it; for a server's job, never a path on the server. */
const char *result_project(const cJSON *spec);
/* The form of result.json. Blocks, to read the project's git attributes. */
cJSON *result_make(const struct job_state *state, const char *key, struct blobs *blobs);
/* A job that its log says is running, and that no process holds, is waiting to be resumed. */
void result_correct_status(cJSON *result, struct store *store, const char *key);
/* Whether `spec` asks for a job that exists; `earlier` is that job's spec or summary. A spec with
 * no effort takes the job's. */
bool job_is_same(const cJSON *spec, const cJSON *earlier);
bool job_has_effort_of(const cJSON *spec, const cJSON *earlier);
