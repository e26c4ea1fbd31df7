/* Streamable HTTP: each message is a POST, and its answer is JSON or comes in a stream of events.
 * No redirect is followed, so the secret goes nowhere else. */
#include "actors/runtime/http.h"

#include <strings.h>

#include "actors/mcp/transport.h"
#include "base/sse.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/secret_scope.h"

/* Of exchanges that nobody waits for: a notification's, or one whose answer has come. */
#define MAX_LINGERING 16
#define PARTING_MS 1000L

struct poster {
    struct mcp_transport transport;
    const cJSON *settings;
    const struct list *headers;
    char *version;
    struct post *posts; /* the newest first */
};

struct post {
    struct poster *poster;
    struct post *next;
    int64_t id; /* 0 once nobody waits for it */
    CURL *handle;
    struct curl_slist *headers;
    bool only_once, was_sent, opens_session;
    const char *trouble;
    size_t received;
    struct buf body;
    struct sse events;
};

/* All jobs share the connections. */
static struct http *client;
static size_t client_users;

static void drop(struct post *post)
{
    struct post **at = &post->poster->posts;
    while (*at != post)
        at = &(*at)->next;
    *at = post->next;
    http_drop(client, post->handle);
    curl_slist_free_all(post->headers);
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

static void note_session(struct post *post)
{
    struct curl_header *header;
    if (post->opens_session &&
        curl_easy_header(post->handle, "Mcp-Session-Id", 0, CURLH_HEADER, -1, &header) ==
            CURLHE_OK &&
        !strpbrk(header->value, "\r\n"))
        string_set(&post->poster->transport.session, header->value);
}

static void take_message(void *context, const char *text, size_t size)
{
    struct post *post = context;
    cJSON *message = post->id && !post->trouble ? json_parse(text, size) : NULL;
    if (!message) {
        post->trouble = "it sent something that is not JSON";
        return;
    }
    if (!json_get(message, "method") && json_count(message, "id", 0) == post->id) {
        note_session(post);
        post->id = 0;
    }
    mcp_transport_hear(&post->poster->transport, message);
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
        sse_feed(&post->events, bytes, size, take_message, post);
    else
        buf_add(&post->body, bytes, size);
    if (post->body.size + post->events.line.size + post->events.data.size > MAX_MCP_MESSAGE)
        post->trouble = "it sent a message of more than 8 MiB";
    if ((post->received += size) > MCP_FLOOD)
        post->trouble = "it wrote more than 64 MiB without an answer";
    return post->trouble ? 0 : size;
}

static char *explain_status(struct post *post)
{
    struct buf why = {0};
    secrets_redact(post->body.data, post->body.size);
    cJSON *body = json_parse(buf_text(&post->body), post->body.size);
    buf_printf(&why, "HTTP %ld%s", status_of(post), post->body.size ? ": " : "");
    text_one_line(&why, json_string(json_get(body, "error"), "message", buf_text(&post->body)),
                  400);
    cJSON_Delete(body);
    return buf_detach(&why);
}

static void on_transferred(void *transfer, CURLcode code)
{
    struct post *post = transfer;
    long status = status_of(post);
    if (code == CURLE_OK && status < 300) {
        sse_flush(&post->events, take_message, post);
        if (post->body.size)
            take_message(post, post->body.data, post->body.size);
    }
    if (post->id) {
        const char *why = post->trouble ? post->trouble
                          : code == CURLE_OK || code == CURLE_ABORTED_BY_CALLBACK
                              ? "it gave no answer"
                              : curl_easy_strerror(code);
        mcp_transport_tell(
            &post->poster->transport,
            (struct mcp_event){.kind = MCP_EXCHANGE_OVER,
                               .id = post->id,
                               .status = status,
                               .was_sent = post->was_sent,
                               .why = status >= 300 ? explain_status(post) : xstrdup(why)});
    }
    drop(post);
}

/* libcurl sends a request again by itself if a kept connection closes without an answer. */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type
static int on_sending(void *context, char *to, char *from, int to_port, int from_port)
{
    (void)to, (void)from, (void)to_port, (void)from_port;
    struct post *post = context;
    if (post->was_sent && post->only_once)
        return CURL_PREREQFUNC_ABORT;
    post->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static void open_post(struct post *post, const struct list *more)
{
    const struct poster *poster = post->poster;
    struct list lines = {0};
    list_add_all(&lines, "Content-Type: application/json",
                 "Accept: application/json, text/event-stream", "Expect:", NULL);
    if (poster->version)
        list_take(&lines, xformat("MCP-Protocol-Version: %s", poster->version));
    if (poster->transport.session)
        list_take(&lines, xformat("Mcp-Session-Id: %s", poster->transport.session));
    list_extend(&lines, poster->headers);
    if (more)
        list_extend(&lines, more);
    for (size_t i = 0; i < lines.count; i++)
        if (!(post->headers = curl_slist_append(post->headers, lines.items[i])))
            abort();
    list_release(&lines);
    post->handle = http_handle(json_string(poster->settings, "url", ""),
                               json_string(poster->settings, "ca", NULL), post);
    curl_easy_setopt(post->handle, CURLOPT_HTTPHEADER, post->headers);
}

static void drop_lingering(struct poster *poster)
{
    size_t count = 0;
    for (struct post *post = poster->posts, *next; post; post = next) {
        next = post->next;
        if (!post->id && ++count > MAX_LINGERING)
            drop(post);
    }
}

static void send_message(struct mcp_transport *self, const struct mcp_sending *sending)
{
    struct poster *poster = (struct poster *)self;
    struct post *post = NEW(struct post);
    char *text = json_text(sending->message);
    drop_lingering(poster);
    *post = (struct post){poster, poster->posts, sending->id, .only_once = sending->only_once,
                          .opens_session = !sending->version};
    poster->posts = post;
    if (post->opens_session)
        string_set(&self->session, NULL);
    string_set(&poster->version, sending->version);
    open_post(post, sending->headers);
    curl_easy_setopt(post->handle, CURLOPT_COPYPOSTFIELDS, text);
    curl_easy_setopt(post->handle, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(post->handle, CURLOPT_WRITEDATA, post);
    curl_easy_setopt(post->handle, CURLOPT_PREREQFUNCTION, on_sending);
    curl_easy_setopt(post->handle, CURLOPT_PREREQDATA, post);
    http_add(client, post->handle);
    free(text);
}

static void abandon(struct mcp_transport *self, int64_t id)
{
    struct post *post = ((struct poster *)self)->posts;
    while (post && post->id != id)
        post = post->next;
    if (post)
        drop(post);
}

static void leave_client(void)
{
    if (!--client_users)
        http_close(client);
}

static void release_parting(void *body)
{
    struct post *post = body;
    curl_easy_cleanup(post->handle);
    curl_slist_free_all(post->headers);
    leave_client();
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type
static size_t refuse_bytes(char *bytes, size_t one, size_t size, void *context)
{
    (void)bytes, (void)one, (void)size, (void)context;
    return 0;
}

static int end_session(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled, (void)err;
    CURL *handle = ((struct post *)body)->handle;
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, "DELETE");
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, PARTING_MS);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, refuse_bytes);
    curl_easy_perform(handle);
    return 0;
}

static void close_poster(struct mcp_transport *self, bool politely)
{
    static const struct topic parting = {"MCP session's end", release_parting};
    struct poster *poster = (struct poster *)self;
    for (struct post *post = poster->posts, *next; post; post = next) {
        next = post->next;
        drop(post);
    }
    if (politely && self->session &&
        secret_allows_method(json_get(poster->settings, "secret_entry"), "DELETE")) {
        struct post *post = NEW(struct post);
        post->poster = poster;
        open_post(post, NULL);
        actor_work(self->owner, LANE_SLOW, &parting, post, end_session);
    } else {
        leave_client();
    }
    mcp_transport_release(self);
    free(poster->version);
    free(poster);
}

struct mcp_transport *mcp_http_open(struct actor *owner, const cJSON *settings,
                                    const struct list *headers)
{
    struct poster *poster = NEW(struct poster);
    *poster = (struct poster){.transport = {send_message, abandon, close_poster, .owner = owner},
                              .settings = settings,
                              .headers = headers};
    if (!client_users++)
        client = http_open(on_transferred);
    return &poster->transport;
}
