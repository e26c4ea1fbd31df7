/* What the files of the MCP client's actor share. client.c has the way of a request. */
#pragma once
#include "actors/mcp/transport.h"

#define CURRENT_VERSION "2026-07-28"

struct client {
    struct actor actor;
    cJSON *settings;
    char *user;
    struct list credentials;
    uint64_t fetching;
    struct mcp_transport *transport;
    const char *version; /* NULL until it is agreed */
    bool is_ready, skips_discovery, may_be_stuck;
    int64_t last_id, discovering, initializing, confirming;
    struct errand *errands; /* the oldest first */
};

struct errand {
    struct client *client;
    struct errand *next;
    struct message *message;
    struct mcp_request *request;
    int64_t id; /* 0 while it waits to be sent */
    ev_timer deadline;
    cJSON *more; /* parameters for the next page or round */
    size_t rounds, listed_bytes;
    bool was_renewed;
};

/* client.c */
void mcp_client_advance(struct client *client);

/* session.c */
extern const struct topic mcp_starting, mcp_discovery;
bool mcp_session_is_http(const struct client *client);
double mcp_session_start_s(const struct client *client);
void mcp_session_hang_up(struct client *client, bool politely);
void mcp_session_break_off(struct client *client, enum error_kind kind, const char *why);
void mcp_session_greet(struct client *client);
void mcp_session_become_ready(struct client *client);
void mcp_session_on_discovered(struct client *client, const cJSON *answer);
void mcp_session_on_initialized(struct client *client, const cJSON *answer);
void mcp_session_renew(struct client *client, struct errand *errand);
void mcp_session_lose(struct client *client, const char *why);
void mcp_session_on_timer(void *self, struct message *tick);

/* errand.c */
void errand_forget(struct errand *errand);
void errand_finish(struct errand *errand, const struct error *err);
void errand_fail(struct errand *errand, enum error_kind kind, const char *why);
void errand_send(struct errand *errand);
void errand_take_answer(struct errand *errand, cJSON *answer);
struct errand *errand_find(const struct client *client, int64_t id);
void errand_give_up(struct errand *errand, enum error_kind kind, const char *why);
void errand_on_deadline(struct ev_loop *loop, ev_timer *timer, int events);

/* message.c */
cJSON *mcp_message_new(const char *method, cJSON *params);
/* Takes the message. */
void mcp_message_send(struct client *client, cJSON *message, int64_t id);
cJSON *mcp_message_own_name(void);
/* Takes `params`, and gives the request's id. */
int64_t mcp_message_ask(struct client *client, const char *version, const char *method,
                        cJSON *params, const struct mcp_request *request);
char *mcp_message_error(const cJSON *answer);
void mcp_message_answer(struct client *client, const cJSON *request);
