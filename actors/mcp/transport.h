/* A transport carries JSON-RPC messages to and from an MCP server. It never calls its owner. It
 * queues events and wakes the owner with one note, so the owner can close it at any time. */
#pragma once
#include "actors/mcp/mcp.h"

/* How much a server may send without answering any request. */
#define MAX_MCP_UNANSWERED (64 * MIB)

struct mcp_event {
    enum {
        MCP_MESSAGE_RECEIVED,
        MCP_POST_ENDED,     /* an HTTP POST ended without a JSON-RPC response */
        MCP_TRANSPORT_LOST, /* the transport can no longer be used */
    } kind;
    cJSON *message; /* for MCP_MESSAGE_RECEIVED */
    /* For MCP_POST_ENDED. */
    int64_t id;
    long status; /* the HTTP status, or 0 */
    bool was_sent;
    char *why; /* for MCP_TRANSPORT_LOST too */
};

struct mcp_outgoing {
    int64_t id; /* 0 if no MCP_POST_ENDED event is wanted */
    const cJSON *message;
    const char *version;        /* the protocol version, or NULL while it is being agreed */
    const struct list *headers; /* may be NULL */
    bool only_once;             /* the message must never be resent */
};

struct mcp_transport {
    void (*send)(struct mcp_transport *self, const struct mcp_outgoing *outgoing);
    /* Aborts one request. NULL for a transport where all requests share one stream. */
    void (*abandon)(struct mcp_transport *self, int64_t id);
    /* Frees the transport. With `gracefully`, a worker ends the session or waits for the exit. */
    void (*close)(struct mcp_transport *self, bool gracefully);
    struct actor *owner;
    struct mcp_event *events;
    size_t event_count;
    char *session;          /* the HTTP session's id, or NULL */
    struct buf last_output; /* the end of the server's output that was not messages */
};

/* The note that tells the owner that `events` is no longer empty. */
extern const struct topic mcp_wake;

/* Both borrow their arguments until the transport is closed. `env` has NAME=value items. */
struct mcp_transport *mcp_stdio_open(struct actor *owner, const cJSON *settings,
                                     const struct list *env, actor_id vm, struct error *err);
struct mcp_transport *mcp_http_open(struct actor *owner, const cJSON *settings,
                                    const struct list *headers);

/* Queues an event for the owner. */
void mcp_transport_push(struct mcp_transport *transport, struct mcp_event event);
/* Queues a message, and takes ownership of it. Notifications are dropped, as none is needed. */
void mcp_transport_push_message(struct mcp_transport *transport, cJSON *message);
void mcp_event_free(struct mcp_event *events, size_t count);
void mcp_transport_release(struct mcp_transport *transport);
