/* A job's system prompt. It is made once, so every request starts with the same bytes. What is the
 * same for all jobs comes first, for the provider's cache. */
#pragma once
#include "actors/job/prompt/instructions.h"
#include "store/job/state.h"

/* What has to be read for a prompt. */
struct prompt_sources {
    struct memory_context *pass;
    cJSON *vm_facts; /* NULL for an agent with no workspace */
    cJSON *policy;   /* or NULL */
    /* Out. */
    struct instructions instructions;
    struct buf briefing; /* on memories and skills */
    struct buf system;   /* on the VM's system and tools */
    struct list warnings;
};

/* Blocks, as a work function on a struct prompt_sources. */
int prompt_read_sources(void *sources, const atomic_bool *cancelled, struct error *err);
void prompt_release_sources(void *sources);
/* Adds a line that names them, if there are any. */
void prompt_add_withheld(struct buf *out, const struct list *paths);
/* The data of a job's "prompt" event. It may add to the sources' warnings. */
cJSON *prompt_make(const cJSON *preset, const struct job_state *state, const char *key,
                   struct prompt_sources *sources);
