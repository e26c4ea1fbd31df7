/* `reins serve` starts the scheduler and the HTTP front end, and reloads the config on SIGHUP. */
#include <poll.h>
#include <stdio.h>

#include "actors/scheduler/retention.h"
#include "actors/scheduler/scheduler.h"
#include "actors/scheduler/webhook_sender.h"
#include "actors/server/handover.h"
#include "actors/server/http/server.h"
#include "actors/server/issue_timer.h"
#include "actors/server/listener.h"
#include "actors/server/schedule_timer.h"
#include "actors/server/sign_on_timer.h"
#include "base/file.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/version.h"
#include "cli/confine/confinement.h"
#include "cli/context.h"
#include "cli/state/server_note.h"
#include "store/queue.h"

#define STORE_POLL_MS 100
/* After this many polls of a store that cannot be migrated yet, the listener is closed, so that a
 * proxy turns to the other servers. */
#define POLLS_WHILE_LISTENING 10

METRIC(config_is_refused, .name = "reins_config_refused", .type = METRIC_GAUGE,
       .help = "1 if the last reload was refused, so that the server has an older config.");

struct server_process {
    struct context context;
    struct config_snapshot *config_snapshot;
    actor_id scheduler, server, webhook_sender, retention, schedule_timer, issue_timer,
        sign_on_timer, handover;
    bool is_reading;   /* a worker is reading the config */
    bool wants_reload; /* a SIGHUP has come since that read began */
};

static const cJSON *settings_of(const struct server_process *s)
{
    return json_get(s->context.config.root, "server");
}

static struct addrinfo *resolve_address(const struct server_process *s, struct error *err)
{
    const char *given = flag_text(s->context.arguments, "--listen");
    if (!given)
        given = json_string(settings_of(s), "listen", DEFAULT_LISTEN);
    bool allows_remote =
        json_get(settings_of(s), "tls") || flag_text(s->context.arguments, "--plain-http");
    return listener_resolve(given, allows_remote, err);
}

/* A missing SQLite store is left to the handover, which then finds no server in that folder. */
static int check_store(const struct server_process *s, const char *folder, struct error *err)
{
    enum store_age age;
    if (context_find_store_age(&s->context, folder, &age, err) < 0)
        return -1;
    if (age == STORE_MISSING && json_get(s->context.config.root, "store"))
        return error_set(err, ERR_USAGE,
                         "To move to it, stop the server and run `reins store copy`.",
                         "the config's \"store\" is an empty database");
    return 0;
}

/* Finds what would keep this server from starting, while the old one still runs. */
static int check_before_replacing(struct server_process *s, const char *folder, struct error *err)
{
    const struct config *config = &s->context.config;
    struct config_snapshot_note note = {.path = config->path};
    int result = config_snapshot_read(&note, NULL, err);
    config_snapshot_drop(note.config_snapshot);
    if (result == 0)
        result = server_check_tls(config, err);
    if (result == 0)
        result = check_store(s, folder, err);
    if (result < 0)
        error_context(err, "the old server keeps running");
    return result;
}

static int take_listener(struct server_process *s, const struct addrinfo *address,
                         struct error *err)
{
    char *folder = context_state_folder(s->context.arguments);
    char *name = listener_name_of(address->ai_addr, address->ai_addrlen);
    int listener =
        check_before_replacing(s, folder, err) < 0 ? -1 : handover_take(folder, name, err);
    free(name);
    free(folder);
    return listener;
}

/* A migration has to wait for the processes of an older release. That may close the listener. */
static int await_store(struct server_process *s, int *listener, struct error *err)
{
    for (size_t polls = 0; context_open_store(&s->context, err) < 0; polls++) {
        if (err->kind != ERR_BUSY)
            return -1;
        if (polls == POLLS_WHILE_LISTENING) {
            log_failure(LOG_WARN, err, "waiting to start");
            close_fd(listener);
        }
        poll(NULL, 0, STORE_POLL_MS);
    }
    return 0;
}

/* Returns the listener. The store is opened second, so that a server which cannot listen does not
 * migrate it. */
static int open_listener_and_store(struct server_process *s, struct error *err)
{
    struct addrinfo *address = resolve_address(s, err);
    if (!address)
        return -1;
    int listener = flag_text(s->context.arguments, "--replace") ? take_listener(s, address, err)
                                                                : listener_open(address, err);
    if (listener < 0 || await_store(s, &listener, err) < 0)
        close_fd(&listener);
    else if (listener < 0)
        listener = listener_open(address, err);
    freeaddrinfo(address);
    return listener;
}

static void announce(const struct server_process *s, const char *address)
{
    char *url = xformat("http%s://%s", json_get(settings_of(s), "tls") ? "s" : "", address);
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
    const actor_id users[] = {s->scheduler,      s->server,      s->webhook_sender, s->retention,
                              s->schedule_timer, s->issue_timer, s->sign_on_timer};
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
    if (context_load_config(context, NULL, err) < 0)
        return -1;
    int listener = open_listener_and_store(s, err);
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
    s->sign_on_timer = sign_on_timer_spawn(context->self, s->config_snapshot);
    server_note_write(context->services.store->folder, &context->config);
    char *address = listener_name(listener);
    s->handover = handover_offer(context->self, context->services.store->folder, address, listener);
    announce(s, address);
    free(address);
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
    actor_stop(s->handover);
    message_free(context_ask(context, s->server, &server_drain, NULL));
    actor_stop(s->server);
    actor_stop(s->webhook_sender);
    actor_stop(s->retention);
    actor_stop(s->schedule_timer);
    actor_stop(s->issue_timer);
    actor_stop(s->sign_on_timer);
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
    {"--replace", NULL, "take over from the server that runs on this address and state folder"},
    {0}};

const struct command serve_command = {.name = "serve",
                                      .words = "",
                                      .summary =
                                          "Serve the API and the web page, and run their jobs",
                                      .flags = flags,
                                      .run = run};
