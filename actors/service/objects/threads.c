#include "actors/service/objects/threads.h"

#include <math.h>
#include <unistd.h>

#include "actors/service/objects/multiagent.h"
#include "actors/service/objects/sessions.h"
#include "base/clock.h"
#include "base/timestamp.h"

#define MAX_PAGE 1000
/* A thread is in its parent's log a moment before it has a job, and its job keeps its lock for a
 * moment after it has stopped. */
#define JOB_WAIT_S 10
#define JOB_POLL_US 2000

/* The first thread is the primary one. */
struct session_threads {
    struct object session;
    struct threads all;
};

char *thread_id_of(const char *key)
{
    struct hash hash = hash_of(key, strlen(key));
    return xformat("sthr_%.24s", hash_hex(&hash).text);
}

static void release(struct session_threads *threads)
{
    object_release(&threads->session);
    threads_release(&threads->all);
}

static void apply_text(struct threads *all, const char *text, double time)
{
    cJSON *event = json_parse_text(text);
    if (thread_kind_of(event) != THREAD_GRADER)
        threads_apply(all, event, time);
    cJSON_Delete(event);
}

static void read_event(void *all, const struct event *event)
{
    apply_text(all, event->data, event->time);
}

/* The inbox is read first, so that a change is seen either there or in the log. */
static int read_threads(const struct service_call *call, const struct object *session,
                        struct threads *all, struct error *err)
{
    const cJSON *message;
    cJSON *inbox = cJSON_CreateArray();
    *PUSH(all->items, all->count) = (struct thread_state){
        .key = xstrdup(session->job),
        .name = xstrdup(json_string(json_get(session->data, "agent"), "name", "")),
        .created = session->created,
        .updated = session->updated};
    int result = store_inbox_list(call->store, session->job, inbox, err);
    if (result == 0)
        result =
            store_events_of_type(call->store, session->job, EVENT_THREAD, read_event, all, err);
    cJSON_ArrayForEach(message, inbox)
        if (inbox_type_of(message) == INBOX_THREAD)
            apply_text(all, json_string(message, "text", ""), clock_wall());
    cJSON_Delete(inbox);
    return result;
}

static int read_target(const struct service_call *call, struct session_threads *threads,
                       struct error *err)
{
    if (object_find(call, &session_kind, call->target.parent, &threads->session, err) < 0)
        return -1;
    return read_threads(call, &threads->session, &threads->all, err);
}

static const struct thread_state *find(const struct threads *all, const char *id, struct error *err)
{
    for (size_t i = 0; i < all->count; i++) {
        char *own = thread_id_of(all->items[i].key);
        bool is_it = streq(own, id);
        free(own);
        if (is_it)
            return &all->items[i];
    }
    error_fill(err, ERR_NOT_FOUND, NULL, "the session has no thread \"%.100s\"", id);
    return NULL;
}

static bool is_primary(const struct thread_state *thread)
{
    return !job_key_parse(thread->key).is_subagent;
}

static const char *status_of(const struct thread_state *thread)
{
    if (thread->archived || (thread->kind == THREAD_ADVISOR && thread->status == THREAD_IDLE))
        return "terminated";
    if (thread->status == THREAD_RUNNING)
        return "running";
    return thread->status == THREAD_RESCHEDULED ? "rescheduling" : "idle";
}

static cJSON *inline_agent(const cJSON *primary, const struct thread_state *thread)
{
    cJSON *agent = multiagent_thread_agent(primary);
    cJSON_DeleteItemFromObjectCaseSensitive(agent, "id");
    cJSON_DeleteItemFromObjectCaseSensitive(agent, "version");
    json_set_string(agent, "type", "inline");
    json_set_string(agent, "name", thread->name);
    json_set_string(agent, "description", NULL);
    json_set_string(agent, "system", *or_empty(thread->system) ? thread->system : NULL);
    return agent;
}

static cJSON *agent_of(const cJSON *primary, const struct thread_state *thread)
{
    const cJSON *member;
    if (thread->kind == THREAD_INLINE)
        return inline_agent(primary, thread);
    if (thread->kind == THREAD_ADVISOR)
        return multiagent_new_advisor(multiagent_advisor(primary));
    cJSON_ArrayForEach(member, multiagent_roster(primary))
        if (streq(json_string(member, "name", NULL), thread->name) && !is_primary(thread))
            return cJSON_Duplicate(member, true);
    return multiagent_thread_agent(primary);
}

static void set_thread_id(cJSON *shown, const char *name, const char *key)
{
    char *id = key ? thread_id_of(key) : NULL;
    json_set_string(shown, name, id);
    free(id);
}

/* `job` is NULL for a thread that has none yet. */
static void add_figures(cJSON *shown, const struct thread_state *thread, const cJSON *job,
                        double archived)
{
    double seconds = json_number(job, "seconds", 0), end = archived ? archived : clock_wall();
    json_set(shown, "usage",
             session_usage(json_get(json_get(job, "defined"), "own_usage"), seconds));
    cJSON *stats = json_set(shown, "stats", cJSON_CreateObject());
    json_set_number(stats, "active_seconds", seconds);
    json_set_number(stats, "duration_seconds", round((end - thread->created) * 1000) / 1000);
    json_set_number(stats, "startup_seconds", 0);
}

static cJSON *show(const struct service_call *call, const struct object *session,
                   const struct thread_state *thread, struct error *err)
{
    cJSON *job = NULL;
    const char *status = status_of(thread);
    if (is_primary(thread))
        status = session_status(call, session, &job, err);
    else if (store_summary(call->store, thread->key, &job, err) < 0)
        return NULL;
    if (!status)
        return NULL;
    double archived = thread->archived ? thread->archived : session->archived;
    cJSON *shown = cJSON_CreateObject();
    set_thread_id(shown, "id", thread->key);
    json_set_string(shown, "type", "session_thread");
    json_set_string(shown, "session_id", session->id);
    set_thread_id(shown, "parent_thread_id", is_primary(thread) ? NULL : session->job);
    json_set_string(shown, "workflow_run_id", NULL);
    json_set_string(shown, "status", archived ? "terminated" : status);
    json_set(shown, "agent", agent_of(json_get(session->data, "agent"), thread));
    json_set_string(shown, "created_at", timestamp_format(thread->created).text);
    json_set_string(shown, "updated_at",
                    timestamp_format(archived ? archived : thread->updated).text);
    json_set(shown, "archived_at", NULL);
    if (archived)
        json_set_string(shown, "archived_at", timestamp_format(archived).text);
    add_figures(shown, thread, job, archived);
    cJSON_Delete(job);
    return shown;
}

/* A cursor is the id of the next page's first thread. */
static int fill_page(struct service_call *call, const struct session_threads *threads,
                     struct error *err)
{
    const struct threads *all = &threads->all;
    const char *cursor = param_text(call, "page");
    const struct thread_state *thread = cursor ? find(all, cursor, err) : all->items;
    int64_t space = json_count(call->params, "limit", MAX_PAGE);
    cJSON *data = json_set(call->reply, "data", cJSON_CreateArray());
    if (!thread)
        return error_set(err, ERR_USAGE, "Send back a page's \"next_page\".",
                         "page: that is not a cursor");
    json_set(call->reply, "next_page", NULL);
    for (; thread < all->items + all->count && !json_get(call->reply, "next_page"); thread++) {
        cJSON *shown = show(call, &threads->session, thread, err);
        if (!shown)
            return -1;
        bool matches =
            object_param_matches(call->params, "statuses", json_string(shown, "status", ""));
        if (matches && space-- > 0) {
            cJSON_AddItemToArray(data, shown);
            continue;
        }
        if (matches)
            set_thread_id(call->reply, "next_page", thread->key);
        cJSON_Delete(shown);
    }
    return 0;
}

int op_list_threads(struct service_call *call, struct error *err)
{
    struct session_threads threads = {0};
    int result = read_target(call, &threads, err) < 0 ? -1 : fill_page(call, &threads, err);
    release(&threads);
    return result;
}

static const struct thread_state *find_target(const struct service_call *call,
                                              struct session_threads *threads, struct error *err)
{
    return read_target(call, threads, err) < 0 ? NULL : find(&threads->all, call->target.id, err);
}

int op_get_thread(struct service_call *call, struct error *err)
{
    struct session_threads threads = {0};
    const struct thread_state *thread = find_target(call, &threads, err);
    cJSON *shown = thread ? show(call, &threads.session, thread, err) : NULL;
    json_merge(call->reply, shown);
    int result = shown ? 0 : -1;
    cJSON_Delete(shown);
    release(&threads);
    return result;
}

static int await_job(const struct service_call *call, const struct thread_state *thread,
                     struct error *err)
{
    cJSON *job = NULL;
    for (double deadline = clock_steady() + JOB_WAIT_S; thread->status == THREAD_RUNNING;) {
        if (store_summary(call->store, thread->key, &job, err) < 0)
            return -1;
        if (json_get(job, "defined"))
            break;
        cJSON_Delete(job);
        if (clock_steady() > deadline)
            return error_set(err, ERR_UNAVAILABLE, "Try again.", "the thread has not started yet");
        usleep(JOB_POLL_US);
    }
    cJSON_Delete(job);
    return 0;
}

static cJSON *describe(const struct thread_state *thread)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "job", thread->key);
    json_set_string(event, "name", thread->name);
    json_set_string(event, "kind", thread_kind_name(thread->kind));
    return event;
}

cJSON *thread_find_target(const struct service_call *call, struct error *err)
{
    struct session_threads threads = {0};
    const struct thread_state *thread = find_target(call, &threads, err);
    cJSON *found = thread && await_job(call, thread, err) == 0 ? describe(thread) : NULL;
    release(&threads);
    return found;
}

static cJSON *new_change(const struct thread_state *thread, const char *change)
{
    cJSON *event = describe(thread);
    json_set_string(event, "change", change);
    json_set_number(event, "time", timestamp_round(clock_wall()));
    return event;
}

static void post_change(struct object_change *change, const struct thread_state *thread,
                        const char *name)
{
    cJSON *event = new_change(thread, name);
    inbox_batch_add_json(&change->mail, INBOX_THREAD, event);
    cJSON_Delete(event);
}

int thread_interrupt(const struct service_call *call, struct object_change *change, const char *id,
                     struct error *err)
{
    struct threads all = {0};
    const struct thread_state *thread =
        read_threads(call, &change->object, &all, err) < 0 ? NULL : find(&all, id, err);
    int result = thread ? is_primary(thread) : -1;
    if (result == 0 && thread->status != THREAD_IDLE)
        post_change(change, thread, "interrupted");
    threads_release(&all);
    return result;
}

static int check_archivable(const struct thread_state *thread, struct error *err)
{
    if (is_primary(thread))
        return error_set(err, ERR_USAGE, "Archive the session.",
                         "the primary thread cannot be archived alone");
    if (thread->status == THREAD_RUNNING || thread->status == THREAD_RESCHEDULED)
        return error_set(err, ERR_USAGE, "Wait until it is idle, or send user.interrupt.",
                         "the thread is %s", status_of(thread));
    return 0;
}

/* Tells the thread's own stream. No process runs its job, so this appends to the log itself. */
static int log_archival(const struct service_call *call, const struct thread_state *thread,
                        struct error *err)
{
    struct append append = {.key = xstrdup(thread->key)}, *appends = &append;
    cJSON *job = NULL, *change = new_change(thread, "archived");
    int result = store_summary(call->store, thread->key, &job, err);
    *PUSH(append.events, append.count) =
        (struct event){.time = clock_wall(), .type = EVENT_THREAD, .data = json_text(change)};
    if (job) {
        append.status = job_status_get(job);
        append.summary = json_text(job);
        result = store_claim(call->store, thread->key, false, &append.after, err);
    }
    if (job && result == 0)
        result = store_append(call->store, &appends, 1, err);
    append_release(&append);
    cJSON_Delete(change);
    cJSON_Delete(job);
    return result;
}

/* A retry may find that an earlier attempt has come this far. */
static int log_archival_once(const struct service_call *call, const struct thread_state *thread,
                             struct error *err)
{
    int64_t seq = INT64_MAX;
    for (double deadline = clock_steady() + JOB_WAIT_S; !store_lock(call->store, thread->key);) {
        if (clock_steady() > deadline)
            return error_set(err, ERR_UNAVAILABLE, "Try again.", "the thread's job is in use");
        usleep(JOB_POLL_US);
    }
    int result = store_find_last_event(call->store, thread->key, EVENT_THREAD, &seq, err);
    if (result == 0 && !seq)
        result = log_archival(call, thread, err);
    store_unlock(call->store, thread->key);
    return result;
}

static int prepare_archive(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    struct threads all = {0};
    const struct thread_state *thread = read_threads(call, &change->object, &all, err) < 0
                                            ? NULL
                                            : find(&all, param_text(call, "thread_id"), err);
    int result = thread ? 0 : -1;
    if (thread && !thread->archived && !change->object.archived) {
        result = check_archivable(thread, err);
        post_change(change, thread, "archived");
    }
    threads_release(&all);
    return result;
}

/* The change is one of the session, whose job has to take it. */
static int post_archival(struct service_call *call, struct error *err)
{
    struct object_target thread = call->target;
    json_set_string(call->params, "thread_id", thread.id);
    call->target = (struct object_target){.type = session_kind.type, .id = thread.parent};
    int result = object_change(call, prepare_archive, err);
    call->target = thread;
    return result;
}

int op_archive_thread(struct service_call *call, struct error *err)
{
    struct session_threads threads = {0};
    const struct thread_state *thread =
        post_archival(call, err) < 0 ? NULL : find_target(call, &threads, err);
    int result = thread ? 0 : -1;
    if (thread && thread->archived && thread->kind != THREAD_ADVISOR)
        result = log_archival_once(call, thread, err);
    release(&threads);
    return result < 0 ? -1 : op_get_thread(call, err);
}
