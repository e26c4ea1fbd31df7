/* A client of one MCP server, for one job. It starts or reaches the server at the first request,
 * and again at the next one after the server has died. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

#define MAX_MCP_MESSAGE (8 * MIB)

struct mcp_request {
    cJSON *call;         /* {"name", "arguments"}, or NULL to list the tools */
    struct list headers; /* that mirror the call's arguments */
    bool has_effects;
    actor_id vm; /* awake and in step, if the server runs on one */
    /* Out. */
    cJSON *result; /* of the call, or an array of the tools from all pages */
    bool in_doubt; /* it failed, but the server may have acted on it */
};

/* A request; several may be open. ERR_UNAVAILABLE if a later try may go better. */
extern const struct topic mcp_ask;

/* `settings` is the server's entry in a preset, and `user` is what {{$user}} stands for. */
actor_id mcp_spawn(struct actor *parent, const cJSON *settings, const char *user);
