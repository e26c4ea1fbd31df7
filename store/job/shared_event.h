/* A job's log as anybody but its owner sees it: without the names of memories in the prompt, and
 * without what `recall` found. Both come from outside the job, by the owner's rights. */
#pragma once
#include "store/store.h"

bool job_belongs_to(const char *key, const char *account);
/* The event's data for others, or NULL if they see it as it is. */
char *shared_event_data(const struct event *event);
/* Returns a copy of a system prompt without the lines that name memories. */
char *prompt_without_memory_names(const char *system);
