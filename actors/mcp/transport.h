/* How JSON-RPC messages reach a server. A transport never calls its owner: it gathers news, and
 * wakes the owner with one note, so that it can be closed at any time. */
#pragma once
#include "actors/mcp/mcp.h"

/* How much a server may say without answering anything. */
#define MCP_FLOOD (64 * MIB)

struct mcp_event {
    enum { MCP_HEARD, MCP_EXCHANGE_OVER, MCP_LOST } kind;
    cJSON *message; /* HEARD */
    int64_t id;     /* EXCHANGE_OVER: of a request that got no answer */
    long status;    /* of HTTP, or 0 */
    bool was_sent;
    char *why;
};

struct mcp_sending {
    int64_t id; /* 0 if no news of it is wanted */
    const cJSON *message;
    const char *version;        /* NULL while it is being agreed */
    const struct list *headers; /* may be NULL */
    bool only_once;
};

struct mcp_transport {
    void (*send)(struct mcp_transport *self, const struct mcp_sending *sending);
    /* Breaks off one exchange. NULL where all share one stream. */
    void (*abandon)(struct mcp_transport *self, int64_t id);
    /* Frees it. If politely, a worker takes leave of the server. */
    void (*close)(struct mcp_transport *self, bool politely);
    struct actor *owner;
    struct mcp_event *news;
    size_t news_count;
    char *session;
    struct buf last_words; /* the end of what the server wrote that is no message */
};

extern const struct topic mcp_wake;

/* Each borrows its arguments until it is closed. `env` has NAME=value. */
struct mcp_transport *mcp_stdio_open(struct actor *owner, const cJSON *settings,
                                     const struct list *env, actor_id vm, struct error *err);
struct mcp_transport *mcp_http_open(struct actor *owner, const cJSON *settings,
                                    const struct list *headers);

void mcp_transport_tell(struct mcp_transport *transport, struct mcp_event news);
/* Takes the message. Notifications are dropped, since none matters here. */
void mcp_transport_hear(struct mcp_transport *transport, cJSON *message);
void mcp_event_free(struct mcp_event *news, size_t count);
void mcp_transport_release(struct mcp_transport *transport);
