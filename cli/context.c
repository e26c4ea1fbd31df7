#include "cli/context.h"

#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "actors/events/feed.h"
#include "actors/log_writer/log_writer.h"
#include "actors/model/model.h"
#include "actors/scheduler/scheduler.h"
#include "actors/traces/exporter.h"
#include "actors/vm/orphan_gc.h"
#include "actors/vm/warm_pool.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/confine/confinement.h"
#include "cli/state/open_store.h"
#include "cli/state/server_folder.h"
#include "config/agent_graph.h"
#include "config/resolved_agent.h"
#include "store/job/spec.h"

/* How long a SIGTERM waits for jobs to park. A job's log is consistent at every moment, so the
 * process can then exit wherever it is. */
#define TERM_TIMEOUT_US 1700000
/* How long a command that has done its work waits for the start-up sweep. */
#define SWEEP_TIMEOUT_S 10

const struct topic context_signal = {"signal", NULL}, context_reload = {"reload", NULL};
static const struct topic sweep_topic = {"sweep", orphan_gc_release};

int context_load_config(struct context *context, const char *fallback, struct error *err)
{
    if (context->config.root)
        return 0;
    const char *path = flag_or_variable(context->arguments, "--config", "REINS_CONFIG");
    if (!path && fallback && access(fallback, F_OK) == 0)
        path = fallback;
    context->services.config = &context->config;
    return config_load(&context->config, path, err);
}

char *context_state_folder(const struct arguments *arguments)
{
    const char *given = flag_or_variable(arguments, "--state", "REINS_STATE");
    return given ? path_absolute(NULL, given)
                 : path_in_home("XDG_STATE_HOME", ".local/state", "reins");
}

static int check_store_url(const char *url, struct error *err)
{
    if (database_is_url(url))
        return 0;
    return error_set(err, ERR_USAGE, "Leave it out for SQLite in the state folder.",
                     "the config's \"store\" does not begin with postgresql://");
}

/* Copies the config's "store" and "encryption_key". The config is not kept, because a job's own may
 * be loaded later. A broken config does not keep a person from the jobs in a state folder. */
static int find_store(const struct context *context, const char *folder, char **url, cJSON **key,
                      struct error *err)
{
    struct context temporary = {.arguments = context->arguments};
    const cJSON *root = context->config.root;
    if (!root && context_load_config(&temporary, NULL, err) < 0) {
        config_release(&temporary.config);
        if (!store_is_in(folder))
            return -1;
        log_failure(LOG_DEBUG, err, "using the state folder's store, since the config is broken");
        return 0;
    }
    if (!root)
        root = temporary.config.root;
    *url = xstrdup(json_string(root, "store", NULL));
    *key = cJSON_Duplicate(json_get(root, "encryption_key"), true);
    config_release(&temporary.config);
    return *url ? check_store_url(*url, err) : 0;
}

int context_find_store_age(const struct context *context, const char *folder, enum store_age *age,
                           struct error *err)
{
    const char *url = json_string(context->config.root, "store", NULL);
    if (url ? check_store_url(url, err) < 0
            : refuse_second_store(context->arguments, folder, err) < 0)
        return -1;
    return store_find_age(folder, url, age, err);
}

static void explain_no_store(struct context *context, const char *folder, struct error *err)
{
    if (err->kind == ERR_FAILED && !strstr(err->remedy, "--state"))
        error_fill(err, ERR_USAGE, "Give --state a folder that you can write to.", "%s",
                   err->cause);
    /* To a command, "not found" would mean that the store lacks what it asked for. */
    context->lacks_store = err->kind == ERR_NOT_FOUND;
    if (context->lacks_store)
        err->kind = ERR_USAGE;
    server_folder_explain(folder, err);
}

int context_open_store(struct context *context, struct error *err)
{
    if (context->services.store)
        return 0;
    char *folder = context_state_folder(context->arguments), *url = NULL;
    cJSON *key = NULL;
    if (find_store(context, folder, &url, &key, err) == 0)
        context->services.store = open_store_for(context->arguments, folder, url, err);
    if (context->services.store)
        context->services.store->encryption.source = key;
    else
        cJSON_Delete(key);
    if (!context->services.store)
        explain_no_store(context, folder, err);
    free(url);
    free(folder);
    return context->services.store ? 0 : -1;
}

static void exit_parked(int number)
{
    (void)number;
    _exit(EXIT_PARKED);
}

static void exit_stopped(int number)
{
    (void)number;
    _exit(EXIT_DONE);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop;
    (void)events;
    struct context *context = watcher->data;
    int number = context->is_server ? SIGTERM : watcher->signum;
    if (context->is_server && watcher->signum == SIGHUP) {
        actor_tell(context->self, context->self->id, &context_reload, NULL);
        return;
    }
    if (context->signal == SIGINT && number == SIGINT)
        _exit(EXIT_CANCELLED);
    if (number != SIGINT && (!context->signal || context->signal == SIGINT)) {
        signal(SIGALRM, context->is_server ? exit_stopped : exit_parked);
        setitimer(
            ITIMER_REAL,
            &(struct itimerval){.it_value = {TERM_TIMEOUT_US / 1000000, TERM_TIMEOUT_US % 1000000}},
            NULL);
    }
    context->signal = number;
    actor_tell(context->self, context->self->id, &context_signal, NULL);
}

/* Only a running loop can act on a signal. Until it runs, one ends the process as usual. */
static void catch_signals(struct context *context)
{
    for (size_t i = 0; i < COUNT(context->signals); i++)
        if (context->signals[i].signum)
            ev_signal_start(runtime_loop(), &context->signals[i]);
}

static void release_signals(struct context *context)
{
    for (size_t i = 0; i < COUNT(context->signals); i++)
        ev_signal_stop(runtime_loop(), &context->signals[i]);
}

int context_start(struct context *context, struct error *err)
{
    static const struct actor_kind kind = {"main", sizeof(struct actor), NULL, NULL};
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    if (context->self)
        return 0;
    if (runtime_start(err) < 0)
        return -1;
    context->self = actor_spawn(&kind, NULL);
    console_open(&context->console, context->self);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        /* Under nohup a hang-up stays ignored. */
        if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN && !context->is_server)
            continue;
        ev_signal_init(&context->signals[i], on_signal, numbers[i]);
        context->signals[i].data = context;
    }
    return 0;
}

actor_id context_spawn_model(struct context *context, const cJSON *model, struct error *err)
{
    release_signals(context);
    return model_spawn(context->self, model, err);
}

static int start_model_once(struct context *context, const char *name, struct error *err)
{
    if (map_get(&context->services.models, name))
        return 0;
    actor_id *id = NEW(actor_id);
    map_put(&context->services.models, name, id);
    *id = context_spawn_model(context, config_entry(&context->config, "models", name), err);
    return *id ? 0 : -1;
}

int context_add_model(struct context *context, const char *name, bool priced, struct error *err)
{
    if (priced && spec_check_prices(&context->config, name, err) < 0)
        return -1;
    struct list seen = {0};
    int result = context_start(context, err);
    while (result == 0 && name && !list_has(&seen, name)) {
        list_add(&seen, name);
        result = start_model_once(context, name, err);
        name = json_string(config_entry(&context->config, "models", name), "fallback", NULL);
    }
    list_release(&seen);
    return result;
}

/* Starts the models of all agents that this one can start or hand over to. */
static int add_related_models(struct context *context, const char *agent, struct error *err)
{
    struct list related = {0};
    int result = 0;
    agent_graph_list(&context->config, agent, &related);
    for (size_t i = 0; result == 0 && i < related.count; i++) {
        if (!json_get(config_entry(&context->config, "agents", related.items[i]), "model"))
            continue;
        const struct job_spec spec = {.agent = related.items[i]};
        const char *model = agent_config_choose_model(&context->config, &spec, err);
        result = model ? context_add_model(context, model, false, err) : -1;
    }
    list_release(&related);
    return result;
}

int context_start_models(struct context *context, const char *agent, const char *model,
                         struct error *err)
{
    const struct job_spec spec = {.agent = (char *)agent, .model = (char *)model};
    const char *entry = agent_config_choose_model(&context->config, &spec, err);
    if (!agent)
        agent = "default";
    const cJSON *limits = json_get(config_entry(&context->config, "agents", agent), "limits");
    if (!entry || context_add_model(context, entry, json_get(limits, "usd"), err) < 0)
        return -1;
    return add_related_models(context, agent, err);
}

struct owner_lock {
    struct store *store;
    const char *prefix;
    char *key;
};

static void release_owner_lock(void *body)
{
    free(((struct owner_lock *)body)->key);
}

static int lock_owner(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct owner_lock *owner_lock = body;
    owner_lock->key = record_new_owner(owner_lock->store, owner_lock->prefix, err);
    return owner_lock->key ? 0 : -1;
}

char *context_new_owner(struct context *context, const char *prefix, struct error *err)
{
    static const struct topic topic = {"owner's lock", release_owner_lock};
    struct store *store = context->services.store;
    if (!store_is_shared(store)) /* the kernel's lock does not wait */
        return record_new_owner(store, prefix, err);
    struct owner_lock *owner_lock = NEW(struct owner_lock);
    *owner_lock = (struct owner_lock){.store = store, .prefix = prefix};
    struct message *reply = context_await_reply(
        context, actor_work(context->self, LANE_STORE, &topic, owner_lock, lock_owner));
    if (context->signal)
        error_fill(err, context->signal == SIGINT ? ERR_CANCELLED : ERR_UNAVAILABLE, NULL,
                   "stopped by SIG%s", sigabbrev_np(context->signal));
    else if (reply->err)
        *err = *reply->err;
    char *key = context->signal ? NULL : xstrdup(owner_lock->key);
    message_free(reply);
    return key;
}

static void warn(const struct context *context, const struct error *problem)
{
    char *text = error_text(problem);
    if (context->is_server)
        log_warn("%s", text);
    else
        print_text(stderr, "reins: warning: %s\n", text);
    free(text);
}

/* These variables are often set for other programs too, so a bad one does not stop a job. */
static int start_traces(struct context *context, struct error *err)
{
    struct services *services = &context->services;
    struct error problem;
    if (otel_settings_read(&services->traces, &problem) < 0) {
        error_context(&problem, "traces are off");
        warn(context, &problem);
    }
    if (!services->traces)
        return 0;
    services->span_sender = context_new_owner(context, SPAN_SENDER, err);
    if (!services->span_sender)
        return -1;
    context->span_exporter =
        exporter_spawn(context->self, services->store, services->traces, services->span_sender);
    if (context->is_server)
        log_info("sending traces to %s", services->traces->collector);
    return 0;
}

int context_start_services(struct context *context, struct error *err)
{
    if (context_start(context, err) < 0 || context_open_store(context, err) < 0 ||
        confinement_enter(context, err) < 0)
        return -1;
    catch_signals(context);
    if (!context->services.log_writer) {
        struct services *services = &context->services;
        services->warm_pool_key = context_new_owner(context, OWNER_WARM, err);
        if (!services->warm_pool_key || start_traces(context, err) < 0)
            return -1;
        struct vm_sweep *sweep = NEW(struct vm_sweep);
        sweep->store = services->store;
        sweep->entries = cJSON_Duplicate(json_get(context->config.root, "vms"), true);
        services->bus = bus_new(services->store);
        feed_serve(context->self, services->bus);
        services->log_writer = log_writer_spawn(context->self, services->bus);
        services->warm_pool = warm_pool_spawn(context->self, services->store);
        context->is_sweeping =
            actor_work(context->self, LANE_SLOW, &sweep_topic, sweep, orphan_gc_run);
    }
    return 0;
}

actor_id context_serve_jobs(struct context *context, size_t slots, struct error *err)
{
    if (context_start_services(context, err) < 0)
        return 0;
    return scheduler_spawn(context->self, &context->services, slots);
}

/* Nothing waits for the start-up sweep, so its reply may arrive in any loop over messages. */
static void note_sweep(struct context *context, const struct message *message)
{
    if (message->topic != &sweep_topic)
        return;
    context->is_sweeping = false;
    if (message->err)
        log_failure(LOG_WARN, message->err, "cannot sweep for orphaned VMs");
}

struct message *context_await(struct context *context)
{
    catch_signals(context);
    for (;;) {
        struct message *message = runtime_await(context->self);
        note_sweep(context, message);
        if (message->topic == &console_writing)
            console_written(&context->console);
        else if (message->topic != &sweep_topic)
            return message;
        message_free(message);
    }
}

struct message *context_await_reply(struct context *context, uint64_t request)
{
    for (;;) {
        struct message *message = context_await(context);
        if (message->kind == MESSAGE_REPLY && message->id == request)
            return message;
        if (message->topic == &context_signal || message->kind == MESSAGE_TIMER)
            actor_cancel(request);
        message_free(message);
    }
}

struct message *context_ask(struct context *context, actor_id to, const struct topic *topic,
                            void *body)
{
    return context_await_reply(context, actor_ask(context->self, to, topic, body));
}

struct blocking_task {
    void (*run)(void *argument, const atomic_bool *cancelled);
    void *argument;
};

static int run_blocking_task(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)err;
    const struct blocking_task *task = body;
    task->run(task->argument, cancelled);
    return 0;
}

void context_run_blocking(struct context *context,
                          void (*run)(void *argument, const atomic_bool *cancelled), void *argument)
{
    static const struct topic topic = {"blocking task", NULL};
    if (!context->self) {
        run(argument, NULL);
        return;
    }
    struct blocking_task *task = NEW(struct blocking_task);
    *task = (struct blocking_task){run, argument};
    uint64_t work = actor_work(context->self, LANE_SLOW, &topic, task, run_blocking_task);
    message_free(context_await_reply(context, work));
}

void context_settle(struct context *context)
{
    while (context->console.writing) {
        struct message *message = runtime_await(context->self);
        context->console.writing = message->topic != &console_writing;
        note_sweep(context, message);
        message_free(message);
    }
    console_close(&context->console);
}

static void finish_with_vms(struct context *context)
{
    static const struct topic timeout = {"timeout", NULL};
    fflush(stdout);
    if (context->services.warm_pool)
        message_free(context_ask(context, context->services.warm_pool, &warm_pool_end, NULL));
    actor_timer(context->self, &timeout, SWEEP_TIMEOUT_S);
    while (context->is_sweeping && !context->signal) {
        struct message *message = runtime_await(context->self);
        note_sweep(context, message);
        if (message->topic == &timeout)
            context->is_sweeping = false;
        message_free(message);
    }
}

static void flush_spans(struct context *context)
{
    if (!context->span_exporter)
        return;
    struct message *reply = context_ask(context, context->span_exporter, &exporter_flush, NULL);
    if (reply->err)
        warn(context, reply->err);
    message_free(reply);
}

void context_close(struct context *context)
{
    if (context->self) {
        context_settle(context);
        finish_with_vms(context);
        flush_spans(context);
        release_signals(context);
        runtime_finish(context->self);
    }
    bus_free(context->services.bus);
    store_close(context->services.store);
    map_release(&context->services.models, free);
    free(context->services.warm_pool_key);
    free(context->services.span_sender);
    otel_settings_free(context->services.traces);
    files_release(&context->files);
    config_release(&context->config);
    *context = (struct context){.arguments = context->arguments};
}
