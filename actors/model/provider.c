/* The actor for a model that is reached over HTTP. A request waits until the rate limiter admits
 * it, and is then attempted. If the attempt fails, stalls or is rate-limited, the request waits
 * again. It gives up when "retry_s" has passed with no success. */
#include <math.h>

#include "actors/model/http_attempt.h"
#include "actors/model/model.h"
#include "actors/model/model_metrics.h"
#include "actors/model/rate_limit.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"

/* An address that has never answered is more likely wrong than down, so give up on it sooner. */
#define UNREACHED_RETRY_S 5
#define DEFAULT_RETRY_S 600
#define MAX_DOUBTFUL_ATTEMPTS 3
/* A provider may send nothing while the model thinks, so "stall_s" is multiplied by this then. */
#define THINKING_STALL_FACTOR 6
/* How long a server may hold the stream open after its last event. */
#define LINGER_S 0.25
/* While no request may start, those beyond the first few are checked for a timeout only this often.
 * Otherwise each request would cost time in proportion to all that wait. */
#define ALWAYS_CHECKED 64
#define FULL_CHECK_INTERVAL_S 0.1

struct provider {
    struct actor actor;
    struct endpoint endpoint;
    struct http *http;
    struct rate_limit rate_limit;
    struct map all;           /* every struct pending, by its message's id */
    struct pending **waiting; /* the requests with no attempt in progress, oldest first */
    size_t waiting_count;
    double next_full_check;
    size_t in_flight;    /* attempts in progress */
    size_t accepted;     /* attempts in progress whose reply has begun */
    bool reached;        /* an attempt has reached the server */
    bool has_replied;    /* an attempt has succeeded */
    struct error outage; /* why the endpoint was last paused */
    actor_id listener;   /* the sender of model_listen, or 0 */
};

/* A request that has not been answered yet. Times are on the steady clock. */
struct pending {
    struct provider *provider;
    struct message *request;
    struct http_attempt attempt;
    ev_timer stall;
    double asked_at, attempted_at, stalls_at;
    double not_before;    /* the end of its backoff */
    double failing_since; /* 0 until an attempt has failed */
    unsigned failures, doubtful_failures;
    unsigned round;           /* the rate limiter's round when the attempt started */
    bool accepted;            /* the reply of the current attempt has begun */
    bool unauthorized;        /* the last attempt's credentials were rejected */
    struct error *last_error; /* NULL until an attempt has failed */
};

static const struct topic clock_topic = {"provider's clock", NULL};

static const char *job_of(const struct pending *pending)
{
    return pending->request->job ? pending->request->job->key : NULL;
}

static void send_event(struct pending *pending, struct model_event event)
{
    struct model_event *body = NEW(struct model_event);
    *body = event;
    actor_tell(&pending->provider->actor, pending->request->from, &model_event, body);
}

static void join_waiting(struct pending *pending)
{
    struct provider *provider = pending->provider;
    size_t at = provider->waiting_count;
    PUSH(provider->waiting, provider->waiting_count);
    for (; at && provider->waiting[at - 1]->asked_at > pending->asked_at; at--)
        provider->waiting[at] = provider->waiting[at - 1];
    provider->waiting[at] = pending;
}

static void leave_waiting(struct pending *pending)
{
    struct provider *provider = pending->provider;
    size_t at = 0;
    while (provider->waiting[at] != pending)
        at++;
    provider->waiting_count--;
    memmove(&provider->waiting[at], &provider->waiting[at + 1],
            (provider->waiting_count - at) * sizeof(struct pending *));
}

static void set_stall_timer(struct pending *pending, double time)
{
    ev_timer_stop(runtime_loop(), &pending->stall);
    ev_now_update(runtime_loop());
    pending->stalls_at = time;
    ev_timer_set(&pending->stall, time - clock_steady(), 0);
    ev_timer_start(runtime_loop(), &pending->stall);
}

static void end_attempt(struct pending *pending, bool wasted)
{
    struct usage usage = http_attempt_usage(&pending->attempt);
    model_metrics_usage(pending->provider->endpoint.model.name, &usage);
    if (wasted && (usage.input || usage.output))
        send_event(pending, (struct model_event){.wasted_usage = usage_to_json(&usage)});
    http_attempt_release(&pending->attempt, pending->provider->http);
    ev_timer_stop(runtime_loop(), &pending->stall);
    pending->provider->in_flight--;
    pending->provider->accepted -= pending->accepted;
    pending->accepted = false;
}

static void free_pending(void *pending)
{
    free(((struct pending *)pending)->last_error);
    free(pending);
}

/* When a provider objects to a request's content, its message may quote that content. Such a
 * message must stay out of the log. */
#define CONTENT_REJECTED "the provider rejected the request's content"

static void log_failed_request(const struct pending *pending, const struct error *err)
{
    if (err->kind == ERR_REFUSED || err->kind == ERR_BLOCKED || err->kind == ERR_TOO_LONG)
        log_for_job(LOG_WARN, job_of(pending), "a request failed: model %s: " CONTENT_REJECTED,
                    pending->provider->endpoint.model.name);
    else if (err->kind != ERR_CANCELLED)
        log_for_job(LOG_WARN, job_of(pending), "a request failed: %s", err->cause);
}

/* Answers the request and frees `pending`. `err` is only read if `kind` is not ERR_NONE. */
static void finish(struct pending *pending, enum error_kind kind, struct error *err)
{
    struct provider *provider = pending->provider;
    if (pending->attempt.handle)
        end_attempt(pending, kind != ERR_NONE);
    else
        leave_waiting(pending);
    map_remove(&provider->all, number_key(pending->request->id).text);
    struct error copy;
    if (kind != ERR_NONE) {
        copy = *err;
        copy.kind = kind;
        error_context(&copy, "model %s", provider->endpoint.model.name);
        log_failed_request(pending, &copy);
        model_metrics_failure(provider->endpoint.model.name, kind);
    }
    actor_reply(pending->request, kind == ERR_NONE ? NULL : &copy);
    free_pending(pending);
}

static void succeed(struct pending *pending)
{
    struct usage usage = http_attempt_usage(&pending->attempt);
    cJSON *reply = reply_to_json(&pending->attempt.reply);
    request_stamp(pending->attempt.request, reply);
    pending->provider->has_replied = true;
    model_metrics_reply(pending->provider->endpoint.model.name,
                        clock_steady() - pending->attempted_at);
    json_set(reply, "usage", usage_to_json(&usage));
    ((struct model_call *)pending->request->body)->reply = reply;
    finish(pending, ERR_NONE, NULL);
}

/* Returns how many requests the endpoint is serving, as far as we can tell. */
static size_t count_served(const struct provider *provider)
{
    /* While the window is growing again, assume that every attempt in flight will be accepted. */
    return provider->rate_limit.window && !provider->rate_limit.pauses ? provider->in_flight
                                                                       : provider->accepted;
}

static void report_pause(struct provider *provider, double seconds)
{
    struct model_pause *pause = NEW(struct model_pause);
    *pause = (struct model_pause){xstrdup(provider->endpoint.model.name), seconds};
    actor_tell(&provider->actor, provider->listener, &model_pause, pause);
}

static void retry(struct pending *pending, enum verdict verdict, double wait_s,
                  const struct error *err)
{
    pending->last_error = xrealloc(pending->last_error, sizeof *err);
    *pending->last_error = *err;
    struct provider *provider = pending->provider;
    double now = clock_steady();
    /* Other servers are only told to pause if the endpoint answered. One that is unreachable from
     * here may work for them. */
    bool was_answered = http_attempt_reached_server(&pending->attempt);
    end_attempt(pending, true);
    join_waiting(pending);
    if (!pending->failing_since)
        pending->failing_since = now;
    bool is_outage = verdict == VERDICT_OVERLOAD &&
                     rate_limit_overloaded(&provider->rate_limit, provider->in_flight);
    if (verdict == VERDICT_PAUSE || is_outage) {
        rate_limit_refused(&provider->rate_limit, pending->round, wait_s,
                           is_outage ? 0 : count_served(provider), now);
        provider->outage = *err;
        log_for_job(LOG_INFO, job_of(pending), "model %s: pausing all requests for %.1f s",
                    provider->endpoint.model.name, provider->rate_limit.paused_until - now);
        if (provider->listener && was_answered)
            report_pause(provider, provider->rate_limit.paused_until - now);
    }
    /* After a single random overload, a retry is as likely to succeed now as later. */
    if (!(wait_s > 0) && verdict == VERDICT_OVERLOAD && !pending->failures)
        wait_s = rate_limit_backoff(0) / 10;
    if (!(wait_s > 0))
        wait_s = rate_limit_backoff(pending->failures);
    pending->not_before = now + wait_s;
    pending->failures++;
    log_for_job(LOG_INFO, job_of(pending), "model %s: attempt %u failed, retrying in %.1f s: %s",
                provider->endpoint.model.name, pending->failures, wait_s,
                verdict == VERDICT_DOUBTFUL ? CONTENT_REJECTED : err->cause);
    send_event(pending, (struct model_event){.warning = xformat("%s; trying again", err->cause)});
}

static void mark_accepted(struct pending *pending)
{
    struct provider *provider = pending->provider;
    if (pending->accepted)
        return;
    pending->accepted = true;
    provider->accepted++;
    model_metrics_first_token(provider->endpoint.model.name,
                              clock_steady() - pending->attempted_at);
    rate_limit_accepted(&provider->rate_limit, pending->round, provider->in_flight);
    if (provider->waiting_count)
        actor_timer(&provider->actor, &clock_topic, 0);
}

/* Returns true if the request should wait for new credentials because its own were rejected. It
 * does not do so twice in a row. */
static bool awaits_credentials(struct pending *pending)
{
    struct http_attempt *attempt = &pending->attempt;
    pending->unauthorized =
        !pending->unauthorized && http_attempt_is_unauthorized(attempt) &&
        credentials_refuse(&pending->provider->endpoint.credentials, attempt->credentials_version);
    return pending->unauthorized;
}

static void handle_outcome(struct pending *pending, CURLcode code)
{
    double wait_s;
    struct error err;
    enum verdict verdict = http_attempt_evaluate(&pending->attempt, code, &wait_s, &err);
    struct model_call *call = pending->request->body;
    call->status = http_attempt_status(&pending->attempt);
    pending->provider->reached |= http_attempt_reached_server(&pending->attempt);
    if (verdict != VERDICT_GOOD)
        model_metrics_error(&pending->attempt, verdict, code);
    if (awaits_credentials(pending)) {
        log_for_job(LOG_INFO, job_of(pending), "model %s: refreshing the rejected credentials",
                    pending->provider->endpoint.model.name);
        end_attempt(pending, false);
        join_waiting(pending);
    } else if (verdict == VERDICT_GOOD) {
        mark_accepted(pending);
        succeed(pending);
    } else if (verdict == VERDICT_TOO_LONG) {
        finish(pending, ERR_TOO_LONG, &err);
    } else if (verdict == VERDICT_QUOTA ||
               (call->may_cause_500 && call->status == 500 && pending->failures)) {
        finish(pending, ERR_UNAVAILABLE, &err);
    } else if (verdict == VERDICT_BLOCKED) {
        finish(pending, ERR_BLOCKED, &err);
    } else if (verdict == VERDICT_FATAL) {
        finish(pending, ERR_FAILED, &err);
    } else if (verdict == VERDICT_REFUSED ||
               (verdict == VERDICT_DOUBTFUL &&
                ++pending->doubtful_failures == MAX_DOUBTFUL_ATTEMPTS)) {
        finish(pending, ERR_REFUSED, &err);
    } else {
        retry(pending, verdict, wait_s, &err);
    }
}

/* This is called from inside curl, so it must not end the attempt. */
static void on_progress(void *owner)
{
    struct pending *pending = owner;
    struct reply *reply = &pending->attempt.reply;
    bool over = reply->closed || reply->error;
    double stall_s = pending->provider->endpoint.model.stall_s;
    if (reply->is_thinking)
        stall_s *= THINKING_STALL_FACTOR;
    set_stall_timer(pending, over ? MIN(clock_steady() + LINGER_S, pending->stalls_at)
                                  : clock_steady() + stall_s);
    if (reply->new_thinking.size)
        send_event(pending, (struct model_event){.thinking = buf_detach(&reply->new_thinking)});
    if (reply->new_text.size)
        send_event(pending, (struct model_event){.text = buf_detach(&reply->new_text)});
    if (!reply->error)
        mark_accepted(pending);
}

static void start_attempt(struct pending *pending, double now)
{
    struct provider *provider = pending->provider;
    struct model_call *call = pending->request->body;
    pending->attempt = (struct http_attempt){.endpoint = &provider->endpoint,
                                             .request = &call->request,
                                             .has_replied = provider->has_replied || call->turn,
                                             .on_progress = on_progress,
                                             .owner = pending};
    pending->round = provider->rate_limit.round;
    pending->attempted_at = now;
    leave_waiting(pending);
    set_stall_timer(pending, now + provider->endpoint.model.stall_s);
    provider->in_flight++;
    http_attempt_start(&pending->attempt, provider->http);
}

/* Returns the time at which a waiting request gives up, or INFINITY while nothing has failed. */
static double deadline_of(const struct pending *pending)
{
    const struct provider *provider = pending->provider;
    double down = provider->rate_limit.down_since, since = pending->failing_since;
    if (!since && !down)
        return INFINITY;
    double retry_s = provider->endpoint.model.retry_s;
    if (retry_s < 0)
        retry_s = provider->reached ? DEFAULT_RETRY_S : UNREACHED_RETRY_S;
    return (since ? since : MAX(down, pending->asked_at)) + retry_s;
}

/* Starts a waiting request, fails it, or leaves it waiting. Returns the time at which to check it
 * again, or 0 if it is no longer waiting. */
static double check_waiting(struct pending *pending, double now)
{
    struct provider *provider = pending->provider;
    double earliest = MAX(pending->not_before, provider->rate_limit.paused_until),
           timeout = deadline_of(pending);
    if (now >= earliest && rate_limit_admits(&provider->rate_limit, provider->in_flight, now)) {
        struct endpoint *endpoint = &provider->endpoint;
        if (!credentials_ready(&endpoint->credentials, endpoint->model.entry, &provider->actor))
            return INFINITY;
        start_attempt(pending, now);
        return 0;
    }
    if (now < timeout || !(provider->rate_limit.down_since || now < pending->not_before))
        return MIN(now < earliest ? earliest : INFINITY, now < timeout ? timeout : INFINITY);
    finish(pending, ERR_UNAVAILABLE, pending->last_error ? pending->last_error : &provider->outage);
    return 0;
}

static void check_all_waiting(struct provider *provider)
{
    double now = clock_steady(), next = INFINITY;
    bool checks_all = now >= provider->next_full_check;
    if (checks_all)
        provider->next_full_check = now + FULL_CHECK_INTERVAL_S;
    for (size_t i = 0; i < provider->waiting_count;) {
        if (!checks_all && i >= ALWAYS_CHECKED &&
            !rate_limit_admits(&provider->rate_limit, provider->in_flight, now)) {
            next = MIN(next, provider->next_full_check);
            break;
        }
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): finish() removes what it frees.  */
        double due = check_waiting(provider->waiting[i], now);
        if (due) {
            next = MIN(next, due);
            i++;
        }
    }
    actor_timer(&provider->actor, &clock_topic, isinf(next) ? -1 : MAX(next - now, 0));
}

static void on_done(void *owner, CURLcode code)
{
    struct pending *pending = owner;
    struct provider *provider = pending->provider;
    handle_outcome(pending, code);
    check_all_waiting(provider);
}

static void on_stall(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    on_done(timer->data, CURLE_OPERATION_TIMEDOUT);
}

static void on_ask(void *self, struct message *request)
{
    struct provider *provider = self;
    struct pending *pending = NEW(struct pending);
    *pending =
        (struct pending){.provider = provider, .request = request, .asked_at = clock_steady()};
    ev_init(&pending->stall, on_stall);
    pending->stall.data = pending;
    map_put(&provider->all, number_key(request->id).text, pending);
    join_waiting(pending);
    check_all_waiting(provider);
}

static void on_cancel(void *self, struct message *request)
{
    struct provider *provider = self;
    struct pending *pending = map_get(&provider->all, number_key(request->id).text);
    if (pending)
        finish(pending, ERR_CANCELLED, &(struct error){.cause = "cancelled"});
    check_all_waiting(provider);
}

static void on_clock(void *self, struct message *tick)
{
    (void)tick;
    check_all_waiting(self);
}

/* If the refresh failed, only the requests that cannot use the old credentials fail with it. */
static void on_credentials(void *self, struct message *reply)
{
    struct provider *provider = self;
    bool usable = credentials_refreshed(&provider->endpoint.credentials, reply);
    for (size_t i = provider->waiting_count; reply->err && i--;)
        if (!usable || provider->waiting[i]->unauthorized)
            finish(provider->waiting[i], ERR_UNAVAILABLE, reply->err);
    check_all_waiting(provider);
}

static void on_listen(void *self, struct message *note)
{
    ((struct provider *)self)->listener = note->from;
}

static void on_pause(void *self, struct message *note)
{
    struct provider *provider = self;
    double now = clock_steady(), seconds = ((struct model_pause *)note->body)->seconds;
    if (now < provider->rate_limit.paused_until)
        provider->rate_limit.paused_until = MAX(provider->rate_limit.paused_until, now + seconds);
    else
        rate_limit_refused(&provider->rate_limit, provider->rate_limit.round, seconds,
                           count_served(provider), now);
    log_debug("model %s: another server reports a pause of %.1f s", provider->endpoint.model.name,
              seconds);
    provider->reached = true;
    error_fill(&provider->outage, ERR_UNAVAILABLE, NULL, "it has told another server to wait");
    check_all_waiting(provider);
}

static void release(void *self)
{
    struct provider *provider = self;
    MAP_EACH(item, &provider->all) {
        struct pending *pending = item->value;
        ev_timer_stop(runtime_loop(), &pending->stall);
        http_attempt_release(&pending->attempt, provider->http);
    }
    map_release(&provider->all, free_pending);
    free(provider->waiting);
    http_close(provider->http);
    endpoint_release(&provider->endpoint);
}

actor_id provider_spawn(struct actor *parent, struct endpoint *endpoint)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &model_ask, on_ask},
                                          {MESSAGE_CANCEL, &model_ask, on_cancel},
                                          {MESSAGE_TIMER, &clock_topic, on_clock},
                                          {MESSAGE_NOTE, &model_listen, on_listen},
                                          {MESSAGE_NOTE, &model_pause, on_pause},
                                          {MESSAGE_REPLY, &credentials_topic, on_credentials},
                                          {0}};
    static const struct actor_kind kind = {"model", sizeof(struct provider), routes, release};
    struct provider *provider = actor_spawn(&kind, parent);
    provider->http = http_open(on_done);
    provider->endpoint = *endpoint;
    *endpoint = (struct endpoint){0};
    model_metrics_declare(provider->endpoint.model.name);
    return provider->actor.id;
}
