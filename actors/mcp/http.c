/* The Streamable HTTP transport. Each message is a POST, and the response is JSON or a stream of
 * events. Redirects are not followed, so the secret cannot be sent anywhere else. */
#include "actors/runtime/http.h"

#include <strings.h>

#include "actors/broker/outbound.h"
#include "actors/mcp/transport.h"
#include "base/log.h"
#include "base/sse.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/secret_scope.h"

/* The limit on open POSTs that nobody waits for: notifications, and requests already answered. */
#define MAX_LINGERING 16
#define SHUTDOWN_TIMEOUT_MS 1000L

struct http_transport {
    struct mcp_transport transport;
    const cJSON *settings;
    const struct list *headers;
    char *version;
    struct post *posts; /* newest first */
};

/* One POST that is in progress. */
struct post {
    struct http_transport *http;
    struct post *next;
    int64_t id; /* the JSON-RPC id, or 0 once nobody waits for the response */
    CURL *handle;
    struct curl_slist *headers;
    struct outbound_pin pin;
    bool only_once, was_sent, opens_session;
    const char *problem; /* why the response was rejected, or NULL */
    size_t received;
    struct buf body;
    struct sse events;
};

/* All jobs share one HTTP client, and therefore its connections. */
static struct http *client;
static size_t client_users;

static void drop(struct post *post)
{
    struct post **at = &post->http->posts;
    while (*at != post)
        at = &(*at)->next;
    *at = post->next;
    http_drop(client, post->handle);
    curl_slist_free_all(post->headers);
    outbound_pin_release(&post->pin);
    buf_release(&post->body);
    sse_release(&post->events);
    free(post);
}

static long status_of(const struct post *post)
{
    long status = 0;
    curl_easy_getinfo(post->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static void save_session_id(struct post *post)
{
    struct curl_header *header;
    if (post->opens_session &&
        curl_easy_header(post->handle, "Mcp-Session-Id", 0, CURLH_HEADER, -1, &header) ==
            CURLHE_OK &&
        !strpbrk(header->value, "\r\n"))
        string_set(&post->http->transport.session, header->value);
}

static void receive_message(void *context, const char *text, size_t size)
{
    struct post *post = context;
    cJSON *message = post->id && !post->problem ? json_parse(text, size) : NULL;
    if (!message) {
        post->problem = "it sent something that is not JSON";
        return;
    }
    if (!json_get(message, "method") && json_count(message, "id", 0) == post->id) {
        save_session_id(post);
        post->id = 0;
    }
    mcp_transport_push_message(&post->http->transport, message);
}

static bool is_stream(const struct post *post)
{
    char *type = NULL;
    curl_easy_getinfo(post->handle, CURLINFO_CONTENT_TYPE, &type);
    return type && !strncasecmp(type, "text/event-stream", strlen("text/event-stream"));
}

static size_t on_bytes(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct post *post = context;
    if (is_stream(post))
        sse_feed(&post->events, bytes, size, receive_message, post);
    else
        buf_add(&post->body, bytes, size);
    if (post->body.size + post->events.line.size + post->events.data.size > MAX_MCP_MESSAGE)
        post->problem = "it sent a message of more than 8 MiB";
    post->received += size;
    if (post->received > MAX_MCP_UNANSWERED)
        post->problem = "it wrote more than 64 MiB without an answer";
    return post->problem ? 0 : size;
}

static char *explain_status(struct post *post)
{
    struct buf why = {0};
    const char *previous = log_set_job(actor_job(post->http->transport.owner));
    secrets_redact(post->body.data, post->body.size);
    log_set_job(previous);
    cJSON *body = json_parse(buf_text(&post->body), post->body.size);
    buf_printf(&why, "HTTP %ld%s", status_of(post), post->body.size ? ": " : "");
    text_one_line(&why, json_string(json_get(body, "error"), "message", buf_text(&post->body)),
                  400);
    cJSON_Delete(body);
    return buf_detach(&why);
}

static char *explain_missing_response(struct post *post, CURLcode code)
{
    if (status_of(post) >= 300)
        return explain_status(post);
    if (post->problem)
        return xstrdup(post->problem);
    if (code == CURLE_OK || code == CURLE_ABORTED_BY_CALLBACK)
        return xstrdup("it gave no answer");
    return xstrdup(curl_easy_strerror(code));
}

static void on_post_done(void *context, CURLcode code)
{
    struct post *post = context;
    long status = status_of(post);
    if (code == CURLE_OK && status < 300) {
        sse_flush(&post->events, receive_message, post);
        if (post->body.size)
            receive_message(post, post->body.data, post->body.size);
    }
    if (post->id) {
        mcp_transport_push(&post->http->transport,
                           (struct mcp_event){.kind = MCP_POST_ENDED,
                                              .id = post->id,
                                              .status = status,
                                              .was_sent = post->was_sent,
                                              .why = explain_missing_response(post, code)});
    }
    drop(post);
}

/* libcurl resends a request if a reused connection closes without a response. This prevents that
 * for a call with side effects. */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl defines the signature
static int before_send(void *context, char *to, char *from, int to_port, int from_port)
{
    (void)to;
    (void)from;
    (void)to_port;
    (void)from_port;
    struct post *post = context;
    if (post->was_sent && post->only_once)
        return CURL_PREREQFUNC_ABORT;
    post->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static void open_post(struct post *post, const struct list *extra_headers)
{
    const struct http_transport *http = post->http;
    struct list lines = {0};
    list_add_all(&lines, "Content-Type: application/json",
                 "Accept: application/json, text/event-stream", "Expect:", NULL);
    if (http->version)
        list_take(&lines, xformat("MCP-Protocol-Version: %s", http->version));
    if (http->transport.session)
        list_take(&lines, xformat("Mcp-Session-Id: %s", http->transport.session));
    list_extend(&lines, http->headers);
    if (extra_headers)
        list_extend(&lines, extra_headers);
    for (size_t i = 0; i < lines.count; i++) {
        post->headers = curl_slist_append(post->headers, lines.items[i]);
        if (!post->headers)
            abort();
    }
    list_release(&lines);
    post->handle = http_handle(json_string(http->settings, "url", ""),
                               json_string(http->settings, "ca", NULL), post);
    curl_easy_setopt(post->handle, CURLOPT_HTTPHEADER, post->headers);
    if (mcp_is_users_server(http->settings))
        outbound_pin(&post->pin, post->handle, json_get(http->settings, "route"));
}

static void drop_lingering(struct http_transport *http)
{
    size_t count = 0;
    for (struct post *post = http->posts, *next; post; post = next) {
        next = post->next;
        if (!post->id && ++count > MAX_LINGERING)
            drop(post);
    }
}

static void send_message(struct mcp_transport *self, const struct mcp_outgoing *outgoing)
{
    struct http_transport *http = (struct http_transport *)self;
    struct post *post = NEW(struct post);
    char *text = json_text(outgoing->message);
    drop_lingering(http);
    *post = (struct post){.http = http,
                          .next = http->posts,
                          .id = outgoing->id,
                          .only_once = outgoing->only_once,
                          .opens_session = !outgoing->version};
    http->posts = post;
    if (post->opens_session)
        string_set(&self->session, NULL);
    string_set(&http->version, outgoing->version);
    open_post(post, outgoing->headers);
    curl_easy_setopt(post->handle, CURLOPT_COPYPOSTFIELDS, text);
    curl_easy_setopt(post->handle, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(post->handle, CURLOPT_WRITEDATA, post);
    curl_easy_setopt(post->handle, CURLOPT_PREREQFUNCTION, before_send);
    curl_easy_setopt(post->handle, CURLOPT_PREREQDATA, post);
    http_add(client, post->handle);
    free(text);
}

static void abandon(struct mcp_transport *self, int64_t id)
{
    struct post *post = ((struct http_transport *)self)->posts;
    while (post && post->id != id)
        post = post->next;
    if (post)
        drop(post);
}

static void release_http_client(void)
{
    client_users--;
    if (!client_users)
        http_close(client);
}

static void release_shutdown(void *body)
{
    struct post *post = body;
    curl_easy_cleanup(post->handle);
    curl_slist_free_all(post->headers);
    outbound_pin_release(&post->pin);
    release_http_client();
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl defines the signature
static size_t refuse_bytes(char *bytes, size_t one, size_t size, void *context)
{
    (void)bytes;
    (void)one;
    (void)size;
    (void)context;
    return 0;
}

static int end_session(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    (void)err;
    CURL *handle = ((struct post *)body)->handle;
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, "DELETE");
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, SHUTDOWN_TIMEOUT_MS);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, refuse_bytes);
    CURLcode code = curl_easy_perform(handle);
    if (code != CURLE_OK && code != CURLE_WRITE_ERROR)
        log_debug("cannot end an MCP session: %s", curl_easy_strerror(code));
    return 0;
}

static void close_http(struct mcp_transport *self, bool gracefully)
{
    static const struct topic shutdown_topic = {"MCP session's end", release_shutdown};
    struct http_transport *http = (struct http_transport *)self;
    for (struct post *post = http->posts, *next; post; post = next) {
        next = post->next;
        drop(post);
    }
    if (gracefully && self->session &&
        secret_allows_method(json_get(http->settings, "secret_entry"), "DELETE")) {
        struct post *post = NEW(struct post);
        post->http = http;
        open_post(post, NULL);
        actor_work(self->owner, LANE_SLOW, &shutdown_topic, post, end_session);
    } else {
        release_http_client();
    }
    mcp_transport_release(self);
    free(http->version);
    free(http);
}

struct mcp_transport *mcp_http_open(struct actor *owner, const cJSON *settings,
                                    const struct list *headers)
{
    struct http_transport *http = NEW(struct http_transport);
    *http = (struct http_transport){.transport = {.send = send_message,
                                                  .abandon = abandon,
                                                  .close = close_http,
                                                  .owner = owner},
                                    .settings = settings,
                                    .headers = headers};
    if (!client_users)
        client = http_open(on_post_done);
    client_users++;
    return &http->transport;
}
