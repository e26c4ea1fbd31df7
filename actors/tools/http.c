/* The http tool: one request to a configured host, made on the event loop.
 *
 * If the secret is not cached, a worker fetches it first. Then the request is sent, and allowed
 * redirects are followed without the first request's headers. A response, a broken connection, a
 * timeout, an oversized response and a cancel all end in `finish`. */
#include "actors/runtime/http.h"

#include "actors/broker/allowlist.h"
#include "actors/tools/http_request.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/secret_scope.h"
#include "config/url_host.h"
#include "store/audit.h"

#define MAX_RESULT_BYTES 30000
#define MAX_RESPONSE_BYTES (64 * MIB)
#define MAX_REDIRECTS 5
/* This much is kept beyond what is shown. A cut could split a secret so that it is not redacted,
 * and the margin keeps such a piece out of the result. */
#define MARGIN (16 * KIB)

struct http_actor {
    struct tool tool;
    struct exchange *exchanges;
    bool uses_client;
};

struct exchange {
    struct http_actor *owner;
    struct exchange *next;
    struct message *request;
    struct tool_call *call;
    ev_timer deadline;
    uint64_t secret_request; /* the id of the pending fetch, or 0 */
    struct http_request outgoing;
    struct url_host target;
    CURL *handle;
    int redirects;
    bool was_sent;
    struct buf head, tail; /* the start and the end of the response's body */
    size_t omitted;        /* the bytes between them */
};

struct fetch {
    cJSON *entry;
    char *value;
};

/* All jobs share one client and its connections, which stay open while any job uses an http
 * tool. */
static struct http *client;
static size_t client_users;

static bool has_effects(const cJSON *settings)
{
    return !json_bool(settings, "read_only",
                      strstr("GET HEAD", json_string(settings, "method", "GET")) != NULL);
}

static void drop_transfer(struct exchange *x)
{
    if (x->handle)
        http_drop(client, x->handle);
    x->handle = NULL;
    x->omitted = 0;
    buf_release(&x->head);
    buf_release(&x->tail);
}

static void free_exchange(struct exchange *x)
{
    struct exchange **at = &x->owner->exchanges;
    while (*at != x)
        at = &(*at)->next;
    *at = x->next;
    ev_timer_stop(runtime_loop(), &x->deadline);
    drop_transfer(x);
    http_request_release(&x->outgoing);
    free(x);
}

static void finish(struct exchange *x, const struct error *err)
{
    struct message *request = x->request;
    if (x->secret_request)
        actor_cancel(x->secret_request);
    free_exchange(x);
    actor_reply(request, err);
}

static void fail(struct exchange *x, const char *why)
{
    struct error err;
    error_fill(&err, ERR_GONE, NULL, "the request failed: %s", why);
    if (x->was_sent && has_effects(x->call->settings))
        error_remedy(&err, TOOL_OUTCOME_UNKNOWN);
    finish(x, &err);
}

static size_t on_bytes(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct exchange *x = context;
    size_t kept = x->call->max_bytes + MARGIN, first = MIN(size, kept - x->head.size);
    buf_add(&x->head, bytes, first);
    buf_add(&x->tail, bytes + first, size - first);
    if (x->tail.size > 2 * kept) {
        x->omitted += x->tail.size - kept;
        buf_drop_front(&x->tail, x->tail.size - kept);
    }
    return x->head.size + x->omitted + x->tail.size > MAX_RESPONSE_BYTES ? 0 : size;
}

/* libcurl resends a request by itself if a reused connection closes without a response. A request
 * with side effects must not be sent twice, so that is aborted here. */
static int on_sending(void *context, char *to, char *from, int to_port, int from_port)
{
    (void)to;
    (void)from;
    (void)to_port;
    (void)from_port;
    struct exchange *x = context;
    if (x->was_sent && !x->redirects && has_effects(x->call->settings))
        return CURL_PREREQFUNC_ABORT;
    x->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static void open_transfer(struct exchange *x, const char *url)
{
    const cJSON *settings = x->call->settings;
    CURL *handle = http_handle(url, json_string(settings, "ca", NULL), x);
    drop_transfer(x);
    x->handle = handle;
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, on_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, x);
    curl_easy_setopt(handle, CURLOPT_NOBODY,
                     (long)streq(json_string(settings, "method", ""), "HEAD"));
}

static int audit_secret(struct exchange *x, struct error *err)
{
    const cJSON *settings = x->call->settings;
    cJSON *data = audit_data("name", json_string(settings, "secret", ""), "tool",
                             json_string(settings, "name", ""), "method",
                             json_string(settings, "method", "GET"), "host",
                             target_text(x->target.host, x->target.port).text, NULL);
    if (audit_enqueue(x->call->memory_context->store, x->call->memory_context->job, AUDIT_MODEL,
                      "secret", data))
        return 0;
    return error_set(err, ERR_BUSY, NULL, "not sent, since the audit cannot be written");
}

static int check_scope(const struct exchange *x, struct error *err)
{
    const cJSON *settings = x->call->settings, *entry = json_get(settings, "secret_entry");
    const char *what = NULL;
    if (!secret_allows_method(entry, json_string(settings, "method", "GET")))
        what = "method";
    else if (!secret_allows_url(entry, x->outgoing.url.data))
        what = "path";
    if (!what)
        return 0;
    error_fill(err, ERR_DENIED, NULL, "not sent: the secret \"%s\" is not for this %s",
               json_string(settings, "secret", ""), what);
    error_remedy(err, "The operator can add that to the secret's \"%ss\".", what);
    return -1;
}

static void send_request(struct exchange *x, const char *secret)
{
    struct error err;
    if (http_request_make(&x->outgoing, x->call, secret, &err) < 0) {
        finish(x, &err);
        return;
    }
    url_host_parse(&x->target, x->outgoing.url.data);
    if (secret && (check_scope(x, &err) < 0 || audit_secret(x, &err) < 0)) {
        finish(x, &err);
        return;
    }
    open_transfer(x, x->outgoing.url.data);
    if (x->outgoing.body.size)
        curl_easy_setopt(x->handle, CURLOPT_POSTFIELDS, x->outgoing.body.data);
    curl_easy_setopt(x->handle, CURLOPT_CUSTOMREQUEST,
                     json_string(x->call->settings, "method", "GET"));
    curl_easy_setopt(x->handle, CURLOPT_HTTPHEADER, x->outgoing.headers);
    http_add(client, x->handle);
}

static const char *why_not_follow(const struct exchange *x, long status, const char *url,
                                  struct url_host *target)
{
    if (!url_host_parse(target, url) ||
        !url_host_is_among(target, json_get(x->call->settings, "redirect_hosts")))
        return "that is not among the tool's redirect_hosts";
    if (x->target.is_secure && !target->is_secure)
        return "it is not https";
    if (secrets_found(url, strlen(url)))
        return "its address holds a secret";
    if (status != 303 && !x->redirects &&
        !strstr("GET HEAD", json_string(x->call->settings, "method", "GET")))
        return "the request would have to be sent again";
    return x->redirects == MAX_REDIRECTS ? "there were too many" : NULL;
}

static void follow(struct exchange *x, long status, const char *url)
{
    struct url_host target;
    struct error err;
    const char *why_not = why_not_follow(x, status, url, &target);
    if (why_not) {
        secrets_redact(target.host, strlen(target.host));
        error_fill(&err, ERR_DENIED, NULL, "HTTP %ld: the redirect to %s:%d was not followed: %s",
                   status, target.host, target.port, why_not);
        finish(x, &err);
        return;
    }
    x->target = target;
    x->redirects++;
    open_transfer(x, url);
    http_add(client, x->handle);
}

static void redact_and_escape(struct buf *part)
{
    struct buf text = {0};
    secrets_redact(part->data, part->size);
    text_fold(&text, buf_text(part), part->size);
    buf_release(part);
    *part = text;
}

static void show_response(struct exchange *x, long status)
{
    struct tool_call *call = x->call;
    bool is_binary = text_is_binary(buf_text(&x->head), x->head.size);
    json_set_number(call->extra, "http_status", (double)status);
    if (status >= 300 || is_binary)
        json_set_bool(call->extra, "error", true);
    if (status != 200 || !x->head.size)
        buf_printf(&call->text, "[HTTP %ld]\n", status);
    if (is_binary) {
        buf_printf(&call->text, "[The answer is %zu bytes that are not text.]",
                   x->head.size + x->omitted + x->tail.size);
        return;
    }
    if (!x->omitted) {
        buf_add(&x->head, buf_text(&x->tail), x->tail.size);
        buf_release(&x->tail);
    }
    redact_and_escape(&x->head);
    redact_and_escape(&x->tail);
    if (x->omitted)
        text_cap_parts(&call->text, &x->head, x->omitted, &x->tail, call->max_bytes);
    else
        text_cap(&call->text, buf_text(&x->head), x->head.size, call->max_bytes);
}

static void on_transferred(void *transfer, CURLcode code)
{
    struct exchange *x = transfer;
    long status = 0;
    char *redirect = NULL;
    curl_easy_getinfo(x->handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(x->handle, CURLINFO_REDIRECT_URL, &redirect);
    if (code == CURLE_ABORTED_BY_CALLBACK) {
        fail(x, "the connection closed with no answer");
    } else if (code == CURLE_WRITE_ERROR) {
        fail(x, "the answer is larger than 64 MiB");
    } else if (code != CURLE_OK) {
        fail(x, curl_easy_strerror(code));
    } else if (redirect) {
        follow(x, status, redirect);
    } else {
        show_response(x, status);
        finish(x, NULL);
    }
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    struct exchange *x = timer->data;
    char *why = xformat("it timed out after %g s", tool_timeout_s(x->call->settings));
    fail(x, why);
    free(why);
}

static void release_fetch(void *body)
{
    struct fetch *fetch = body;
    cJSON_Delete(fetch->entry);
    free(fetch->value);
}

static const struct topic fetch_topic = {"tool's secret", release_fetch};

static int fetch_secret(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct fetch *fetch = body;
    fetch->value = secrets_fetch(fetch->entry, cancelled, err);
    return fetch->value ? 0 : -1;
}

static void on_secret(void *self, struct message *reply)
{
    struct exchange *x = ((struct http_actor *)self)->exchanges;
    while (x && x->secret_request != reply->id)
        x = x->next;
    if (!x)
        return;
    x->secret_request = 0;
    if (!reply->err) {
        send_request(x, ((struct fetch *)reply->body)->value);
        return;
    }
    error_context(reply->err, "the secret \"%s\"", json_string(x->call->settings, "secret", ""));
    reply->err->kind = ERR_DENIED;
    finish(x, reply->err);
}

static void join_client(struct http_actor *tool)
{
    if (!tool->uses_client && !client_users++)
        client = http_open(on_transferred);
    tool->uses_client = true;
}

static void on_run(void *self, struct message *request)
{
    struct http_actor *tool = self;
    if (!tool_validate(&tool->tool, request))
        return;
    join_client(tool);
    struct exchange *x = NEW(struct exchange);
    *x = (struct exchange){tool, tool->exchanges, request, .call = request->body};
    tool->exchanges = x;
    ev_timer_init(&x->deadline, on_deadline, tool_timeout_s(x->call->settings), 0);
    x->deadline.data = x;
    ev_timer_start(runtime_loop(), &x->deadline);
    const cJSON *entry = json_get(x->call->settings, "secret_entry");
    char *secret = entry ? secrets_cached(entry) : NULL;
    if (request->cancelled) {
        fail(x, "it was cancelled");
    } else if (secret || !entry) {
        send_request(x, secret);
    } else {
        struct fetch *fetch = NEW(struct fetch);
        fetch->entry = cJSON_Duplicate(entry, true);
        x->secret_request =
            actor_work(&tool->tool.actor, LANE_SLOW, &fetch_topic, fetch, fetch_secret);
    }
    free(secret);
}

static void on_cancel(void *self, struct message *request)
{
    struct exchange *x = ((struct http_actor *)self)->exchanges;
    while (x && x->request != request)
        x = x->next;
    if (x)
        fail(x, "it was cancelled");
}

static void release(void *self)
{
    struct http_actor *tool = self;
    for (struct exchange *x = tool->exchanges, *next; x; x = next) {
        next = x->next;
        free_exchange(x);
    }
    if (tool->uses_client && !--client_users)
        http_close(client);
    tool_release(self);
}

static const struct route routes[] = {{MESSAGE_REQUEST, &tool_run, on_run},
                                      {MESSAGE_CANCEL, &tool_run, on_cancel},
                                      {MESSAGE_REPLY, &fetch_topic, on_secret},
                                      {0}};
static const struct actor_kind actor = {"http tool", sizeof(struct http_actor), routes, release};

const struct tool_kind http_tool = {.name = "http",
                                    .max_bytes = MAX_RESULT_BYTES,
                                    .define = tool_define_from_entry,
                                    .has_effects = has_effects,
                                    .actor = &actor};
