/* Builds a job's system prompt. It is built once, so that every request starts with the same bytes.
 * The parts that all jobs share come first, so that the provider can cache them. */
#pragma once
#include "actors/job/prompt/instructions.h"
#include "config/resolved_agent.h"
#include "store/job/state.h"

/* The inputs of a prompt that must be read on a worker thread. */
struct prompt_sources {
    struct memory_context *memory_context;
    cJSON *vm_facts; /* NULL for an agent with no workspace */
    cJSON *policy;   /* or NULL */
    /* The results. */
    struct instructions instructions;
    struct buf memories; /* the text about memories and skills */
    struct buf system;   /* the text about the VM's system and programs */
    struct list warnings;
};

/* A blocking work function. `sources` is a struct prompt_sources. */
int prompt_read_sources(void *sources, const atomic_bool *cancelled, struct error *err);
void prompt_release_sources(void *sources);
/* Adds a line that names the withheld files, if there are any. */
void prompt_add_withheld(struct buf *out, const struct list *paths);
/* Returns the data of a job's "prompt" event. It may add to the sources' warnings. */
cJSON *prompt_make(const struct agent_config *agent, const struct job_state *state, const char *key,
                   struct prompt_sources *sources);
