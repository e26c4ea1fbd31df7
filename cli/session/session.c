/* A session has up to three workers: one for the first queued task, one that follows the job, and
 * one that waits to detach the session when this process closes it or dies. */
#include "cli/session/session.h"

#include "actors/runtime/actor.h"
#include "base/file.h"
#include "store/job/conversation.h"

#define CLOSE_TIMEOUT_S 5
#define BUSY_RETRY_S 0.02

enum task_kind { TASK_OPEN, TASK_CALL, TASK_COMMAND };

struct task {
    enum task_kind kind;
    enum operation operation;
    cJSON *params;
    struct list words; /* of a command; for TASK_OPEN, the job's name */
    int64_t after;
    bool is_cancelled; /* a command that is not to be started */
    struct request_handlers handlers;
    struct task *next;
};

struct session {
    struct session_options options;
    char id[17];
    char *job;
    int64_t seq;       /* of the last logged event that was passed on */
    int64_t opened_at; /* the seq that the job had when it was opened */
    bool is_stored;    /* false from session_start until the job's first event */
    bool is_on_folder; /* the job has a base, which was taken from a working folder */
    bool has_folder_spec;
    bool is_catching_up; /* with the log of an opened job, so `is_on_folder` is not known yet */
    bool is_new;         /* its first follower, which submitted it, is still running */
    bool has_read_log;   /* a follower has been asked for its events from the start */
    bool is_attached;
    bool is_in_plan_mode, has_new_mode;
    bool awaits_answer;               /* when it last stopped */
    bool is_cancelling, has_answered; /* the reasons to expect that the job ends soon */
    cJSON *tools;

    struct task *tasks;
    struct worker_request *task_worker, *follower, *detacher;
    bool must_follow;
    /* The outcome of the last follower, until the queue is empty and it is passed on. */
    cJSON *stopped_job;
    struct error stopped_error;
    ev_timer step, close_timeout;

    void (*on_closed)(void *context);
    void *close_context;
};

static void step_after(struct session *session, double seconds)
{
    ev_timer_stop(runtime_loop(), &session->step);
    ev_timer_set(&session->step, seconds, 0);
    ev_timer_start(runtime_loop(), &session->step);
}

static void forget_outcome(struct session *session)
{
    cJSON_Delete(session->stopped_job);
    session->stopped_job = NULL;
    session->stopped_error.kind = ERR_NONE;
}

static cJSON *new_request(const char *action, const char *job)
{
    cJSON *request = cJSON_CreateObject();
    json_set_string(request, "action", action);
    json_set_string(request, "job", job);
    return request;
}

/* The mode is sent only when the user has changed it, since an accepted plan changes it too. */
static cJSON *current_settings(const struct session *session)
{
    cJSON *settings = cJSON_CreateObject();
    if (session->options.is_attended)
        json_set_string(settings, "attach", session->id);
    if (session->tools)
        json_set(settings, "tools", cJSON_Duplicate(session->tools, true));
    if (session->has_new_mode)
        json_set_string(settings, "mode", session->is_in_plan_mode ? "plan" : "work");
    return settings;
}

static void add_settings(struct session *session, cJSON *params)
{
    cJSON *settings = current_settings(session);
    if (settings->child)
        json_set(params, "settings", settings);
    else
        cJSON_Delete(settings);
}

static void on_notice(void *context, const char *line)
{
    struct session *session = context;
    if (session->options.on_notice && !session->on_closed)
        session->options.on_notice(session->options.context, line);
}

static void on_detached(void *context, const cJSON *reply, const struct error *err)
{
    (void)reply;
    (void)err;
    struct session *session = context;
    session->detacher = NULL;
    step_after(session, 0);
}

/* Abandoning the last one closes its input, which detaches the session from the earlier job. */
static void start_detacher(struct session *session)
{
    worker_request_abandon(session->detacher);
    cJSON *request = new_request("detach", session->job);
    json_set_string(request, "session", session->id);
    session->detacher =
        worker_request_send(session->options.arguments, request,
                            &(struct request_handlers){.on_done = on_detached, .context = session});
}

static void note_mode(struct session *session, const char *mode)
{
    bool is_plan = streq(mode, "plan");
    if (!mode || (session->has_new_mode && is_plan != session->is_in_plan_mode))
        return;
    session->is_in_plan_mode = is_plan;
    session->has_new_mode = false;
}

static void note_attachment(struct session *session, enum event_type type, const cJSON *data)
{
    if (type == EVENT_START)
        session->is_attached =
            streq(json_string(json_get(data, "settings"), "attached", NULL), session->id);
    else if (type == EVENT_SETTINGS && json_get(data, "attach"))
        session->is_attached = streq(json_string(data, "attach", NULL), session->id);
    else if (type == EVENT_SETTINGS && streq(json_string(data, "detach", NULL), session->id))
        session->is_attached = false;
}

static bool has_calls(const cJSON *reply)
{
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (part_is(part, "call"))
            return true;
    return false;
}

static void note_progress(struct session *session, enum event_type type, const cJSON *data)
{
    if (type == EVENT_REPLY)
        session->has_answered = !has_calls(data);
    else if (type == EVENT_CHECK)
        session->has_answered &= json_bool(data, "passed", false);
    else if (type == EVENT_MESSAGE || type == EVENT_NEXT || type == EVENT_END)
        session->has_answered = false;
}

static void note_event(struct session *session, const struct event *event, const cJSON *data)
{
    enum event_type type = event->type;
    /* A mode that the user has chosen wins over those of the job's past. */
    bool keeps_mode = session->has_new_mode && event->seq <= session->opened_at;
    note_attachment(session, type, data);
    note_progress(session, type, data);
    if (type == EVENT_START) {
        session->has_folder_spec =
            !json_get(data, "repo") && !json_get(data, "repos") && !json_get(data, "ref");
        if (!keeps_mode)
            note_mode(session, json_string(json_get(data, "settings"), "mode", NULL));
    } else if (type == EVENT_SETTINGS && !keeps_mode) {
        note_mode(session, json_string(data, "mode", NULL));
    } else if (type == EVENT_BASE) {
        session->is_on_folder = session->has_folder_spec && !json_get(data, "workdir");
    }
}

static void on_event(void *context, const struct event *event, const cJSON *data)
{
    struct session *session = context;
    if (!session->is_stored || (session->tasks && event->seq))
        step_after(session, 0);
    session->is_stored = true;
    if (event->seq)
        note_event(session, event, data);
    session->is_catching_up &= !event->seq || event->seq < session->opened_at;
    bool is_new = !event->seq || event->seq > session->seq;
    session->seq = MAX(session->seq, event->seq);
    if (is_new && !session->on_closed)
        session->options.on_event(session->options.context, event, data);
}

static void on_followed(void *context, const cJSON *reply, const struct error *err)
{
    struct session *session = context;
    bool lost_race = err && err->kind == ERR_BUSY && session->is_stored;
    session->follower = NULL;
    session->must_follow |= lost_race || job_status_get(reply) == JOB_RUNNING ||
                            json_count(reply, "seq", 0) > session->seq;
    session->stopped_job = cJSON_Duplicate(reply, true);
    if (err)
        session->stopped_error = *err;
    /* A new job whose project cannot be read is removed again. */
    if (err && (!session->is_stored || (err->kind == ERR_USAGE && session->is_new)))
        string_set(&session->job, NULL);
    session->is_new = false;
    session->is_cancelling &= session->must_follow;
    session->has_answered = false;
    step_after(session, lost_race ? BUSY_RETRY_S : 0);
}

static void start_follower(struct session *session, cJSON *request)
{
    struct request_handlers handlers = {
        .on_event = on_event, .on_notice = on_notice, .on_done = on_followed, .context = session};
    forget_outcome(session);
    session->must_follow = false;
    session->follower = worker_request_send(session->options.arguments, request, &handlers);
}

/* The first follower of an opened job reads its whole log, to learn what its project is. */
static void follow(struct session *session)
{
    cJSON *request = new_request("follow", session->job);
    json_set_number(request, "after", session->has_read_log ? (double)session->seq : 0);
    session->has_read_log = true;
    start_follower(session, request);
}

static void switch_job(struct session *session, const char *name, int64_t seq)
{
    worker_request_abandon(session->follower);
    session->follower = NULL;
    forget_outcome(session);
    string_set(&session->job, name);
    session->seq = seq;
    session->opened_at = 0;
    session->is_on_folder = false;
    session->is_catching_up = false;
    if (session->options.is_attended)
        start_detacher(session);
}

static struct task *add_task(struct session *session, enum task_kind kind, struct task **place)
{
    struct task *task = NEW(struct task);
    *task = (struct task){.kind = kind, .next = *place};
    *place = task;
    step_after(session, 0);
    return task;
}

static struct task **end_of_queue(struct session *session)
{
    struct task **place = &session->tasks;
    while (*place)
        place = &(*place)->next;
    return place;
}

static void take_opened(struct session *session, const struct task *task, const cJSON *job)
{
    switch_job(session, json_string(job, "name", ""), task->after);
    session->opened_at = json_count(job, "seq", 0);
    session->is_stored = true;
    session->is_new = false;
    session->has_read_log = false;
    session->is_catching_up = true;
    session->must_follow = true;
    if (session->options.is_attended && !job_status_is_final(job_status_get(job)))
        add_task(session, TASK_CALL, &session->tasks)->operation = OP_CHANGE_SETTINGS;
}

static bool only_reads(enum operation operation)
{
    return operation == OP_GET_JOB || operation == OP_GET_PATCH || operation == OP_FORK ||
           operation == OP_LIST_MODELS;
}

static void on_task_done(void *context, const cJSON *reply, const struct error *err)
{
    struct session *session = context;
    struct task *task = session->tasks;
    session->tasks = task->next;
    session->task_worker = NULL;
    if (task->kind == TASK_OPEN && reply)
        take_opened(session, task, reply);
    if (task->operation == OP_CANCEL || task->operation == OP_SEND)
        session->is_cancelling = reply && task->operation == OP_CANCEL;
    /* Also after an error, such as for an approval that somebody else has just answered. */
    if (task->kind == TASK_CALL && session->job && !only_reads(task->operation))
        session->must_follow = true;
    step_after(session, 0);
    if (task->handlers.on_done)
        task->handlers.on_done(task->handlers.context, reply, err);
    cJSON_Delete(task->params);
    list_release(&task->words);
    free(task);
}

static void on_command_output(void *context, const char *bytes, size_t size)
{
    const struct task *task = ((struct session *)context)->tasks;
    task->handlers.on_output(task->handlers.context, bytes, size);
}

static cJSON *request_of(struct session *session, struct task *task)
{
    cJSON *request = new_request("call", session->job);
    cJSON *params = json_set(request, "params", cJSON_CreateObject());
    json_merge(params, task->params);
    json_set_number(request, "operation", task->operation);
    if (task->kind == TASK_OPEN)
        json_set_string(request, "job", task->words.items[0]);
    if (task->operation == OP_CHANGE_SETTINGS)
        json_set(request, "params", current_settings(session));
    if (task->operation == OP_SEND) {
        add_settings(session, params);
        json_set_bool(request, "on_folder", session->is_on_folder);
    }
    return request;
}

static void start_task(struct session *session, struct task *task)
{
    const struct arguments *arguments = session->options.arguments;
    struct request_handlers handlers = {
        .on_notice = on_notice, .on_done = on_task_done, .context = session};
    if (task->handlers.on_output)
        handlers.on_output = on_command_output;
    if (task->is_cancelled)
        on_task_done(session, NULL, &(struct error){ERR_CANCELLED, "interrupted", ""});
    else if (task->kind == TASK_COMMAND)
        session->task_worker = worker_request_command(arguments, &task->words, &handlers);
    else if (task->kind == TASK_OPEN || session->job || task->operation == OP_LIST_MODELS)
        session->task_worker = worker_request_send(arguments, request_of(session, task), &handlers);
    else
        on_task_done(session, NULL, &(struct error){ERR_NOT_FOUND, "there is no job", ""});
}

static void finish_closing(struct session *session)
{
    void (*done)(void *context) = session->on_closed;
    void *context = session->close_context;
    ev_timer_stop(runtime_loop(), &session->step);
    ev_timer_stop(runtime_loop(), &session->close_timeout);
    worker_request_abandon(session->follower);
    worker_request_abandon(session->detacher);
    forget_outcome(session);
    cJSON_Delete(session->tools);
    free(session->job);
    free(session);
    done(context);
}

static void on_close_timeout(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    finish_closing(timer->data);
}

static void step_closing(struct session *session)
{
    /* Without a server, a follower is what runs the job for a message that it has not read. */
    if (session->must_follow && session->job) {
        worker_request_abandon(session->follower);
        follow(session);
    }
    if (!session->detacher) {
        finish_closing(session);
        return;
    }
    worker_request_end_input(session->detacher);
    ev_timer_start(runtime_loop(), &session->close_timeout);
}

static void report_stop(struct session *session)
{
    cJSON *job = session->stopped_job;
    struct error err = session->stopped_error;
    session->stopped_job = NULL;
    forget_outcome(session);
    if (job)
        session->awaits_answer = json_get(job, "approval") != NULL;
    if (job || err.kind)
        session->options.on_stopped(session->options.context, job, job ? NULL : &err);
    cJSON_Delete(job);
}

static bool has_call_queued(const struct session *session)
{
    for (const struct task *task = session->tasks; task; task = task->next)
        if (task->kind == TASK_OPEN || (task->kind == TASK_CALL && !only_reads(task->operation)))
            return true;
    return false;
}

/* Only a job that has ended can take the user's edits, so a message waits for one that is about to.
 * It does not keep any other request waiting. */
static bool awaits_end(const struct session *session)
{
    if (session->on_closed || (!session->follower && !session->must_follow))
        return false;
    if (session->is_catching_up && session->tasks->operation == OP_SEND)
        return true;
    for (const struct task *task = session->tasks; task; task = task->next)
        if (task->operation != OP_SEND)
            return false;
    return session->is_on_folder && (session->is_cancelling || session->has_answered);
}

static void on_step(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    struct session *session = timer->data;
    bool awaits_start = session->follower && !session->is_stored;
    if (session->tasks && !session->task_worker && !awaits_start && !awaits_end(session))
        start_task(session, session->tasks);
    if (session->on_closed) {
        if (!session->tasks && !awaits_start)
            step_closing(session);
    } else if (!session->follower && session->must_follow && session->job) {
        follow(session);
    } else if (!session->follower && !has_call_queued(session)) {
        session->must_follow = false;
        report_stop(session);
    }
}

struct session *session_new(const struct session_options *options)
{
    struct session *session = NEW(struct session);
    session->options = *options;
    random_hex(session->id, sizeof session->id - 1);
    ev_timer_init(&session->step, on_step, 0, 0);
    ev_timer_init(&session->close_timeout, on_close_timeout, CLOSE_TIMEOUT_S, 0);
    session->step.data = session;
    session->close_timeout.data = session;
    return session;
}

static void stop_command(struct session *session, struct task *task)
{
    if (task == session->tasks && session->task_worker)
        worker_request_cancel(session->task_worker);
    task->is_cancelled = true;
}

void session_close(struct session *session, void (*done)(void *context), void *context)
{
    for (struct task *task = session->tasks; task; task = task->next)
        if (task->kind == TASK_COMMAND && streq(task->words.items[0], "ssh") && !task->is_cancelled)
            stop_command(session, task);
    session->on_closed = done;
    session->close_context = context;
    step_after(session, 0);
}

const char *session_job(const struct session *session)
{
    return session->job;
}

bool session_is_working(const struct session *session)
{
    return session->follower || session->must_follow || has_call_queued(session) ||
           session->stopped_job || session->stopped_error.kind;
}

bool session_is_attached(const struct session *session)
{
    return session->is_attached;
}

bool session_is_in_plan_mode(const struct session *session)
{
    return session->is_in_plan_mode;
}

void session_start(struct session *session, cJSON *params)
{
    cJSON *request = new_request("submit", NULL);
    session->has_new_mode = session->is_in_plan_mode;
    add_settings(session, json_set(request, "params", params));
    switch_job(session, json_string(params, "id", ""), 0);
    session->is_stored = false;
    session->is_new = true;
    session->has_read_log = true;
    start_follower(session, request);
}

void session_open(struct session *session, const char *name, int64_t after, session_callback *done,
                  void *context)
{
    struct task *task = add_task(session, TASK_OPEN, end_of_queue(session));
    task->operation = OP_GET_JOB;
    task->after = after;
    task->handlers = (struct request_handlers){.on_done = done, .context = context};
    list_add(&task->words, name);
}

void session_call(struct session *session, enum operation operation, cJSON *params,
                  session_callback *done, void *context)
{
    struct task *task = add_task(session, TASK_CALL, end_of_queue(session));
    task->operation = operation;
    task->params = params;
    task->handlers = (struct request_handlers){.on_done = done, .context = context};
}

void session_run_command(struct session *session, const struct list *words,
                         const struct request_handlers *handlers)
{
    struct task *task = add_task(session, TASK_COMMAND, end_of_queue(session));
    task->handlers = *handlers;
    list_extend(&task->words, words);
}

bool session_cancel_command(struct session *session)
{
    struct task *task = session->tasks;
    if (!task || task->kind != TASK_COMMAND)
        return false;
    stop_command(session, task);
    return true;
}

void session_set_plan_mode(struct session *session, bool is_on)
{
    session->is_in_plan_mode = is_on;
    session->has_new_mode = true;
    if (session->job && (session_is_working(session) || session->awaits_answer))
        session_call(session, OP_CHANGE_SETTINGS, NULL, NULL, NULL);
}

void session_set_tools(struct session *session, cJSON *tools)
{
    cJSON_Delete(session->tools);
    session->tools = tools;
}
