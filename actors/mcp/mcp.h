/* The actor that is one job's client for one MCP server. It starts or connects to the server at the
 * first request, and again at the next request after the server has died. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

#define MAX_MCP_MESSAGE (8 * MIB)

struct mcp_request {
    cJSON *call;         /* {"name", "arguments"}, or NULL to list the tools */
    struct list headers; /* routing headers that repeat the call's arguments */
    bool has_effects;    /* the call must not be sent twice */
    actor_id vm;         /* if the server runs on a VM: its actor, awake and in sync */
    /* Results. */
    cJSON *result; /* the call's result, or an array of the tools from all pages */
    bool in_doubt; /* the request failed, but the server may have acted on it */
};

/* A request with a struct mcp_request. Several may be open at once. It fails with ERR_UNAVAILABLE
 * if a retry may succeed. */
extern const struct topic mcp_ask;

/* `settings` is the server's entry in the resolved agent, and `user` replaces {{$user}}. */
actor_id mcp_spawn(struct actor *parent, const cJSON *settings, const char *user);
