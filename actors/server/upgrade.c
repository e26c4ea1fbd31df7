/* A connection that becomes a terminal. The job gets a copy of its socket; the library's own is
 * closed once the client has left. */
#include <fcntl.h>
#include <sys/socket.h>

#include "actors/server/dispatcher.h"
#include "actors/server/handlers.h"
#include "actors/server/internal.h"

struct upgrade {
    struct MHD_UpgradeResponseHandle *handle;
    int socket;
};

static void on_upgraded(void *context, struct MHD_Connection *connection, void *unused,
                        const char *early, size_t early_size, MHD_socket socket,
                        struct MHD_UpgradeResponseHandle *handle)
{
    (void)connection, (void)unused, (void)early;
    const struct http_request *request = context;
    struct server *server = request->server;
    /* A client must wait for the answer before it speaks. */
    int copy = early_size ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, 3);
    if (copy < 0) {
        MHD_upgrade_action(handle, MHD_UPGRADE_ACTION_CLOSE);
        return;
    }
    struct upgrade *upgrade = NEW(struct upgrade);
    struct dispatcher_visitor *visitor = NEW(struct dispatcher_visitor);
    *upgrade = (struct upgrade){handle, socket};
    *PUSH(server->upgrades, server->upgrade_count) = upgrade;
    *visitor = (struct dispatcher_visitor){xstrdup(api_job_key(request->call)),
                                           xstrdup(api_query(request->call, "vm")), copy};
    actor_tell(&server->actor, server->dispatcher, &dispatcher_visit, visitor);
}

struct MHD_Response *upgrade_open(struct http_request *request)
{
    struct MHD_Response *response = MHD_create_response_for_upgrade(on_upgraded, request);
    MHD_add_response_header(response, "Upgrade", TERMINAL_PROTOCOL);
    /* A laptop that is closed says nothing. */
    setsockopt(server_client(request->connection)->socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1},
               sizeof(int));
    request->call->status = 101;
    return response;
}

void upgrade_tick(struct server *server)
{
    for (size_t i = server->upgrade_count; i--;) {
        struct upgrade *upgrade = server->upgrades[i];
        if (!server->is_stopping && !server_is_deserted(upgrade->socket))
            continue;
        shutdown(upgrade->socket, SHUT_RDWR);
        MHD_upgrade_action(upgrade->handle, MHD_UPGRADE_ACTION_CLOSE);
        ev_feed_event(runtime_loop(), &server->io, EV_READ);
        server->upgrades[i] = server->upgrades[--server->upgrade_count];
        free(upgrade);
    }
}
