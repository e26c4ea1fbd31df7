/* A watch is a session that follows one job until it stops. All calls that wait for the job share
 * it. Closing it leaves the job running. */
#include "actors/runtime/actor.h"
#include "base/clock.h"
#include "cli/client/client.h"
#include "cli/mcp/internal.h"
#include "store/job/spec.h"

#define PROGRESS_INTERVAL_S 2
/* How long a new job or a message may take to show, before the call is answered anyway. */
#define START_WAIT_S 30

struct watch {
    struct front_end *front_end;
    char *name;
    struct session *session;
    bool is_stored, is_closing;
};

void print_notice(void *unused, const char *line)
{
    (void)unused;
    print_text(stderr, "%s\n", line);
}

static bool waits_for(const struct call *call, const struct watch *watch)
{
    return call->awaited != AWAITS_NOTHING && streq(call->request.job, watch->name);
}

static void stop_waiting(struct call *call)
{
    call->awaited = AWAITS_NOTHING;
    ev_timer_stop(runtime_loop(), &call->tick);
    call_finish_with_job(call);
}

void watches_give_up(struct call *call)
{
    if (call->awaited == AWAITS_STOP)
        stop_waiting(call);
}

static void send_progress(const struct call *call)
{
    struct stdio_rpc *rpc = call->front_end->rpc;
    if (call->awaited != AWAITS_STOP || call->is_cancelled || stdio_rpc_is_behind(rpc) ||
        !job_status_is_active(job_status_get(call->job)))
        return;
    cJSON *progress =
        mcp_request_progress(&call->request, call->job, clock_steady() - call->waiting_since);
    if (progress)
        stdio_rpc_send(rpc, progress);
}

static double seconds_left(const struct call *call)
{
    double limit = call->awaited == AWAITS_STOP ? call->request.wait_s : START_WAIT_S;
    return call->waiting_since + limit - clock_steady();
}

static void set_tick(struct call *call, double seconds)
{
    ev_timer_set(&call->tick, MIN(seconds, PROGRESS_INTERVAL_S), 0);
    ev_timer_start(runtime_loop(), &call->tick);
}

/* A new job that is still being uploaded has no id to give yet. */
static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    struct call *call = timer->data;
    const struct watch *watch = map_get(&call->front_end->watches, call->request.job);
    double left = seconds_left(call);
    if (left <= 0 && call->awaited == AWAITS_DELIVERY) {
        call_fail(call, &(struct error){ERR_BUSY, "the job has not read the message yet",
                                        "A `reins ssh` may hold the job. The message is kept, so "
                                        "do not send it again; call wait_job later."});
    } else if (left <= 0 && watch->is_stored) {
        stop_waiting(call);
    } else {
        send_progress(call);
        set_tick(call, left > 0 ? left : PROGRESS_INTERVAL_S);
    }
}

static void start_waiting(struct call *call, enum awaited awaited)
{
    call->awaited = awaited;
    call->waiting_since = clock_steady();
    ev_init(&call->tick, on_tick);
    call->tick.data = call;
    set_tick(call, seconds_left(call));
    send_progress(call);
}

/* Without a server, a new job is removed again if its project cannot be read. So it is certain to
 * exist only once it has its base, which comes before its prompt. */
static void take_event(struct call *call, const struct event *event)
{
    bool is_new = event->seq > json_count(call->job, "seq", 0);
    bool has_started = call->front_end->worker_arguments.client->server ||
                       event->type == EVENT_BASE || event->type == EVENT_PROMPT;
    if ((call->awaited == AWAITS_BASE && has_started) ||
        (call->awaited == AWAITS_DELIVERY && is_new && event->type == EVENT_STEER)) {
        stop_waiting(call);
    } else if (call->awaited == AWAITS_STOP && is_new && event->type == EVENT_REPLY) {
        job_status_set(call->job, JOB_RUNNING);
        json_set_number(call->job, "seq", (double)event->seq);
        json_set_number(call->job, "turns", json_number(call->job, "turns", 0) + 1);
        send_progress(call);
    }
}

static void on_event(void *context, const struct event *event, const cJSON *data)
{
    (void)data;
    struct watch *watch = context;
    watch->is_stored = true;
    for (struct call *call = watch->front_end->calls; call; call = call->next)
        if (waits_for(call, watch))
            take_event(call, event);
}

static void on_closed(void *context)
{
    struct watch *watch = context;
    watch->front_end->session_count--;
    free(watch->name);
    free(watch);
}

static void close_watch(void *context)
{
    struct watch *watch = context;
    watch->is_closing = true;
    session_close(watch->session, on_closed, watch);
}

static void on_stopped(void *context, const cJSON *job, const struct error *err)
{
    struct watch *watch = context;
    for (struct call *call = watch->front_end->calls, *next; call; call = next) {
        next = call->next;
        if (waits_for(call, watch) && err)
            call_fail(call, err);
        else if (waits_for(call, watch))
            call_succeed(call, job);
    }
    close_watch(map_remove(&watch->front_end->watches, watch->name));
}

static void on_opened(void *context, const cJSON *job, const struct error *err)
{
    const struct watch *watch = context;
    if (err && !watch->is_closing)
        on_stopped(context, job, err);
}

static struct watch *add_watch(struct front_end *front_end, const char *name)
{
    struct watch *watch = NEW(struct watch);
    struct session_options options = {.arguments = &front_end->worker_arguments,
                                      .on_event = on_event,
                                      .on_notice = print_notice,
                                      .on_stopped = on_stopped,
                                      .context = watch};
    *watch = (struct watch){
        .front_end = front_end, .name = xstrdup(name), .session = session_new(&options)};
    map_put(&front_end->watches, name, watch);
    front_end->session_count++;
    return watch;
}

void watches_start_job(struct call *call)
{
    cJSON *params = cJSON_Duplicate(call->request.params, true);
    call->request.job = spec_new_id();
    json_set_string(params, "id", call->request.job);
    session_start(add_watch(call->front_end, call->request.job)->session, params);
    start_waiting(call, AWAITS_BASE);
}

/* After a message the job is opened again, since the last follower may have left before it came. */
void watches_await(struct call *call, enum awaited awaited)
{
    struct front_end *front_end = call->front_end;
    struct watch *watch = map_get(&front_end->watches, call->request.job);
    if (!watch || call->request.operation != OP_GET_JOB) {
        if (!watch)
            watch = add_watch(front_end, call->request.job);
        watch->is_stored = true;
        session_open(watch->session, watch->name, json_count(call->job, "seq", 0), on_opened,
                     watch);
    }
    start_waiting(call, awaited);
    if (front_end->has_input_ended || call->is_cancelled)
        watches_give_up(call);
}

void watches_close_all(struct front_end *front_end)
{
    map_release(&front_end->watches, close_watch);
}
