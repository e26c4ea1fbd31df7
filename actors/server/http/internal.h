/* What the files of the server's actor share. daemons.c has the connections, request.c takes one
 * request through its states, and event_stream.c and terminal.c have the two kinds of response that
 * stay open. */
#pragma once
#include <microhttpd.h>

#include "actors/runtime/loop_lag.h"
#include "actors/server/api.h"
#include "actors/server/http/server.h"

/* Streams of sessions have a limit of their own, and do not count as connections. */
#define MAX_CONNECTIONS 2000
#define MAX_SESSION_STREAMS 20000
#define TICK_S 2

/* One connection, for as long as it is open. */
struct http_connection {
    int socket;
    double idle_since;    /* 0 while a request that has arrived in full is being answered */
    bool awaits_response; /* it is new, or has a request that is not a stream or a terminal */
    struct http_daemon *daemon;
    struct http_connection *next, **from;
};

/* What one user currently holds of the server. All callers without a name share one. */
struct user_quota {
    size_t workers, streams, session_streams, terminals, body_bytes;
    struct http_request *first, *last; /* the queue of requests that wait for a worker */
};

struct http_request {
    struct server *server;
    struct user_quota *quota; /* NULL until the caller is known */
    struct http_request *next;
    struct MHD_Connection *connection;
    enum { AUTHENTICATING, RECEIVING, SERVING, ANSWERING, ANSWERED } state;
    struct api_call *call; /* NULL while a worker has it */
    uint64_t work;
    size_t max_body, received;
    size_t held;        /* how much of the body counts against the limits on memory */
    struct form *form;  /* while a form is being received */
    struct buf allowed; /* the methods for an Allow header */
    int download;       /* a second descriptor of a large file that is being sent, or 0 */
    bool is_suspended;
    bool has_client; /* it has a request id, and its client was still there for the response */
    struct event_stream *stream;
};

struct server {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    actor_id scheduler, health;
    int listener;
    struct http_daemon **daemons;
    size_t daemon_count;
    struct buf certificate, key;
    struct http_connection *connections;
    struct map working; /* requests, by the id of the work that they wait for */
    struct map streams; /* of events, by their subscription's id */
    struct map quotas;  /* by user */
    struct open_terminal **terminals;
    size_t connection_count, terminal_count, bodies_held, session_streams;
    struct stream_sweep *sweep; /* is being filled */
    bool is_sweeping;
    struct delay_meter meter;
    struct message *drain; /* the server_drain request, until it is answered */
    double drain_deadline; /* 0 until there has been one */
    bool is_stopping;
};

/* request.c */
extern const struct topic request_work;
enum MHD_Result request_handle(void *server, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *bytes,
                               size_t *size, void **context);
void request_completed(void *server, struct MHD_Connection *connection, void **context,
                       enum MHD_RequestTerminationCode why);
void request_on_work_done(void *server, struct message *reply);
void request_suspend(struct http_request *request);
void request_resume(struct http_request *request);
/* Gives the call to a worker. The connection must be suspended. */
void request_hand_over(struct http_request *request, work_function *work);
void request_await(struct http_request *request, uint64_t work);
/* Returns the request that waits for this reply, or NULL if its connection has closed. */
struct http_request *request_of(struct server *server, const struct message *reply);

/* user_quotas.c */
struct user_quota *user_quota_of(struct server *server, const struct api_call *call);
/* Queues a suspended request until one of the workers that its user may have is free. */
void user_quota_serve(struct http_request *request);
void user_quota_on_served(struct user_quota *quota);
void user_quotas_resume_all(struct server *server);

/* event_stream.c */
extern const struct topic event_stream_check;
/* Returns NULL and fails the call if the user has too many streams. */
struct MHD_Response *event_stream_open(struct http_request *request);
void event_stream_close(struct http_request *request);
void event_stream_on_checked(void *server, struct message *reply);
void event_stream_on_page(void *server, struct message *reply);
void event_stream_tick(struct server *server);
/* `name` is a key of server->streams. Does nothing if that stream has closed. */
void event_stream_check_soon(struct server *server, const char *name);

/* stream_sweep.c */
extern const struct topic stream_sweep_topic;
/* `seq` is where the job's log ended at the stream's last check. */
void stream_sweep_add(struct server *server, const char *name, const char *token, const char *key,
                      int64_t seq);
void stream_sweep_start(struct server *server);
void stream_sweep_on_done(void *server, struct message *reply);

/* terminal.c */
extern const struct topic terminal_check;
/* Returns NULL and fails the call if the user has too many terminals. */
struct MHD_Response *terminal_open(struct http_request *request);
void terminal_on_checked(void *server, struct message *reply);
/* Closes the terminals whose clients have left, or all when the server stops, and starts a check of
 * the right to each of the others. */
void terminal_tick(struct server *server);

/* daemons.c */
int daemons_add(struct server *server, struct error *err);
void daemons_tick(struct server *server);
void daemons_stop_accepting(struct server *server);
/* No connection may be suspended. */
void daemons_stop(struct server *server);
/* Has the library run soon. */
void daemon_wake(struct http_daemon *daemon);
struct http_connection *server_connection(struct MHD_Connection *connection);

/* server.c */
/* Whether the other side has hung up. */
bool peer_has_closed(int socket);
