/* The side of a feed in the process that runs jobs: a listener, and an actor for each viewer. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/events/feed.h"
#include "actors/events/feed_sockets.h"
#include "base/file.h"
#include "base/log.h"
#include "store/locks.h"

#define MAX_KEY 4096
#define MAX_UNSENT (256 * KIB)
/* How often a viewer's actor checks that the job is still here, and how long the listener pauses
 * when it has run out of descriptors. */
#define CHECK_S 0.5

struct listener {
    struct actor actor;
    struct event_bus *bus;
    int folder;
    char name[17];
    ev_io io;
};

struct viewer {
    struct actor actor;
    struct event_bus *bus;
    struct buf key, unsent;
    bool is_listening, awaits_backlog;
    ev_io reading, writing;
};

static const struct topic check_timer = {"check the feed", NULL};

static void flush(struct viewer *viewer)
{
    struct buf *unsent = &viewer->unsent;
    ssize_t sent = send(viewer->writing.fd, unsent->data, unsent->size, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        actor_stop(viewer->actor.id);
        return;
    }
    buf_drop_front(unsent, (size_t)MAX(sent, 0));
    if (unsent->size)
        ev_io_start(runtime_loop(), &viewer->writing);
    else
        ev_io_stop(runtime_loop(), &viewer->writing);
}

static void on_writable(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    flush(io->data);
}

static void on_note(void *self, struct message *message)
{
    struct viewer *viewer = self;
    const struct bus_note *note = message->body;
    if (viewer->unsent.size > MAX_UNSENT ||
        (note->count && note->events->type == EVENT_OUTPUT && viewer->awaits_backlog))
        return;
    buf_printf(&viewer->unsent, "{\"after\":%lld,", (long long)note->after);
    if (note->count)
        buf_printf(&viewer->unsent, "\"type\":\"%s\",\"data\":%s}\n",
                   event_type_name(note->events->type), note->events->data);
    else
        buf_printf(&viewer->unsent, "\"last\":%lld}\n", (long long)note->last);
    flush(viewer);
}

static void on_backlog(void *self, struct message *reply)
{
    ((struct viewer *)self)->awaits_backlog = false;
    if (!reply->err && ((struct bus_note *)reply->body)->count)
        on_note(self, reply);
}

static void on_check(void *self, struct message *tick)
{
    (void)tick;
    struct viewer *viewer = self;
    if (store_holds(viewer->bus->store, viewer->key.data))
        actor_timer(&viewer->actor, &check_timer, CHECK_S);
    else
        actor_stop(viewer->actor.id);
}

/* Returns false if the job is not here. */
static bool start_listening(struct viewer *viewer)
{
    buf_resize(&viewer->key, viewer->key.size - 1);
    const char *key = viewer->key.data;
    if (!store_holds(viewer->bus->store, key))
        return false;
    viewer->is_listening = true;
    bus_add(viewer->bus, key, viewer->actor.id, LIVE_EVENTS);
    viewer->awaits_backlog = bus_ask_for_backlog(viewer->bus, &viewer->actor, key);
    actor_timer(&viewer->actor, &check_timer, CHECK_S);
    /* The log may have grown since the viewer read it. */
    buf_puts(&viewer->unsent, "{\"after\":0,\"last\":0}\n");
    ev_io_start(runtime_loop(), &viewer->writing);
    return true;
}

static void on_readable(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    struct viewer *viewer = io->data;
    char bytes[512];
    ssize_t got = read(io->fd, bytes, sizeof bytes);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    bool stays = got > 0 && !viewer->is_listening && viewer->key.size < MAX_KEY;
    if (stays)
        buf_add(&viewer->key, bytes, (size_t)got);
    if (stays && bytes[got - 1] == '\n')
        stays = start_listening(viewer);
    if (!stays)
        actor_stop(viewer->actor.id);
}

static void release_viewer(void *self)
{
    struct viewer *viewer = self;
    if (viewer->is_listening)
        bus_remove(viewer->bus, viewer->key.data, viewer->actor.id);
    ev_io_stop(runtime_loop(), &viewer->reading);
    ev_io_stop(runtime_loop(), &viewer->writing);
    close(viewer->reading.fd);
    buf_release(&viewer->key);
    buf_release(&viewer->unsent);
}

static void spawn_viewer(struct listener *listener, int socket)
{
    static const struct route routes[] = {{MESSAGE_NOTE, &bus_live, on_note},
                                          {MESSAGE_NOTE, &bus_logged, on_note},
                                          {MESSAGE_REPLY, &bus_backlog, on_backlog},
                                          {MESSAGE_TIMER, &check_timer, on_check},
                                          {0}};
    static const struct actor_kind kind = {"viewer", sizeof(struct viewer), routes, release_viewer};
    struct viewer *viewer = actor_spawn(&kind, &listener->actor);
    viewer->bus = listener->bus;
    ev_io_init(&viewer->reading, on_readable, socket, EV_READ);
    ev_io_init(&viewer->writing, on_writable, socket, EV_WRITE);
    viewer->reading.data = viewer;
    viewer->writing.data = viewer;
    ev_io_start(runtime_loop(), &viewer->reading);
}

static void on_connection(struct ev_loop *loop, ev_io *io, int events)
{
    (void)events;
    struct listener *listener = io->data;
    int socket = accept4(io->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket >= 0) {
        spawn_viewer(listener, socket);
    } else if (errno != EAGAIN) {
        ev_io_stop(loop, io);
        actor_timer(&listener->actor, &check_timer, CHECK_S);
    }
}

static void on_pause_end(void *self, struct message *tick)
{
    (void)tick;
    ev_io_start(runtime_loop(), &((struct listener *)self)->io);
}

static void release_listener(void *self)
{
    struct listener *listener = self;
    int socket = listener->io.fd;
    ev_io_stop(runtime_loop(), &listener->io);
    unlinkat(listener->folder, listener->name, 0);
    close_fd(&socket);
    close_fd(&listener->folder);
}

void feed_serve(struct actor *parent, struct event_bus *bus)
{
    static const struct route routes[] = {{MESSAGE_TIMER, &check_timer, on_pause_end}, {0}};
    static const struct actor_kind kind = {"feed", sizeof(struct listener), routes,
                                           release_listener};
    struct listener *listener = actor_spawn(&kind, parent);
    listener->bus = bus;
    listener->folder = feed_sockets_open(bus->store, true);
    feed_sockets_sweep(listener->folder);
    random_hex(listener->name, sizeof listener->name - 1);
    int socket = socket_in_folder(listener->folder, listener->name, true);
    ev_io_init(&listener->io, on_connection, socket, EV_READ);
    listener->io.data = listener;
    if (socket < 0 || fcntl(socket, F_SETFL, O_NONBLOCK) < 0 || listen(socket, SOMAXCONN) < 0) {
        log_warn("other processes get no live events, since this one cannot listen in %s: %s",
                 bus->store->folder, strerror(errno));
        actor_stop(listener->actor.id);
        return;
    }
    ev_io_start(runtime_loop(), &listener->io);
}
