/* A job's summary, which lists show, and its result, which is result.json. */
#pragma once
#include "config/job_spec.h"
#include "store/job/state.h"

/* Returns a text that differs if the task, the project, the agent, the model or a check does. */
char *job_fingerprint(const struct job_spec *spec);
/* Returns the short form that the store keeps for lists. */
cJSON *result_summary(const struct job_state *state, const char *key);
/* Returns the call that waits for approval, as store/job/approval.h describes it, or NULL. */
cJSON *result_question(const struct job_state *state);
/* Returns all the turn's calls that wait for an answer, each as {"call", "needs": "approval" or
 * "result", "is_client", "approvers"}. Those of its subagents also have "job" and "kind". */
cJSON *result_waiting_calls(const struct job_state *state);
/* Returns the job's usage, with that of the stopped subagents whose calls have no result yet. */
cJSON *result_total_usage(const struct job_state *state);
/* Returns the contents of result.json. Blocks, to read the project's git attributes. */
cJSON *result_make(const struct job_state *state, const char *key, struct blobs *blobs);
/* Reports a job as parked if its log says that it is running but no process has it locked. */
void result_correct_status(cJSON *result, struct store *store, const char *key);
/* Whether `spec` asks for the job that has this fingerprint and effort. A spec with no effort
 * matches any. */
bool job_is_same(const struct job_spec *spec, const char *fingerprint, const char *effort);
bool job_is_same_as_summary(const struct job_spec *spec, const cJSON *summary);
/* Adds a path to a list of names for JSON, escaped if it is not UTF-8. */
void result_add_name(struct list *names, const char *path);
