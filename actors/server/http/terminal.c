/* A connection that becomes a terminal. The job gets a copy of its socket; the library's own is
 * closed once the client has left, or has lost the right to it. */
#include <fcntl.h>
#include <sys/socket.h>

#include "actors/scheduler/scheduler.h"
#include "actors/server/http/internal.h"
#include "store/job_access.h"

#define TERMINALS_PER_USER 16

struct upgrade {
    struct MHD_UpgradeResponseHandle *handle;
    int socket;
    struct share *share;
    char *token, *key;
    uint64_t work;
};

struct check {
    struct store *store;
    char *token, *key;
};

static void release_check(void *body)
{
    struct check *check = body;
    free(check->token);
    free(check->key);
}

const struct topic upgrade_work = {"right to a terminal", release_check};

static int check_right(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct check *check = body;
    struct caller caller = {0};
    cJSON *job = users_authenticate(check->store, check->token, &caller, err) < 0
                     ? NULL
                     : access_get_job(check->store, caller.user, check->key, err);
    int result = !job ? -1
                 : json_bool(job, "controlled", false)
                     ? 0
                     : error_set(err, ERR_NOT_FOUND, NULL, "the right is gone");
    caller_release(&caller);
    cJSON_Delete(job);
    return result;
}

static void start_check(struct server *server, struct upgrade *upgrade)
{
    struct check *check = NEW(struct check);
    *check = (struct check){server->config_snapshot->services.store, xstrdup(upgrade->token),
                            xstrdup(upgrade->key)};
    upgrade->work = actor_work(&server->actor, LANE_API, &upgrade_work, check, check_right);
}

void upgrade_on_checked(void *self, struct message *reply)
{
    const struct server *server = self;
    for (size_t i = 0; i < server->upgrade_count; i++) {
        struct upgrade *upgrade = server->upgrades[i];
        if (upgrade->work != reply->id)
            continue;
        upgrade->work = 0;
        if (reply->err && reply->err->kind == ERR_NOT_FOUND)
            shutdown(upgrade->socket, SHUT_RDWR);
    }
}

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
    struct terminal_request *visitor = NEW(struct terminal_request);
    *upgrade = (struct upgrade){handle,
                                socket,
                                request->share,
                                xstrdup(request->call->token),
                                xstrdup(service_job_key(&request->call->service)),
                                0};
    request->share->terminals++;
    *PUSH(server->upgrades, server->upgrade_count) = upgrade;
    *visitor = (struct terminal_request){
        .key = xstrdup(service_job_key(&request->call->service)),
        .vm = xstrdup(json_string(request->call->service.params, "vm", NULL)),
        .socket = copy};
    actor_tell(&server->actor, server->scheduler, &scheduler_attach, visitor);
}

struct MHD_Response *upgrade_open(struct http_request *request)
{
    struct error err;
    if (request->share->terminals >= TERMINALS_PER_USER) {
        error_fill(&err, ERR_BUSY, "Close some.", "you have %d terminals open", TERMINALS_PER_USER);
        request->call->status = 429;
        api_fail(request->call, &err);
        return NULL;
    }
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
        if (!server->is_stopping && !server_is_deserted(upgrade->socket)) {
            if (!upgrade->work)
                start_check(server, upgrade);
            continue;
        }
        shutdown(upgrade->socket, SHUT_RDWR);
        MHD_upgrade_action(upgrade->handle, MHD_UPGRADE_ACTION_CLOSE);
        ev_feed_event(runtime_loop(), &server->io, EV_READ);
        server->upgrades[i] = server->upgrades[--server->upgrade_count];
        upgrade->share->terminals--;
        free(upgrade->token);
        free(upgrade->key);
        free(upgrade);
    }
}
