#pragma once
#include "actors/job/state.h"

/* The data of a job's "prompt" event. It is made once, so every request starts with the same bytes.
 * `instructions` are the project's own, or NULL; `briefing` is on memories and skills. */
cJSON *prompt_make(const cJSON *preset, const struct job_state *state, const char *key,
                   const char *instructions, const char *briefing);
