/* The viewer's side of a feed: an actor that looks for the job's process, and one for each
 * connection. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/events/feed.h"
#include "actors/events/feed_sockets.h"
#include "base/file.h"

#define SEARCH_S 0.1
#define READ_BYTES (64 * KIB)

struct follower {
    struct actor actor;
    struct event_bus *bus;
    char *key;
    struct map connections; /* a socket's name to the id of its connection's actor */
    actor_id holder; /* the one that has answered; a suspended process only stays connected */
};

struct connection {
    struct actor actor;
    struct event_bus *bus;
    char *key;
    struct buf received;
    bool has_answered;
    ev_io io;
};

static const struct topic search_timer = {"look for the job's feed", NULL};
static const struct topic answered = {"the feed has the job", NULL};

static void publish(struct connection *connection, const char *line, size_t size)
{
    cJSON *note = json_parse(line, size);
    bus_publish_relayed(connection->bus, &connection->actor, connection->key, note);
    cJSON_Delete(note);
    if (!connection->has_answered)
        actor_tell(&connection->actor, connection->actor.parent, &answered, NULL);
    connection->has_answered = true;
}

static void on_readable(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    struct connection *connection = io->data;
    struct buf *in = &connection->received;
    ssize_t got = read(io->fd, buf_reserve(in, READ_BYTES), READ_BYTES);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        actor_stop(connection->actor.id);
        return;
    }
    buf_resize(in, in->size + (size_t)MAX(got, 0));
    const char *line = in->data;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        publish(connection, line, (size_t)(end - line));
    buf_drop_front(in, (size_t)(line - in->data));
}

static void release_connection(void *self)
{
    struct connection *connection = self;
    ev_io_stop(runtime_loop(), &connection->io);
    close(connection->io.fd);
    buf_release(&connection->received);
    free(connection->key);
}

static actor_id spawn_connection(struct follower *follower, int socket)
{
    static const struct actor_kind kind = {"feed connection", sizeof(struct connection), NULL,
                                           release_connection};
    struct connection *connection = actor_spawn(&kind, &follower->actor);
    char *request = xformat("%s\n", follower->key);
    /* If this fails, so does the first read. */
    send(socket, request, strlen(request), MSG_NOSIGNAL);
    free(request);
    connection->bus = follower->bus;
    connection->key = xstrdup(follower->key);
    ev_io_init(&connection->io, on_readable, socket, EV_READ);
    connection->io.data = connection;
    ev_io_start(runtime_loop(), &connection->io);
    return connection->actor.id;
}

static bool is_connected(const struct follower *follower, const char *name)
{
    const actor_id *id = map_get(&follower->connections, name);
    return id && actor_lives(*id);
}

static void search(struct follower *follower)
{
    struct list names = {0};
    int folder = feed_sockets_open(follower->bus->store, false);
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (is_connected(follower, names.items[i]))
            continue;
        int socket = feed_sockets_connect(folder, names.items[i]);
        if (socket < 0)
            continue;
        actor_id *id = NEW(actor_id);
        *id = spawn_connection(follower, socket);
        free(map_put(&follower->connections, names.items[i], id));
    }
    list_release(&names);
    close_fd(&folder);
}

static void on_answered(void *self, struct message *note)
{
    ((struct follower *)self)->holder = note->from;
}

static void on_search(void *self, struct message *tick)
{
    (void)tick;
    struct follower *follower = self;
    if (!actor_lives(follower->holder))
        search(follower);
    actor_timer(&follower->actor, &search_timer, SEARCH_S);
}

static void release_follower(void *self)
{
    struct follower *follower = self;
    map_release(&follower->connections, free);
    free(follower->key);
}

void feed_follow(struct actor *parent, struct event_bus *bus, const char *key)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &search_timer, on_search}, {MESSAGE_NOTE, &answered, on_answered}, {0}};
    static const struct actor_kind kind = {"feed follower", sizeof(struct follower), routes,
                                           release_follower};
    struct follower *follower = actor_spawn(&kind, parent);
    follower->bus = bus;
    follower->key = xstrdup(key);
    on_search(follower, NULL);
}
