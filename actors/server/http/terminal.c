/* A connection that is upgraded to a terminal. The job gets a copy of its socket. The library's own
 * is closed once the client has left or has lost the right to the job. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "actors/scheduler/scheduler.h"
#include "actors/server/http/internal.h"
#include "actors/server/http/tls_relay.h"
#include "actors/server/http/websocket.h"
#include "base/log.h"
#include "store/job_access.h"

#define TERMINALS_PER_USER 16

struct open_terminal {
    struct http_daemon *daemon;
    struct MHD_UpgradeResponseHandle *handle;
    int socket;
    /* With TLS, `socket` leads to a relay, which cannot pass on that the client has left while the
     * job is not reading. This is the connection itself. */
    int tcp_socket;
    struct user_quota *quota;
    char *token, *key;
    uint64_t work;
    struct websocket *websocket; /* NULL unless the client is a browser */
    struct tls_relay *relay;     /* NULL without TLS */
};

struct terminal_access {
    struct store *store;
    char *token, *key;
};

static void release_check(void *body)
{
    struct terminal_access *check = body;
    free(check->token);
    free(check->key);
}

const struct topic terminal_check = {"right to a terminal", release_check};

static int check_right(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct terminal_access *check = body;
    struct caller caller = {0};
    cJSON *job = NULL;
    if (tokens_authenticate(check->store, check->token, NULL, &caller, err) == 0)
        job = access_get_job(check->store, caller.user, check->key, err);
    int result = job ? 0 : -1;
    if (job && !json_bool(job, "controlled", false))
        result = error_set(err, ERR_NOT_FOUND, NULL, "the user no longer controls the job");
    caller_release(&caller);
    cJSON_Delete(job);
    return result;
}

static void start_check(struct server *server, struct open_terminal *terminal)
{
    struct terminal_access *check = NEW(struct terminal_access);
    *check = (struct terminal_access){server->config_snapshot->services.store,
                                      xstrdup(terminal->token), xstrdup(terminal->key)};
    terminal->work = actor_work(&server->actor, LANE_API, &terminal_check, check, check_right);
}

void terminal_on_checked(void *self, struct message *reply)
{
    const struct server *server = self;
    for (size_t i = 0; i < server->terminal_count; i++) {
        struct open_terminal *terminal = server->terminals[i];
        if (terminal->work != reply->id)
            continue;
        terminal->work = 0;
        if (reply->err && reply->err->kind == ERR_NOT_FOUND) {
            log_failure(LOG_INFO, reply->err, "closing a terminal in the job %s", terminal->key);
            shutdown(terminal->socket, SHUT_RDWR);
        } else if (reply->err) {
            log_failure(LOG_WARN, reply->err, "cannot check the right to a terminal");
        }
    }
}

static void on_upgraded(void *context, struct MHD_Connection *connection, void *unused,
                        const char *early, size_t early_size, MHD_socket socket,
                        struct MHD_UpgradeResponseHandle *handle)
{
    (void)unused;
    (void)early;
    const struct http_request *request = context;
    struct server *server = request->server;
    /* A client must wait for the response before it sends anything. */
    int copy = -1;
    struct tls_relay *relay = tls_relay_new(connection, &socket);
    struct websocket *websocket = NULL;
    if (!early_size && websocket_is_requested(request->call))
        websocket = websocket_new(socket, &copy);
    else if (!early_size)
        copy = fcntl(socket, F_DUPFD_CLOEXEC, 3);
    if (copy < 0) {
        tls_relay_free(relay);
        MHD_upgrade_action(handle, MHD_UPGRADE_ACTION_CLOSE);
        return;
    }
    struct open_terminal *terminal = NEW(struct open_terminal);
    struct terminal_request *attach = NEW(struct terminal_request);
    *terminal = (struct open_terminal){server_connection(connection)->daemon,
                                       handle,
                                       socket,
                                       server_connection(connection)->socket,
                                       request->quota,
                                       xstrdup(request->call->token),
                                       xstrdup(service_job_key(&request->call->service)),
                                       0,
                                       websocket,
                                       relay};
    /* Otherwise a forwarded request would wait 40 ms for a delayed acknowledgement. */
    setsockopt(terminal->tcp_socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    request->quota->terminals++;
    *PUSH(server->terminals, server->terminal_count) = terminal;
    *attach = (struct terminal_request){
        .key = xstrdup(service_job_key(&request->call->service)),
        .vm = xstrdup(json_string(request->call->service.params, "vm", NULL)),
        .socket = copy};
    actor_tell(&server->actor, server->scheduler, &scheduler_attach, attach);
}

struct MHD_Response *terminal_open(struct http_request *request)
{
    struct error err;
    if (request->quota->terminals >= TERMINALS_PER_USER) {
        error_fill(&err, ERR_BUSY, "Close some.", "you have %d terminals open", TERMINALS_PER_USER);
        request->call->status = 429;
        api_fail(request->call, &err);
        return NULL;
    }
    struct MHD_Response *response = MHD_create_response_for_upgrade(on_upgraded, request);
    if (websocket_is_requested(request->call))
        websocket_add_headers(request->call, response);
    else
        MHD_add_response_header(response, "Upgrade", TERMINAL_PROTOCOL);
    /* Without keepalives, a laptop that goes to sleep would hold its terminal for ever. */
    setsockopt(server_connection(request->connection)->socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1},
               sizeof(int));
    request->call->status = 101;
    return response;
}

void terminal_tick(struct server *server)
{
    for (size_t i = server->terminal_count; i--;) {
        struct open_terminal *terminal = server->terminals[i];
        if (!server->is_stopping && !peer_has_closed(terminal->socket) &&
            !peer_has_closed(terminal->tcp_socket)) {
            if (!terminal->work)
                start_check(server, terminal);
            continue;
        }
        websocket_free(terminal->websocket);
        shutdown(terminal->socket, SHUT_RDWR);
        tls_relay_free(terminal->relay);
        MHD_upgrade_action(terminal->handle, MHD_UPGRADE_ACTION_CLOSE);
        daemon_wake(terminal->daemon);
        server->terminals[i] = server->terminals[--server->terminal_count];
        terminal->quota->terminals--;
        free(terminal->token);
        free(terminal->key);
        free(terminal);
    }
}
