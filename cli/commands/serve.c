#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

#include "actors/scheduler/retention.h"
#include "actors/scheduler/scheduler.h"
#include "actors/scheduler/webhook_sender.h"
#include "actors/server/http/server.h"
#include "base/file.h"
#include "cli/confine/confinement.h"
#include "cli/context.h"
#include "store/queue.h"

#define DEFAULT_LISTEN "127.0.0.1:7347"

struct serving {
    struct session session;
    struct config_snapshot *config_snapshot;
    actor_id scheduler, server, webhook_sender, retention;
    bool reading, is_stale;
};

static const cJSON *settings_of(const struct serving *s)
{
    return json_get(s->session.config.root, "server");
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
}

static int look_up(const char *given, struct addrinfo **found, struct error *err)
{
    const char *colon = strrchr(given, ':');
    char *end = NULL;
    if (!colon || strtoul(colon + 1, &end, 10) > 65535 || *end || end == colon + 1)
        return error_set(err, ERR_USAGE, "Give HOST:PORT, such as " DEFAULT_LISTEN ".",
                         "cannot listen on \"%.100s\"", given);
    size_t bracket = *given == '[' && colon[-1] == ']';
    char *host = xmemdup(given + bracket, (size_t)(colon - given) - 2 * bracket);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    int code = getaddrinfo(*host ? host : NULL, colon + 1, &hints, found);
    free(host);
    return code ? error_set(err, ERR_USAGE, "Give an address of this machine.",
                            "cannot listen on %.100s: %s", given, gai_strerror(code))
                : 0;
}

static int open_listener(const struct serving *s, struct error *err)
{
    const char *given = flag_text(s->session.arguments, "--listen");
    struct addrinfo *address;
    given = given ? given : json_string(settings_of(s), "listen", DEFAULT_LISTEN);
    if (look_up(given, &address, err) < 0)
        return -1;
    int fd = -1;
    if (!is_loopback(address->ai_addr) && !json_get(settings_of(s), "tls") &&
        !flag_text(s->session.arguments, "--plain-http")) {
        error_fill(err, ERR_USAGE,
                   "Give \"server\" a \"tls\" certificate, or add --plain-http behind a proxy.",
                   "on %s, tokens would cross the network unencrypted", given);
    } else if ((fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) <
                   0 ||
               setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
               bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
        error_fill(err, ERR_USAGE, "Choose another with --listen.", "cannot listen on %s: %s",
                   given, strerror(errno));
        close_fd(&fd);
    }
    freeaddrinfo(address);
    return fd;
}

static void announce(const struct serving *s, int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    char *url = xformat(strchr(host, ':') ? "http%s://[%s]:%s" : "http%s://%s:%s",
                        json_get(settings_of(s), "tls") ? "s" : "", host, port);
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "url", url);
    if (wants_json(s->session.arguments))
        print_json(result);
    else
        printf("Listening on %s\n", url);
    fflush(stdout);
    cJSON_Delete(result);
    free(url);
}

/* The config is judged first, since reading its keys would fail with no word on why. */
static int read_confined(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct config config;
    bool fits = config_load(&config, ((struct config_snapshot_note *)body)->path, err) == 0 &&
                confinement_check_config(&config, err) == 0 && programs_reload(err) == 0;
    config_release(&config);
    return fits ? config_snapshot_read(body, cancelled, err) : -1;
}

static uint64_t read_config(struct serving *s)
{
    struct config_snapshot_note *note = NEW(struct config_snapshot_note);
    note->path = xstrdup(s->session.config.path);
    s->reading = true;
    s->is_stale = false;
    return actor_work(s->session.self, LANE_SLOW, &config_snapshot_topic, note,
                      s->config_snapshot ? read_confined : config_snapshot_read);
}

static int take_config(struct serving *s, const struct message *reply, struct error *err)
{
    struct config_snapshot *fresh = ((struct config_snapshot_note *)reply->body)->config_snapshot;
    s->reading = false;
    if (reply->err)
        return (*err = *reply->err, -1);
    if (config_snapshot_start(fresh, s->session.self, &s->session.services, err) < 0)
        return -1;
    config_snapshot_drop(s->config_snapshot);
    s->config_snapshot = config_snapshot_retain(fresh);
    return 0;
}

static void reload(struct serving *s, const struct message *reply)
{
    struct buf line = {0};
    struct error err;
    bool taken = take_config(s, reply, &err) == 0;
    const actor_id users[] = {s->scheduler, s->server, s->webhook_sender, s->retention};
    for (size_t i = 0; taken && i < COUNT(users); i++) {
        struct config_snapshot_note *note = NEW(struct config_snapshot_note);
        note->config_snapshot = config_snapshot_retain(s->config_snapshot);
        actor_tell(s->session.self, users[i], &config_snapshot_topic, note);
    }
    if (taken)
        buf_puts(&line, "reins: the config is reloaded\n");
    else
        buf_printf(&line, "reins: the new config is refused, and the old one stays: %s\n%s\n",
                   err.cause, err.remedy);
    console_write(&s->session.console, &line);
}

static int start(struct serving *s, struct error *err)
{
    struct session *session = &s->session;
    int listener = session_load_config(session, NULL, err) < 0 ? -1 : open_listener(s, err);
    if (listener < 0 || session_start_services(session, err) < 0) {
        close_fd(&listener);
        return -1;
    }
    struct message *reply = session_await_reply(session, read_config(s));
    int result = take_config(s, reply, err);
    message_free(reply);
    char *holder = result < 0 ? NULL : session_new_owner(session, QUEUE_SERVER, err);
    if (!holder) {
        close_fd(&listener);
        return -1;
    }
    s->scheduler = scheduler_spawn_for_server(session->self, s->config_snapshot, holder);
    if (!(s->server =
              server_spawn(session->self, s->config_snapshot, s->scheduler, listener, err))) {
        actor_stop(s->scheduler);
        return -1;
    }
    s->webhook_sender = webhook_sender_spawn(session->self, s->config_snapshot);
    s->retention = retention_spawn(session->self, s->config_snapshot);
    announce(s, listener);
    return 0;
}

static void serve(struct serving *s)
{
    struct session *session = &s->session;
    while (!session->signal) {
        struct message *message = session_await(session);
        s->is_stale |= message->topic == &session_reload;
        if (message->topic == &config_snapshot_topic)
            reload(s, message);
        if (s->is_stale && !s->reading)
            read_config(s);
        message_free(message);
    }
    actor_stop(s->server);
    actor_stop(s->webhook_sender);
    actor_stop(s->retention);
    message_free(session_ask(session, s->scheduler, &scheduler_shut_down, NULL));
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct serving s = {.session = {.arguments = arguments, .is_server = true}};
    int code = start(&s, err);
    if (code == 0)
        serve(&s);
    config_snapshot_drop(s.config_snapshot);
    session_close(&s.session);
    return code;
}

static const struct flag flags[] = {
    {"--listen", "HOST:PORT", "where to listen (default: " DEFAULT_LISTEN ")"},
    {"--plain-http", NULL, "allow an address other than loopback without TLS"},
    {0}};

const struct command serve_command = {.name = "serve",
                                      .words = "",
                                      .summary =
                                          "Serve the API and the web page, and run their jobs",
                                      .flags = flags,
                                      .run = run};
