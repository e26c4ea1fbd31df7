/* What the files of a connection's actor share. connection.c describes its life.
 *
 * The step functions return true if they made progress, so that there may be more to do at once. */
#pragma once
#include "actors/broker/connect_setup.h"
#include "actors/broker/response.h"
#include "actors/broker/tls_socket.h"

enum connection_phase {
    CONNECTION_LISTENING,    /* reading the head of the VM's next request */
    CONNECTION_SNIFFING,     /* waiting for the first byte of a direct connection */
    CONNECTION_READING_BODY, /* reading a body that may have placeholders */
    CONNECTION_PREPARING,    /* a worker is running connect_setup_run */
    CONNECTION_DIALLING,     /* connecting to the server or the upstream proxy */
    CONNECTION_ASKING_PROXY, /* waiting for the upstream proxy's reply to a CONNECT */
    CONNECTION_STARTING_TLS, /* about to terminate the VM's TLS */
    CONNECTION_RELAYING,     /* forwarding one request and its response */
    CONNECTION_TUNNELLING,   /* forwarding bytes without reading them */
    CONNECTION_CLOSING,      /* sending the last bytes to the VM */
};

struct proxy_connection {
    struct actor actor;
    struct vm_access *access;
    enum connection_phase phase;
    struct tls_socket client; /* to the program on the VM */
    struct tls_socket server; /* to the server, or to the upstream proxy */
    struct target tunnel;     /* has a host while the requests inside a CONNECT are being read */
    struct target reached;    /* where `server` is connected to */
    struct connect_setup *connect_setup; /* the last one that did a DNS lookup */
    size_t tried;                        /* how many of its addresses have been tried */
    struct list values;                  /* the values of the request's secrets, until it is sent */
    struct proxy_request request;
    struct proxy_response response;
    struct buf body; /* a piece of the request's body on its way to the server */
};

/* connection.c: the actor, and reading requests from the VM. */
extern const struct topic connection_timeout;
bool connection_is_connect(const struct proxy_connection *c);
bool connection_await_request(struct proxy_connection *c);
/* Closes the connection once the VM has been sent what is buffered for it. */
bool connection_close(struct proxy_connection *c);
/* Tells the VM why its request failed, if the response has not begun, and closes. */
bool connection_refuse(struct proxy_connection *c, const struct error *why);

/* connection_dial.c: getting a connection to the server. */
bool connection_prepare(struct proxy_connection *c);
/* Handles the worker's reply on connect_setup_topic. */
void connection_on_prepared(struct proxy_connection *c, struct message *reply);
void connection_free_setup(struct proxy_connection *c);
bool connection_dial_next(struct proxy_connection *c, int problem);
bool connection_finish_dial(struct proxy_connection *c);
bool connection_await_proxy(struct proxy_connection *c);
/* Returns the address that is being tried or is connected. */
const char *connection_address(const struct proxy_connection *c);
/* Returns NULL if the connection goes straight to the server. */
const struct upstream *connection_proxy(const struct proxy_connection *c);

/* connection_relay.c: forwarding requests and tunnels, and auditing them. */
bool connection_send_request(struct proxy_connection *c);
bool connection_relay(struct proxy_connection *c);
/* Answers the VM's CONNECT, unless it is a direct one. */
void connection_confirm_tunnel(struct proxy_connection *c);
bool connection_open_tunnel(struct proxy_connection *c);
bool connection_tunnel(struct proxy_connection *c);
