/* A job's log as anyone but its owner sees it: without the names of memories in the prompt, and
 * without what `recall` found. Both come from outside the job, and were read with the owner's
 * permissions. */
#pragma once
#include "store/store.h"

bool job_belongs_to(const char *key, const char *account);
/* Returns the event's data as others see it, or NULL if they see it unchanged. */
char *shared_event_data(const struct event *event);
/* Returns a copy of a system prompt without the lines that name memories. */
char *prompt_without_memory_names(const char *system);
