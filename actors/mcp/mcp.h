/* The actor that is one job's client for one MCP server. It starts or connects to the server at the
 * first request, and again at the next request after the server has died.
 *
 * A server that a user has named has more settings: "rules", the network rules
 * for it and for a token endpoint; and the "account" and "vaults" in which its token is looked up.
 * The address is checked and the token is read before each request. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/store.h"

#define MAX_MCP_MESSAGE (8 * MIB)

struct mcp_request {
    cJSON *call;         /* {"name", "arguments"}, or NULL to list the tools */
    struct list headers; /* routing headers that repeat the call's arguments */
    bool has_effects;    /* the call must not be sent twice */
    actor_id vm;         /* if the server runs on a VM: its actor, awake and in sync */
    /* Results. */
    cJSON *result;     /* the call's result, or an array of the tools from all pages */
    bool in_doubt;     /* the request failed, but the server may have acted on it */
    bool was_answered; /* with a result or an error of the protocol */
};

/* A request with a struct mcp_request. Several may be open at once. It fails with ERR_UNAVAILABLE
 * if a retry may succeed, and with ERR_DENIED if a user's server does not accept the token. */
extern const struct topic mcp_ask;

/* `settings` is the server's entry in the resolved agent, and `user` replaces {{$user}}. Only a
 * user's server needs `store`. */
actor_id mcp_spawn(struct actor *parent, struct store *store, const cJSON *settings,
                   const char *user);

static inline bool mcp_is_users_server(const cJSON *settings)
{
    return json_get(settings, "rules") != NULL;
}
