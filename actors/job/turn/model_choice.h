/* A person's choice of another model for the job. A command's process starts its models before it
 * confines itself, so one that is already running the job leaves the change to the next. */
#pragma once

struct error;
struct job;

/* Returns the data of a "model" event for this entry of the config. */
struct cJSON *model_choice_event(const struct job *job, const char *model);
void model_choice_record(struct job *job, const char *model);
/* Makes a change that an earlier process has left. */
void model_choice_catch_up(struct job *job);
/* Fails if the job's project, or a group of its owner, does not allow its agent or its model, or
 * if a budget covers the job and cannot count what the model costs. */
int model_choice_check(const struct job *job, struct error *err);
/* Returns the first model that is allowed among the fallbacks of the job's model, or NULL. */
const char *model_choice_fallback(const struct job *job);
