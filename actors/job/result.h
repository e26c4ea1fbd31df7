/* What is told about a job. */
#pragma once
#include "actors/job/state.h"

/* The id in a key. */
const char *job_id_of(const char *key);
/* Differs if the task, the project, the agent or the model's name does. */
struct hash_text job_fingerprint(const cJSON *spec);
/* The short form that the store keeps for lists. */
cJSON *result_summary(const struct job_state *state, const char *key);
/* The form of result.json. Blocks, to read the project's git attributes. */
cJSON *result_make(const struct job_state *state, const char *key, struct blobs *blobs);
/* A job that its log says is running, and that no process holds, is waiting to be resumed. */
void result_correct_status(cJSON *result, struct store *store, const char *key);
