/* A job's policy actor: it judges each call by the rules, of which the first that matches holds. */
#pragma once
#include "actors/tools/tool.h"
#include "store/store.h"

struct policy_case {
    struct store *store;
    cJSON *rules;
    /* {"job", "owner", "agent", "project", "tool", "call": its id}; an operator's program gets
     * this, with "arguments", "paths" and "groups". */
    cJSON *facts;
    struct tool_call *call; /* as the tool would get it; it is never run */
    cJSON *definition;      /* the tool's */
    /* Out: {"call", "tool", "then", "rule": its number from 1, "reason", "approvers"}. */
    cJSON *decision;
};

/* A request. It fails only if the store does, or if it is cancelled. */
extern const struct topic policy_judge;

actor_id policy_spawn(struct actor *parent);
