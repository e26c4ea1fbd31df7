/* A job's policy actor. It checks each tool call against the rules, and the first that matches
 * applies. */
#pragma once
#include "actors/tools/tool.h"
#include "store/store.h"

struct policy_request {
    struct store *store;
    cJSON *rules;
    /* {"job", "owner", "agent", "project", "tool", "call": its id}. An external program gets this
     * on stdin, with "arguments", "paths" and "groups" added. */
    cJSON *facts;
    struct tool_call *call; /* as the tool would get it; it is never run */
    cJSON *definition;      /* the tool's definition */
    /* Output: {"call", "tool", "then", "rule": its number from 1, "reason", "approvers"}. */
    cJSON *decision;
};

/* A request. It fails only if the store fails, or if it is cancelled. */
extern const struct topic policy_evaluate;

actor_id policy_spawn(struct actor *parent);
