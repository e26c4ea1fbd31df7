/* What the files of the server's actor share. server.c has the connections, request.c the way of
 * one request, and events.c and upgrade.c the two kinds that stay open. */
#pragma once
#include <microhttpd.h>

#include "actors/server/api.h"
#include "actors/server/http/server.h"

#define MAX_CONNECTIONS 2000
#define TICK_S 2

/* One connection, for as long as it is open. */
struct client {
    int socket;
    double idle_since; /* 0 while a request has arrived whole and is being answered */
    struct client *next, **from;
};

/* One user's part of the server. All who have no name have one together. */
struct share {
    size_t workers, streams, terminals, body_bytes;
    struct http_request *first, *last; /* that wait for a worker */
};

struct http_request {
    struct server *server;
    struct share *share; /* NULL until the caller is known */
    struct http_request *next;
    struct MHD_Connection *connection;
    enum { AUTHENTICATING, RECEIVING, SERVING, ANSWERING, ANSWERED } state;
    struct api_call *call; /* NULL while a worker has it */
    uint64_t work;
    size_t max_body, received, held;
    struct buf allowed;
    bool is_suspended;
    struct event_stream *stream;
};

struct server {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    actor_id scheduler;
    struct MHD_Daemon *daemon;
    struct buf certificate, key;
    ev_io io;
    ev_timer soon;
    struct client *clients;
    struct map working; /* requests, by the id of the work that they wait for */
    struct map streams; /* of events, by their subscription's id */
    struct map shares;  /* by user */
    struct upgrade **upgrades;
    size_t upgrade_count, bodies_held;
    struct api_counts counts;
    struct delay_meter meter;
    bool is_stopping;
};

/* request.c */
extern const struct topic request_work;
enum MHD_Result request_handle(void *server, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *bytes,
                               size_t *size, void **context);
void request_completed(void *server, struct MHD_Connection *connection, void **context,
                       enum MHD_RequestTerminationCode why);
void request_on_worked(void *server, struct message *reply);
void request_suspend(struct http_request *request);
void request_resume(struct http_request *request);
/* Its connection is suspended already. */
void request_hand_over(struct http_request *request, work_function *work);
void request_await(struct http_request *request, uint64_t work);
/* NULL if its connection has closed meanwhile. */
struct http_request *request_of(struct server *server, const struct message *reply);

/* shares.c */
struct share *share_of(struct server *server, const char *user);
/* Has a worker serve the suspended request, once its user's earlier ones leave one free. */
void share_serve(struct http_request *request);
void share_on_served(struct share *share);
void shares_resume_all(struct server *server);

/* event_stream.c */
extern const struct topic event_stream_check;
/* NULL, with the call failed, if the user has too many. */
struct MHD_Response *event_stream_open(struct http_request *request);
void event_stream_close(struct http_request *request);
void event_stream_on_checked(void *server, struct message *reply);
void event_stream_on_page(void *server, struct message *reply);
void event_stream_tick(struct server *server);

/* upgrade.c */
extern const struct topic upgrade_work;
/* NULL, with the call failed, if the user has too many. */
struct MHD_Response *upgrade_open(struct http_request *request);
void upgrade_on_checked(void *server, struct message *reply);
/* Closes those that the client has left, or all, and has the rights of the rest checked. */
void upgrade_tick(struct server *server);

/* server.c */
struct client *server_client(struct MHD_Connection *connection);
/* Whether the other side has hung up. */
bool server_is_deserted(int socket);
