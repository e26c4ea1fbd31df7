/* What the files of the MCP client's actor share. client.c describes the life of a request. */
#pragma once
#include "actors/mcp/transport.h"

#define CURRENT_VERSION "2026-07-28"

struct mcp_client {
    struct actor actor;
    cJSON *settings;
    char *user;
    struct store *store;
    struct list credentials;
    char *token;                     /* the one in `credentials`, if that is from a vault */
    bool is_token_rejected;          /* the next fetch must find another */
    uint64_t fetching;               /* the id of the work that is fetching the credentials, or 0 */
    struct mcp_transport *transport; /* NULL while there is no session */
    const char *version;             /* the protocol version, or NULL until it is agreed */
    bool is_ready;                   /* the handshake is complete */
    bool skips_discovery;            /* the server only knows the older handshake */
    bool may_be_stuck;               /* a request to a child process was abandoned */
    int64_t last_id;                 /* the last JSON-RPC id that was used */
    /* The ids of the handshake's messages while they are outstanding, or 0. */
    int64_t discovering, initializing, confirming;
    struct mcp_pending *requests; /* oldest first */
};

/* A request that has not been answered yet. */
struct mcp_pending {
    struct mcp_client *client;
    struct mcp_pending *next;
    struct message *message;
    struct mcp_request *request;
    int64_t id; /* its JSON-RPC id, or 0 while it waits to be sent */
    ev_timer deadline;
    cJSON *extra_params; /* extra parameters for the next page or round */
    size_t rounds, listed_bytes;
    bool was_renewed;  /* it has already been resent in a new session */
    bool was_rejected; /* it has already waited for another token */
};

/* client.c: the actor. */

/* Does whatever the waiting requests need next: fetch credentials, start a session, or send. */
void mcp_client_advance(struct mcp_client *client);

/* session.c: the transport and the handshake. */
extern const struct topic mcp_start_timeout, mcp_discovery_timeout;
bool mcp_session_is_http(const struct mcp_client *client);
/* Returns how long the server may take to start or to list its tools. */
double mcp_session_start_timeout_s(const struct mcp_client *client);
/* Closes the transport. Open requests are left as they are. */
void mcp_session_close(struct mcp_client *client, bool gracefully);
/* Closes the transport, and fails every open request. */
void mcp_session_fail(struct mcp_client *client, enum error_kind kind, const char *why);
/* Opens the transport and starts the handshake. */
void mcp_session_open(struct mcp_client *client);
cJSON *mcp_session_initialize_params(void);
void mcp_session_become_ready(struct mcp_client *client);
/* `answer` is NULL if the server rejected server/discover without a JSON-RPC response. */
void mcp_session_on_discovered(struct mcp_client *client, const cJSON *answer);
void mcp_session_on_initialized(struct mcp_client *client, const cJSON *answer);
/* Starts a new HTTP session, in which `pending` will be sent again. */
void mcp_session_renew(struct mcp_client *client, struct mcp_pending *pending);
/* Gives up a handshake, so that the waiting requests begin another. */
void mcp_session_restart(struct mcp_client *client);
/* Handles the loss of the transport. */
void mcp_session_on_lost(struct mcp_client *client, const char *why);
void mcp_session_on_timer(void *self, struct message *tick);

/* pending.c: one request. */

/* Frees the request without replying to it. */
void mcp_pending_free(struct mcp_pending *pending);
/* Replies to the request and frees it. `err` is NULL for success. */
void mcp_pending_finish(struct mcp_pending *pending, const struct error *err);
void mcp_pending_fail(struct mcp_pending *pending, enum error_kind kind, const char *why);
void mcp_pending_send(struct mcp_pending *pending);
void mcp_pending_on_response(struct mcp_pending *pending, cJSON *answer);
struct mcp_pending *mcp_pending_find(const struct mcp_client *client, int64_t id);
/* Tells the server to stop working on the request, and fails it. */
void mcp_pending_abandon(struct mcp_pending *pending, enum error_kind kind, const char *why);
void mcp_pending_on_deadline(struct ev_loop *loop, ev_timer *timer, int events);

/* message.c: the JSON-RPC messages. */

/* Sends a notification or a response, and takes ownership of it. If `id` is not 0, an HTTP
 * transport reports the end of the POST under that id. */
void mcp_message_send(struct mcp_client *client, cJSON *message, int64_t id);
cJSON *mcp_message_client_info(void);
/* Adds what each request has in the current protocol version. */
void mcp_message_add_meta(cJSON *params);
/* Sends a request, and returns its id. Takes ownership of `params`. `request` may be NULL. */
int64_t mcp_message_request(struct mcp_client *client, const char *version, const char *method,
                            cJSON *params, const struct mcp_request *request);
/* Describes an error response, with secrets redacted. The caller frees the text. */
char *mcp_message_error(const cJSON *answer);
/* Answers a request from the server. Only "ping" is supported. */
void mcp_message_answer(struct mcp_client *client, const cJSON *request);
