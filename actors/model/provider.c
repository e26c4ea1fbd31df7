/* A model behind HTTP. A request waits until the pacing admits it, and is then tried. A try ends
 * with a whole reply; or it fails, stalls or is refused, and the request waits again, until
 * "retry_s" has passed with no success. */
#include <math.h>

#include "actors/model/http_attempt.h"
#include "actors/model/model.h"
#include "actors/model/rate_limit.h"
#include "base/clock.h"
#include "base/map.h"

/* An address that has never answered is more likely wrong than down. */
#define UNREACHED_RETRY_S 5
#define DOUBTFUL_TRIES 3
/* A provider may show nothing of a model's thinking, so that gets this many times "stall_s". */
#define THINKING_STALL_FACTOR 6
/* How long a server may hold the stream open after its last event. */
#define LINGER_S 0.25

struct provider {
    struct actor actor;
    struct endpoint endpoint;
    struct http *http;
    struct rate_limit rate_limit;
    struct map all;           /* by the request's id */
    struct pending **waiting; /* those that are not being tried, oldest first */
    size_t count, in_flight, accepted;
    bool reached, has_replied;
    struct error outage;
    actor_id listener;
};

struct pending {
    struct provider *provider;
    struct message *request;
    struct transfer transfer;
    ev_timer stall;
    double asked, not_before, failing_since, stalls_at;
    unsigned failures, doubts, round;
    bool accepted;
    bool unauthorized;  /* its last try was refused for its credentials */
    struct error *last; /* of the last try that failed */
};

static const struct topic clock_topic = {"provider's clock", NULL};

static double setting(const struct provider *provider, const char *key, double fallback)
{
    return json_number(provider->endpoint.model, key, fallback);
}

static void tell(struct pending *pending, struct model_event news)
{
    struct model_event *body = NEW(struct model_event);
    *body = news;
    actor_tell(&pending->provider->actor, pending->request->from, &model_event, body);
}

static void join_waiting(struct pending *pending)
{
    struct provider *provider = pending->provider;
    size_t at = provider->count;
    PUSH(provider->waiting, provider->count);
    for (; at && provider->waiting[at - 1]->asked > pending->asked; at--)
        provider->waiting[at] = provider->waiting[at - 1];
    provider->waiting[at] = pending;
}

static void leave_waiting(struct pending *pending)
{
    struct provider *provider = pending->provider;
    size_t at = 0;
    while (provider->waiting[at] != pending)
        at++;
    memmove(&provider->waiting[at], &provider->waiting[at + 1],
            (--provider->count - at) * sizeof(struct pending *));
}

static void stall_at(struct pending *pending, double time)
{
    ev_timer_stop(runtime_loop(), &pending->stall);
    ev_now_update(runtime_loop());
    ev_timer_set(&pending->stall, (pending->stalls_at = time) - clock_steady(), 0);
    ev_timer_start(runtime_loop(), &pending->stall);
}

static void end_try(struct pending *pending, bool wasted)
{
    struct usage usage = transfer_usage(&pending->transfer);
    if (wasted && (usage.input || usage.output))
        tell(pending, (struct model_event){.wasted = usage_to_json(&usage)});
    transfer_release(&pending->transfer, pending->provider->http);
    ev_timer_stop(runtime_loop(), &pending->stall);
    pending->provider->in_flight--;
    pending->provider->accepted -= pending->accepted;
    pending->accepted = false;
}

static void free_pending(void *pending)
{
    free(((struct pending *)pending)->last);
    free(pending);
}

static void finish(struct pending *pending, enum error_kind kind, struct error *err)
{
    struct provider *provider = pending->provider;
    if (pending->transfer.handle)
        end_try(pending, kind != ERR_NONE);
    else
        leave_waiting(pending);
    map_remove(&provider->all, number_key(pending->request->id).text);
    struct error copy;
    if (kind != ERR_NONE) {
        copy = *err;
        copy.kind = kind;
        error_context(&copy, "model %s", provider->endpoint.model->string);
    }
    actor_reply(pending->request, kind == ERR_NONE ? NULL : &copy);
    free_pending(pending);
}

static void succeed(struct pending *pending)
{
    struct usage usage = transfer_usage(&pending->transfer);
    cJSON *reply = reply_to_json(&pending->transfer.reply);
    request_stamp(pending->transfer.request, reply);
    pending->provider->has_replied = true;
    json_set(reply, "usage", usage_to_json(&usage));
    ((struct model_call *)pending->request->body)->reply = reply;
    finish(pending, ERR_NONE, NULL);
}

static size_t count_served(const struct provider *provider)
{
    /* While the window opens, those still in flight have been let in too. */
    return provider->rate_limit.window && !provider->rate_limit.pauses ? provider->in_flight
                                                                       : provider->accepted;
}

static void tell_of_pause(struct provider *provider, double seconds)
{
    struct model_pause *pause = NEW(struct model_pause);
    *pause = (struct model_pause){xstrdup(provider->endpoint.model->string), seconds};
    actor_tell(&provider->actor, provider->listener, &model_pause, pause);
}

static void retry(struct pending *pending, enum verdict verdict, double wait_s,
                  const struct error *err)
{
    pending->last = xrealloc(pending->last, sizeof *err);
    *pending->last = *err;
    struct provider *provider = pending->provider;
    double now = clock_steady();
    /* An endpoint that cannot be reached from here may be well for others. */
    bool was_answered = transfer_reached(&pending->transfer);
    end_try(pending, true);
    join_waiting(pending);
    if (!pending->failing_since)
        pending->failing_since = now;
    bool is_outage = verdict == VERDICT_OVERLOAD &&
                     rate_limit_overloaded(&provider->rate_limit, provider->in_flight);
    if (verdict == VERDICT_PAUSE || is_outage) {
        rate_limit_refused(&provider->rate_limit, pending->round, wait_s,
                           is_outage ? 0 : count_served(provider), now);
        provider->outage = *err;
        if (provider->listener && was_answered)
            tell_of_pause(provider, provider->rate_limit.paused_until - now);
    }
    /* After one random overload, the next try is as likely to pass now as later. */
    if (!(wait_s > 0) && verdict == VERDICT_OVERLOAD && !pending->failures)
        wait_s = rate_limit_backoff(0) / 10;
    if (!(wait_s > 0))
        wait_s = rate_limit_backoff(pending->failures);
    pending->not_before = now + wait_s;
    pending->failures++;
    tell(pending, (struct model_event){.trouble = xformat("%s; trying again", err->cause)});
}

static void note_accepted(struct pending *pending)
{
    struct provider *provider = pending->provider;
    if (pending->accepted)
        return;
    pending->accepted = true;
    provider->accepted++;
    rate_limit_accepted(&provider->rate_limit, pending->round, provider->in_flight);
    if (provider->count)
        actor_timer(&provider->actor, &clock_topic, 0);
}

/* A request whose credentials are refused waits for new ones, but not twice in a row. */
static bool awaits_credentials(struct pending *pending)
{
    struct transfer *transfer = &pending->transfer;
    pending->unauthorized =
        !pending->unauthorized && transfer_unauthorized(transfer) &&
        credentials_refuse(&pending->provider->endpoint.credentials, transfer->credentials_version);
    return pending->unauthorized;
}

static void conclude(struct pending *pending, CURLcode code)
{
    double wait_s;
    struct error err;
    enum verdict verdict = transfer_judge(&pending->transfer, code, &wait_s, &err);
    struct model_call *call = pending->request->body;
    call->status = transfer_status(&pending->transfer);
    pending->provider->reached |= transfer_reached(&pending->transfer);
    if (awaits_credentials(pending)) {
        end_try(pending, false);
        join_waiting(pending);
    } else if (verdict == VERDICT_GOOD) {
        note_accepted(pending);
        succeed(pending);
    } else if (verdict == VERDICT_TOO_LONG) {
        finish(pending, ERR_TOO_LONG, &err);
    } else if (verdict == VERDICT_QUOTA ||
               (call->is_probe && call->status == 500 && pending->failures)) {
        finish(pending, ERR_UNAVAILABLE, &err);
    } else if (verdict == VERDICT_BLOCKED) {
        finish(pending, ERR_BLOCKED, &err);
    } else if (verdict == VERDICT_FATAL) {
        finish(pending, ERR_FAILED, &err);
    } else if (verdict == VERDICT_REFUSED ||
               (verdict == VERDICT_DOUBTFUL && ++pending->doubts == DOUBTFUL_TRIES)) {
        finish(pending, ERR_REFUSED, &err);
    } else {
        retry(pending, verdict, wait_s, &err);
    }
}

/* Called from inside curl, so it only takes notes. */
static void on_progress(void *owner)
{
    struct pending *pending = owner;
    struct reply *reply = &pending->transfer.reply;
    bool over = reply->closed || reply->error;
    double stall_s = setting(pending->provider, "stall_s", 300);
    if (reply->is_thinking)
        stall_s *= THINKING_STALL_FACTOR;
    stall_at(pending,
             over ? MIN(clock_steady() + LINGER_S, pending->stalls_at) : clock_steady() + stall_s);
    if (reply->fresh_thinking.size)
        tell(pending, (struct model_event){.thinking = buf_detach(&reply->fresh_thinking)});
    if (reply->fresh.size)
        tell(pending, (struct model_event){.text = buf_detach(&reply->fresh)});
    if (!reply->error)
        note_accepted(pending);
}

static void start_try(struct pending *pending, double now)
{
    struct provider *provider = pending->provider;
    struct model_call *call = pending->request->body;
    pending->transfer = (struct transfer){.endpoint = &provider->endpoint,
                                          .request = &call->request,
                                          .has_replied = provider->has_replied || call->turn,
                                          .progressed = on_progress,
                                          .owner = pending};
    pending->round = provider->rate_limit.round;
    leave_waiting(pending);
    stall_at(pending, now + setting(provider, "stall_s", 300));
    provider->in_flight++;
    transfer_start(&pending->transfer, provider->http);
}

/* When a waiting request gives up; INFINITY while nothing has failed. */
static double timeout_of(const struct pending *pending)
{
    const struct provider *provider = pending->provider;
    double down = provider->rate_limit.down_since, since = pending->failing_since;
    if (!since && !down)
        return INFINITY;
    return (since ? since : MAX(down, pending->asked)) +
           setting(provider, "retry_s", provider->reached ? 600 : UNREACHED_RETRY_S);
}

/* Gives the time when it next needs a look, or 0 if it waits no longer. */
static double attend(struct pending *pending, double now)
{
    struct provider *provider = pending->provider;
    double earliest = MAX(pending->not_before, provider->rate_limit.paused_until),
           timeout = timeout_of(pending);
    if (now >= earliest && rate_limit_admits(&provider->rate_limit, provider->in_flight, now)) {
        struct endpoint *endpoint = &provider->endpoint;
        if (!credentials_ready(&endpoint->credentials, endpoint->model, &provider->actor))
            return INFINITY;
        start_try(pending, now);
        return 0;
    }
    if (now < timeout || !(provider->rate_limit.down_since || now < pending->not_before))
        return MIN(now < earliest ? earliest : INFINITY, now < timeout ? timeout : INFINITY);
    finish(pending, ERR_UNAVAILABLE, pending->last ? pending->last : &provider->outage);
    return 0;
}

static void attend_all(struct provider *provider)
{
    double now = clock_steady(), next = INFINITY;
    for (size_t i = 0; i < provider->count;) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): finish() unlists what it frees. */
        double due = attend(provider->waiting[i], now);
        next = due ? MIN(next, due) : next;
        i += due > 0;
    }
    actor_timer(&provider->actor, &clock_topic, isinf(next) ? -1 : MAX(next - now, 0));
}

static void on_done(void *owner, CURLcode code)
{
    struct pending *pending = owner;
    struct provider *provider = pending->provider;
    conclude(pending, code);
    attend_all(provider);
}

static void on_stall(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    on_done(timer->data, CURLE_OPERATION_TIMEDOUT);
}

static void on_ask(void *self, struct message *request)
{
    struct provider *provider = self;
    struct pending *pending = NEW(struct pending);
    *pending = (struct pending){.provider = provider, .request = request, .asked = clock_steady()};
    ev_init(&pending->stall, on_stall);
    pending->stall.data = pending;
    map_put(&provider->all, number_key(request->id).text, pending);
    join_waiting(pending);
    attend_all(provider);
}

static void on_cancel(void *self, struct message *request)
{
    struct provider *provider = self;
    struct pending *pending = map_get(&provider->all, number_key(request->id).text);
    if (pending)
        finish(pending, ERR_CANCELLED, &(struct error){.cause = "cancelled"});
    attend_all(provider);
}

static void on_clock(void *self, struct message *tick)
{
    (void)tick;
    attend_all(self);
}

/* If the refresh failed, only the requests that the old credentials cannot serve fail with it. */
static void on_credentials(void *self, struct message *reply)
{
    struct provider *provider = self;
    bool usable = credentials_refreshed(&provider->endpoint.credentials, reply);
    for (size_t i = provider->count; reply->err && i--;)
        if (!usable || provider->waiting[i]->unauthorized)
            finish(provider->waiting[i], ERR_UNAVAILABLE, reply->err);
    attend_all(provider);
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
    provider->reached = true;
    error_fill(&provider->outage, ERR_UNAVAILABLE, NULL, "it has told another server to wait");
    attend_all(provider);
}

static void release(void *self)
{
    struct provider *provider = self;
    MAP_EACH(item, &provider->all) {
        struct pending *pending = item->value;
        ev_timer_stop(runtime_loop(), &pending->stall);
        transfer_release(&pending->transfer, provider->http);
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
    static const struct actor_kind kind = {"provider", sizeof(struct provider), routes, release};
    struct provider *provider = actor_spawn(&kind, parent);
    provider->http = http_open(on_done);
    provider->endpoint = *endpoint;
    *endpoint = (struct endpoint){0};
    return provider->actor.id;
}
