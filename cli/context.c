#include "cli/context.h"

#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "actors/log_writer/log_writer.h"
#include "actors/model/model.h"
#include "actors/scheduler/scheduler.h"
#include "actors/vm/orphan_gc.h"
#include "actors/vm/warm_pool.h"
#include "base/path.h"
#include "cli/confine/confinement.h"
#include "config/agent_graph.h"
#include "config/resolved_agent.h"
#include "store/job/spec.h"

/* The log is whole at every moment, so whatever is not done by then can be left. */
#define TERM_TIMEOUT_US 1700000
/* How long a command that has done its work waits for the start-up sweep. */
#define SWEEP_TIMEOUT_S 10

const struct topic session_signal = {"signal", NULL}, session_reload = {"reload", NULL};
static const struct topic sweeping = {"sweep", orphan_gc_release};

int session_load_config(struct session *session, const char *fallback, struct error *err)
{
    const char *path = flag_or_variable(session->arguments, "--config", "REINS_CONFIG");
    if (session->config.root)
        return 0;
    session->services.config = &session->config;
    return config_load(&session->config,
                       path                                      ? path
                       : fallback && access(fallback, F_OK) == 0 ? fallback
                                                                 : NULL,
                       err);
}

char *session_state_folder(const struct arguments *arguments)
{
    const char *given = flag_or_variable(arguments, "--state", "REINS_STATE");
    return given ? path_absolute(NULL, given)
                 : path_in_home("XDG_STATE_HOME", ".local/state", "reins");
}

/* A job's own config may be loaded later, so this one is only looked into. A bad one does not keep
 * a person from the jobs in a state folder. */
static int find_store(const struct session *session, const char *folder, char **url,
                      struct error *err)
{
    struct session glance = {.arguments = session->arguments};
    const cJSON *root = session->config.root;
    if (!root && session_load_config(&glance, NULL, err) < 0) {
        config_release(&glance.config);
        return store_is_in(folder) ? 0 : -1;
    }
    *url = xstrdup(json_string(root ? root : glance.config.root, "store", NULL));
    config_release(&glance.config);
    return !*url || database_is_url(*url)
               ? 0
               : error_set(err, ERR_USAGE, "Leave it out for SQLite in the state folder.",
                           "the config's \"store\" does not begin with postgresql://");
}

int session_open_store(struct session *session, struct error *err)
{
    if (session->services.store)
        return 0;
    char *folder = session_state_folder(session->arguments), *url = NULL;
    if (find_store(session, folder, &url, err) == 0)
        session->services.store = store_open(folder, url, err);
    free(url);
    free(folder);
    if (!session->services.store && err->kind == ERR_FAILED && !strstr(err->remedy, "--state"))
        error_fill(err, ERR_USAGE, "Give --state a folder that you can write to.", "%s",
                   err->cause);
    return session->services.store ? 0 : -1;
}

static void leave_parked(int number)
{
    (void)number;
    _exit(EXIT_PARKED);
}

static void leave_stopped(int number)
{
    (void)number;
    _exit(EXIT_DONE);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    struct session *session = watcher->data;
    int number = session->is_server ? SIGTERM : watcher->signum;
    if (session->is_server && watcher->signum == SIGHUP) {
        actor_tell(session->self, session->self->id, &session_reload, NULL);
        return;
    }
    if (session->signal == SIGINT && number == SIGINT)
        _exit(EXIT_CANCELLED);
    if (number != SIGINT && (!session->signal || session->signal == SIGINT)) {
        signal(SIGALRM, session->is_server ? leave_stopped : leave_parked);
        setitimer(
            ITIMER_REAL,
            &(struct itimerval){.it_value = {TERM_TIMEOUT_US / 1000000, TERM_TIMEOUT_US % 1000000}},
            NULL);
    }
    session->signal = number;
    actor_tell(session->self, session->self->id, &session_signal, NULL);
}

/* Only a running loop can act on a signal. Until it runs, one ends the process as usual. */
static void catch_signals(struct session *session)
{
    for (size_t i = 0; i < COUNT(session->signals); i++)
        if (session->signals[i].signum)
            ev_signal_start(runtime_loop(), &session->signals[i]);
}

static void release_signals(struct session *session)
{
    for (size_t i = 0; i < COUNT(session->signals); i++)
        ev_signal_stop(runtime_loop(), &session->signals[i]);
}

int session_start(struct session *session, struct error *err)
{
    static const struct actor_kind kind = {"main", sizeof(struct actor), NULL, NULL};
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    if (session->self)
        return 0;
    if (runtime_start(err) < 0)
        return -1;
    session->self = actor_spawn(&kind, NULL);
    console_open(&session->console, session->self);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        /* Under nohup a hang-up stays ignored. */
        if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN && !session->is_server)
            continue;
        ev_signal_init(&session->signals[i], on_signal, numbers[i]);
        session->signals[i].data = session;
    }
    return 0;
}

actor_id session_spawn_model(struct session *session, const cJSON *model, struct error *err)
{
    release_signals(session);
    return model_spawn(session->self, model, err);
}

int session_add_model(struct session *session, const char *entry, bool priced, struct error *err)
{
    struct list seen = {0};
    int result = priced && spec_check_prices(&session->config, entry, err) < 0
                     ? -1
                     : session_start(session, err);
    for (; result == 0 && entry && !list_has(&seen, entry);
         entry = json_string(config_entry(&session->config, "models", entry), "fallback", NULL)) {
        const cJSON *model = config_entry(&session->config, "models", entry);
        list_add(&seen, entry);
        if (!map_get(&session->services.models, entry)) {
            actor_id *id = NEW(actor_id);
            map_put(&session->services.models, entry, id);
            result = (*id = session_spawn_model(session, model, err)) ? 0 : -1;
        }
    }
    list_release(&seen);
    return result;
}

/* Starts the models of all agents that this one can start or hand over to. */
static int add_related_models(struct session *session, const char *agent, struct error *err)
{
    struct list kin = {0};
    cJSON *spec = cJSON_CreateObject();
    int result = 0;
    agent_graph_list(&session->config, agent, &kin);
    for (size_t i = 0; result == 0 && i < kin.count; i++) {
        if (!json_get(config_entry(&session->config, "agents", kin.items[i]), "model"))
            continue;
        json_set_string(spec, "agent", kin.items[i]);
        const char *model = preset_choose_model(&session->config, spec, err);
        result = model ? session_add_model(session, model, false, err) : -1;
    }
    cJSON_Delete(spec);
    list_release(&kin);
    return result;
}

int session_start_models(struct session *session, const char *agent, const char *model,
                         struct error *err)
{
    cJSON *spec = cJSON_CreateObject();
    json_set_string(spec, "agent", agent);
    json_set_string(spec, "model", model);
    const char *entry = preset_choose_model(&session->config, spec, err);
    cJSON_Delete(spec);
    if (!agent)
        agent = "default";
    const cJSON *limits = json_get(config_entry(&session->config, "agents", agent), "limits");
    if (!entry || session_add_model(session, entry, json_get(limits, "usd"), err) < 0)
        return -1;
    return add_related_models(session, agent, err);
}

struct owning {
    struct store *store;
    const char *prefix;
    char *key;
};

static void release_owning(void *body)
{
    free(((struct owning *)body)->key);
}

static int lock_owner(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct owning *owning = body;
    return (owning->key = record_new_owner(owning->store, owning->prefix, err)) ? 0 : -1;
}

char *session_new_owner(struct session *session, const char *prefix, struct error *err)
{
    static const struct topic topic = {"owner's lock", release_owning};
    struct store *store = session->services.store;
    if (!store_is_shared(store)) /* the kernel's lock does not wait */
        return record_new_owner(store, prefix, err);
    struct owning *owning = NEW(struct owning);
    *owning = (struct owning){.store = store, .prefix = prefix};
    struct message *reply = session_await_reply(
        session, actor_work(session->self, LANE_STORE, &topic, owning, lock_owner));
    if (session->signal)
        error_fill(err, session->signal == SIGINT ? ERR_CANCELLED : ERR_UNAVAILABLE, NULL,
                   "stopped by SIG%s", sigabbrev_np(session->signal));
    else if (reply->err)
        *err = *reply->err;
    char *key = session->signal ? NULL : xstrdup(owning->key);
    message_free(reply);
    return key;
}

int session_start_services(struct session *session, struct error *err)
{
    if (session_start(session, err) < 0 || session_open_store(session, err) < 0 ||
        confinement_enter(session, err) < 0)
        return -1;
    catch_signals(session);
    if (!session->services.log_writer) {
        struct services *services = &session->services;
        if (!(services->warm_pool_key = session_new_owner(session, OWNER_WARM, err)))
            return -1;
        struct vm_sweep *sweep = NEW(struct vm_sweep);
        sweep->store = services->store;
        sweep->entries = cJSON_Duplicate(json_get(session->config.root, "vms"), true);
        services->bus = bus_new(services->store);
        services->log_writer = log_writer_spawn(session->self, services->bus);
        services->warm_pool = warm_pool_spawn(session->self, services->store);
        session->is_sweeping =
            actor_work(session->self, LANE_SLOW, &sweeping, sweep, orphan_gc_run);
    }
    return 0;
}

actor_id session_serve_jobs(struct session *session, size_t slots, struct error *err)
{
    return session_start_services(session, err) < 0
               ? 0
               : scheduler_spawn(session->self, &session->services, slots);
}

struct message *session_await(struct session *session)
{
    catch_signals(session);
    for (;;) {
        struct message *message = runtime_await(session->self);
        session->is_sweeping &= message->topic != &sweeping;
        if (message->topic == &console_writing)
            console_written(&session->console);
        else if (message->topic != &sweeping)
            return message;
        message_free(message);
    }
}

struct message *session_await_reply(struct session *session, uint64_t request)
{
    for (;;) {
        struct message *message = session_await(session);
        if (message->kind == MESSAGE_REPLY && message->id == request)
            return message;
        if (message->topic == &session_signal || message->kind == MESSAGE_TIMER)
            actor_cancel(request);
        message_free(message);
    }
}

struct message *session_ask(struct session *session, actor_id to, const struct topic *topic,
                            void *body)
{
    return session_await_reply(session, actor_ask(session->self, to, topic, body));
}

struct blocking_task {
    void (*run)(void *context, const atomic_bool *cancelled);
    void *context;
};

static int run_blocking_task(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)err;
    const struct blocking_task *task = body;
    task->run(task->context, cancelled);
    return 0;
}

void session_run_blocking(struct session *session,
                          void (*run)(void *context, const atomic_bool *cancelled), void *context)
{
    static const struct topic topic = {"blocking task", NULL};
    if (!session->self) {
        run(context, NULL);
        return;
    }
    struct blocking_task *task = NEW(struct blocking_task);
    *task = (struct blocking_task){run, context};
    uint64_t work = actor_work(session->self, LANE_SLOW, &topic, task, run_blocking_task);
    message_free(session_await_reply(session, work));
}

void session_settle(struct session *session)
{
    while (session->console.writing) {
        struct message *message = runtime_await(session->self);
        session->console.writing = message->topic != &console_writing;
        session->is_sweeping &= message->topic != &sweeping;
        message_free(message);
    }
    console_close(&session->console);
}

static void finish_with_vms(struct session *session)
{
    static const struct topic timeout = {"patience", NULL};
    fflush(stdout);
    if (session->services.warm_pool)
        message_free(session_ask(session, session->services.warm_pool, &warm_pool_end, NULL));
    actor_timer(session->self, &timeout, SWEEP_TIMEOUT_S);
    while (session->is_sweeping && !session->signal) {
        struct message *message = runtime_await(session->self);
        session->is_sweeping = message->topic != &sweeping && message->topic != &timeout;
        message_free(message);
    }
}

void session_close(struct session *session)
{
    if (session->self) {
        session_settle(session);
        finish_with_vms(session);
        release_signals(session);
        runtime_finish(session->self);
    }
    bus_free(session->services.bus);
    store_close(session->services.store);
    map_release(&session->services.models, free);
    free(session->services.warm_pool_key);
    files_release(&session->files);
    config_release(&session->config);
    *session = (struct session){.arguments = session->arguments};
}
