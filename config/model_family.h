/* What is known of a model from its name alone, wherever it is hosted. */
#pragma once
#include "base/alloc.h"

enum effort {
    EFFORT_OFF,
    EFFORT_MINIMAL,
    EFFORT_LOW,
    EFFORT_MEDIUM,
    EFFORT_HIGH,
    EFFORT_XHIGH,
    EFFORT_MAX,
    EFFORT_DEFAULT, /* left to the provider */
};

enum model_trait {
    TRAIT_CLAUDE = 1 << 0,       /* its prompt is cached only where a request has cache markers */
    TRAIT_HOSTED = 1 << 1,       /* no local server runs it, so its prompt is never truncated */
    TRAIT_THINKS = 1 << 2,       /* it thinks without being asked to */
    TRAIT_BUDGET_ONLY = 1 << 3,  /* it takes a thinking budget, and no effort */
    TRAIT_NO_BUDGET = 1 << 4,    /* it refuses a thinking budget */
    TRAIT_NO_REASONING = 1 << 5, /* it refuses every reasoning setting */
    TRAIT_UNBOUND = 1 << 6,      /* its reasoning stays valid when earlier messages change */
    TRAIT_REASONING_CONTENT = 1 << 7, /* each turn must be sent back with "reasoning_content" */
    /* Each turn's first call must be sent back with a signature. */
    TRAIT_THOUGHT_SIGNATURE = 1 << 8,
    TRAIT_RESPONSES_ONLY = 1 << 9,     /* it refuses tools on /chat/completions */
    TRAIT_ALTERNATING_ROLES = 1 << 10, /* it refuses a user's message right after a tool's */
};

struct model_family {
    const char *pattern; /* NULL for a model that is not known */
    int context;         /* the window, in tokens */
    int max_output;      /* a safe default for protocols that require one, or 0 */
    unsigned efforts;    /* a bit for each enum effort that it supports */
    unsigned traits;
};

/* Never returns NULL. Accepts names as gateways and clouds spell them, such as
 * "anthropic/claude-opus-4.5" or "us.anthropic.claude-opus-4-5-20251101-v1:0". */
const struct model_family *model_family(const char *name);
/* Returns `wanted` if the family supports it, or else the next higher effort, or else its
 * highest. */
enum effort model_family_effort(const struct model_family *family, enum effort wanted);

/* Returns EFFORT_DEFAULT if the word is not the name of an effort. */
enum effort effort_parse(const char *word);
const char *effort_name(enum effort effort);
