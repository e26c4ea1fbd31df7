#include "actors/server/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd_passing.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

#define FOLDER "servers"
#define TIMEOUT_S 30
/* How long the actor pauses when it has run out of descriptors. */
#define PAUSE_S 0.5

struct handover {
    struct actor actor;
    int folder, listener;
    char *address;
    ev_io io;
};

static const struct topic pause_timer = {"accept again", NULL};

static int open_folder(const char *state_folder, bool creates)
{
    char *path = path_join(state_folder, FOLDER);
    if (creates)
        mkdir(path, 0700);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(path);
    return folder;
}

/* Returns NULL if the peer may replace this server. */
static const char *refusal_for(int peer)
{
    const char *unit_pid = getenv("SYSTEMD_EXEC_PID");
    if (unit_pid && strtol(unit_pid, NULL, 10) == getpid())
        return "systemd runs it. Use `systemctl restart` on its unit.";
    struct ucred user;
    if (getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &user, &(socklen_t){sizeof user}) < 0 ||
        user.uid != geteuid())
        return "it runs as another user. Run this command as that user.";
    return NULL;
}

static void on_connection(struct ev_loop *loop, ev_io *io, int events)
{
    (void)events;
    struct handover *handover = io->data;
    int peer = accept4(io->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (peer < 0) {
        ev_io_stop(loop, io);
        actor_timer(&handover->actor, &pause_timer, PAUSE_S);
        return;
    }
    const char *refusal = refusal_for(peer);
    if (refusal) {
        send(peer, refusal, strlen(refusal), MSG_NOSIGNAL);
    } else if (fds_send(peer, "", 1, &handover->listener, 1) == 0) {
        log_info("a new server is taking over");
        actor_stop(handover->actor.id);
        raise(SIGTERM);
        return;
    }
    close(peer);
}

static void on_pause_end(void *self, struct message *tick)
{
    (void)tick;
    ev_io_start(runtime_loop(), &((struct handover *)self)->io);
}

static void release(void *self)
{
    struct handover *handover = self;
    int socket = handover->io.fd;
    ev_io_stop(runtime_loop(), &handover->io);
    unlinkat(handover->folder, handover->address, 0);
    close_fd(&socket);
    close_fd(&handover->folder);
    free(handover->address);
}

actor_id handover_offer(struct actor *parent, const char *state_folder, const char *address,
                        int listener)
{
    static const struct route routes[] = {{MESSAGE_TIMER, &pause_timer, on_pause_end}, {0}};
    static const struct actor_kind kind = {"handover", sizeof(struct handover), routes, release};
    struct handover *handover = actor_spawn(&kind, parent);
    handover->folder = open_folder(state_folder, true);
    handover->listener = listener;
    handover->address = xstrdup(address);
    /* This process has the address, so a socket of that name is a killed server's. */
    unlinkat(handover->folder, address, 0);
    int socket = socket_in_folder(handover->folder, address, true);
    ev_io_init(&handover->io, on_connection, socket, EV_READ);
    handover->io.data = handover;
    if (socket < 0 || fcntl(socket, F_SETFL, O_NONBLOCK) < 0 || listen(socket, 1) < 0) {
        log_warn("`serve --replace` will not find this server, which cannot listen in %s: %s",
                 state_folder, strerror(errno));
        actor_stop(handover->actor.id);
        return 0;
    }
    ev_io_start(runtime_loop(), &handover->io);
    return handover->actor.id;
}

static int await_readable(int socket, const char *failure, struct error *err)
{
    if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, TIMEOUT_S * 1000) > 0)
        return 0;
    return error_set(err, ERR_FAILED, "Kill it, and start this one without --replace.",
                     "the old server has not %s in %d s", failure, TIMEOUT_S);
}

static int receive_listener(int socket, struct error *err)
{
    char refusal[200] = "";
    int fds[MAX_PASSED_FDS];
    size_t count = 0;
    if (await_readable(socket, "answered", err) < 0)
        return -1;
    if (fds_receive(socket, refusal, sizeof refusal - 1, fds, &count) <= 0)
        return error_set(err, ERR_USAGE, "See whether it still runs.",
                         "the old server stopped, or was replaced, before it could answer");
    if (!count)
        return error_set(err, ERR_USAGE, NULL, "cannot replace the server: %s", refusal);
    return fds[0];
}

int handover_take(const char *state_folder, const char *address, struct error *err)
{
    int folder = open_folder(state_folder, false);
    int socket = folder < 0 ? -1 : socket_in_folder(folder, address, false), listener = -1;
    if (socket >= 0)
        listener = receive_listener(socket, err);
    else if (errno == ENOENT || errno == ECONNREFUSED)
        error_fill(err, ERR_USAGE,
                   "Give the old server's --listen and --state, or leave out --replace to start "
                   "one. A server of the first release must be stopped with SIGTERM.",
                   "no server on %s with the state folder %s can be replaced", address,
                   state_folder);
    else
        error_fill_errno(err, "cannot reach the server in %s", state_folder);
    if (listener >= 0 && await_readable(socket, "exited", err) < 0)
        close_fd(&listener);
    close_fd(&socket);
    close_fd(&folder);
    return listener;
}
