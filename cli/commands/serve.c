/* `reins serve` starts the scheduler and the HTTP front end, and reloads the config on SIGHUP. */
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

#include "actors/scheduler/retention.h"
#include "actors/scheduler/scheduler.h"
#include "actors/scheduler/webhook_sender.h"
#include "actors/server/http/server.h"
#include "actors/server/issue_timer.h"
#include "actors/server/schedule_timer.h"
#include "base/file.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/version.h"
#include "cli/confine/confinement.h"
#include "cli/context.h"
#include "store/queue.h"

#define DEFAULT_LISTEN "127.0.0.1:7347"

METRIC(config_is_refused, .name = "reins_config_refused", .type = METRIC_GAUGE,
       .help = "1 if the last reload was refused, so that the server has an older config.");

struct server_process {
    struct context context;
    struct config_snapshot *config_snapshot;
    actor_id scheduler, server, webhook_sender, retention, schedule_timer, issue_timer;
    bool is_reading;   /* a worker is reading the config */
    bool wants_reload; /* a SIGHUP has come since that read began */
};

static const cJSON *settings_of(const struct server_process *s)
{
    return json_get(s->context.config.root, "server");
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
    if (code)
        return error_set(err, ERR_USAGE, "Give an address of this machine.",
                         "cannot listen on %.100s: %s", given, gai_strerror(code));
    return 0;
}

static int listen_on(const struct addrinfo *address, const char *name, struct error *err)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
        error_fill(err, ERR_USAGE, "Choose another with --listen.", "cannot listen on %s: %s", name,
                   strerror(errno));
        close_fd(&fd);
    }
    return fd;
}

static int open_listener(const struct server_process *s, struct error *err)
{
    const char *given = flag_text(s->context.arguments, "--listen");
    struct addrinfo *address;
    if (!given)
        given = json_string(settings_of(s), "listen", DEFAULT_LISTEN);
    if (look_up(given, &address, err) < 0)
        return -1;
    int fd = -1;
    if (is_loopback(address->ai_addr) || json_get(settings_of(s), "tls") ||
        flag_text(s->context.arguments, "--plain-http"))
        fd = listen_on(address, given, err);
    else
        error_fill(err, ERR_USAGE,
                   "Give \"server\" a \"tls\" certificate, or add --plain-http behind a proxy.",
                   "on %s, tokens would cross the network unencrypted", given);
    freeaddrinfo(address);
    return fd;
}

static void announce(const struct server_process *s, int listener)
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
    log_info("reins " REINS_VERSION " is listening on %s", url);
    json_set_string(result, "url", url);
    if (wants_json(s->context.arguments))
        print_json(result);
    else
        printf("Listening on %s\n", url);
    fflush(stdout);
    cJSON_Delete(result);
    free(url);
}

/* The config is checked against the confinement first. Otherwise reading its keys would fail
 * without saying why. */
static int read_confined(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct config config;
    bool fits = config_load(&config, ((struct config_snapshot_note *)body)->path, err) == 0 &&
                confinement_check_config(&config, err) == 0 && programs_reload(err) == 0;
    config_release(&config);
    return fits ? config_snapshot_read(body, cancelled, err) : -1;
}

static uint64_t read_config(struct server_process *s)
{
    struct config_snapshot_note *note = NEW(struct config_snapshot_note);
    note->path = xstrdup(s->context.config.path);
    s->is_reading = true;
    s->wants_reload = false;
    return actor_work(s->context.self, LANE_SLOW, &config_snapshot_topic, note,
                      s->config_snapshot ? read_confined : config_snapshot_read);
}

static int take_config(struct server_process *s, const struct message *reply, struct error *err)
{
    struct config_snapshot *fresh = ((struct config_snapshot_note *)reply->body)->config_snapshot;
    s->is_reading = false;
    if (reply->err) {
        *err = *reply->err;
        return -1;
    }
    if (config_snapshot_start(fresh, s->context.self, &s->context.services, err) < 0)
        return -1;
    config_snapshot_drop(s->config_snapshot);
    s->config_snapshot = config_snapshot_retain(fresh);
    return 0;
}

static void reload(struct server_process *s, const struct message *reply)
{
    const actor_id users[] = {s->scheduler, s->server,         s->webhook_sender,
                              s->retention, s->schedule_timer, s->issue_timer};
    struct error err;
    bool is_refused = take_config(s, reply, &err) < 0;
    metric_set(&config_is_refused, is_refused);
    if (is_refused) {
        log_failure(LOG_ERROR, &err, "the new config is refused, and the old one stays");
        return;
    }
    for (size_t i = 0; i < COUNT(users); i++) {
        struct config_snapshot_note *note = NEW(struct config_snapshot_note);
        note->config_snapshot = config_snapshot_retain(s->config_snapshot);
        actor_tell(s->context.self, users[i], &config_snapshot_topic, note);
    }
    log_info("the config is reloaded");
}

static int start(struct server_process *s, struct error *err)
{
    struct context *context = &s->context;
    int listener = context_load_config(context, NULL, err) < 0 ? -1 : open_listener(s, err);
    if (listener < 0 || context_start_services(context, err) < 0) {
        close_fd(&listener);
        return -1;
    }
    struct message *reply = context_await_reply(context, read_config(s));
    int result = take_config(s, reply, err);
    message_free(reply);
    char *holder = result < 0 ? NULL : context_new_owner(context, QUEUE_SERVER, err);
    if (!holder) {
        close_fd(&listener);
        return -1;
    }
    s->scheduler = scheduler_spawn_for_server(context->self, s->config_snapshot, holder);
    s->server = server_spawn(context->self, s->config_snapshot, s->scheduler, listener, err);
    if (!s->server) {
        actor_stop(s->scheduler);
        return -1;
    }
    s->webhook_sender = webhook_sender_spawn(context->self, s->config_snapshot);
    s->retention = retention_spawn(context->self, s->config_snapshot);
    s->schedule_timer = schedule_timer_spawn(context->self, s->config_snapshot, s->scheduler);
    s->issue_timer = issue_timer_spawn(context->self, s->config_snapshot, s->scheduler);
    announce(s, listener);
    return 0;
}

static void serve(struct server_process *s)
{
    struct context *context = &s->context;
    while (!context->signal) {
        struct message *message = context_await(context);
        s->wants_reload |= message->topic == &context_reload;
        if (message->topic == &config_snapshot_topic)
            reload(s, message);
        if (s->wants_reload && !s->is_reading)
            read_config(s);
        message_free(message);
    }
    log_info("the server is stopping, and parks its jobs");
    actor_stop(s->server);
    actor_stop(s->webhook_sender);
    actor_stop(s->retention);
    actor_stop(s->schedule_timer);
    actor_stop(s->issue_timer);
    message_free(context_ask(context, s->scheduler, &scheduler_shut_down, NULL));
    log_info("the server has stopped");
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct server_process s = {.context = {.arguments = arguments, .is_server = true}};
    int code = start(&s, err);
    if (code == 0)
        serve(&s);
    config_snapshot_drop(s.config_snapshot);
    context_close(&s.context);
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
