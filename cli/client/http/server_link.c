#include "cli/client/http/server_link.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "actors/runtime/http.h"
#include "base/clock.h"
#include "base/plain_http.h"
#include "base/text.h"
#include "cli/client/http/saved_logins.h"
#include "config/secret_cache.h"
#include "config/url_host.h"
#include "overlay/blob_reader.h"

#define MAX_REFUSAL (64 * KIB)
#define IDLE_TIMEOUT_S 300L
#define OUTAGE_TIMEOUT_S 600
#define MIN_PAUSE_S 0.1
#define MAX_PAUSE_S 3.0

struct exchange {
    struct http_client *http;
    const struct server_link_request *request;
    struct buf refusal;
    struct buf piece; /* of a body that is streamed */
    size_t piece_sent;
    struct error *err;
    bool was_aborted; /* by `receive`, which has filled `err` */
};

static atomic_bool signalled;

struct http_client *http_client_of(struct client *client)
{
    return (struct http_client *)client;
}

/* The address is not repeated in the error, since it may hold a password. */
static int check_url(const char *text, struct error *err)
{
    struct url_host place;
    if (!url_host_parse(&place, text) || place.has_login || strpbrk(text, "?#"))
        return error_set(err, ERR_USAGE,
                         "Give it as https://HOST:PORT or http://HOST:PORT, with no user or query.",
                         "--server or REINS_SERVER is not the address of a server");
    return plain_http_check(text, "the token",
                            "Use the server's https:// address, or forward a port to it with "
                            "`ssh -L` and use http://127.0.0.1:PORT.",
                            err);
}

int server_link_set_token(struct http_client *http, const char *given, const char *source,
                          struct error *err)
{
    struct buf token = {0};
    buf_puts(&token, given);
    buf_trim(&token);
    free(http->token);
    http->token = buf_detach(&token);
    if (!*http->token)
        return error_set(err, ERR_USAGE, NULL, "%s is empty", source);
    for (const char *at = http->token; *at; at++)
        if (!isgraph((uint8_t)*at))
            return error_set(err, ERR_USAGE, "Give the token alone.",
                             "%s has a space or a character that no token has", source);
    secrets_remember(http->token);
    return 0;
}

int server_link_find_token(struct http_client *http, struct error *err)
{
    const char *given = or_empty(getenv("REINS_TOKEN"));
    cJSON *login;
    if (given[strspn(given, " \t\r\n")])
        return server_link_set_token(http, given, "REINS_TOKEN", err);
    if (saved_logins_get(http->client.server, &login, err) < 0)
        return -1;
    if (!login)
        return error_set(err, ERR_USAGE, "Run `reins login`, or set it to a token of that server.",
                         "REINS_TOKEN is not set, and no token is saved for %s",
                         http->client.server);
    http->has_saved_token = true;
    int result =
        server_link_set_token(http, json_string(login, "token", ""), "the saved token", err);
    cJSON_Delete(login);
    return result;
}

int server_link_open(struct http_client *http, const char *url, struct error *err)
{
    http->client.server = xstrdup(url);
    http->cancelled = &signalled;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (check_url(url, err) < 0)
        return -1;
    while (ends_with(http->client.server, "/"))
        http->client.server[strlen(http->client.server) - 1] = '\0';
    server_link_reset(http);
    return 0;
}

void server_link_reset(struct http_client *http)
{
    curl_easy_cleanup(http->handle);
    http->handle = http_handle(http->client.server, NULL, NULL);
    curl_easy_setopt(http->handle, CURLOPT_ERRORBUFFER, http->problem);
}

void server_link_close(struct http_client *http)
{
    curl_easy_cleanup(http->handle);
    curl_global_cleanup();

    free(http->token);
}

void set_stop_signal_handler(void (*handler)(int number))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN && numbers[i] == SIGHUP)
            signal(SIGHUP, SIG_IGN);
}

static void note_signal(int number)
{
    signalled = true;
    signal(number, SIG_DFL);
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    const struct server_link_request *request = context;
    (void)to_get;
    (void)got;
    (void)to_send;
    (void)sent;
    if (request)
        request->on_tick(request->context);
    return signalled;
}

/* `request` may be NULL. */
static void watch_progress(CURL *handle, const struct server_link_request *request)
{
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, request);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}

void server_link_stop_on_signal(struct http_client *http)
{
    watch_progress(http->handle, NULL);
    set_stop_signal_handler(note_signal);
}

CURL *server_link_handle(struct http_client *http, const char *path)
{
    char *url = xformat("%s%s", http->client.server, path);
    curl_easy_setopt(http->handle, CURLOPT_URL, url);
    curl_easy_setopt(http->handle, CURLOPT_PATH_AS_IS, 1L);
    free(url);
    http->status = 0;
    http->problem[0] = '\0';
    return http->handle;
}

int server_link_unreachable(const struct http_client *http, CURLcode code, struct error *err)
{
    const char *why = *http->problem ? http->problem : curl_easy_strerror(code);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return error_set(err, ERR_FAILED,
                         "Check the address, or point SSL_CERT_FILE at the certificate that signed "
                         "the server's.",
                         "cannot trust the server %s: %s", http->client.server, why);
    return error_set(err, ERR_UNAVAILABLE,
                     "Check the address, whether it is http or https, and that `reins serve` runs.",
                     "cannot reach the server %s: %s", http->client.server, why);
}

static enum error_kind kind_of_status(long status)
{
    if (status == 403)
        return ERR_DENIED;
    if (status == 404)
        return ERR_NOT_FOUND;
    if (status == 409)
        return ERR_CONFLICT;
    if (status == 408 || status == 429 || (status >= 502 && status <= 504))
        return ERR_UNAVAILABLE;
    return status >= 300 && status < 500 ? ERR_USAGE : ERR_FAILED;
}

static const char *remedy_of_status(const struct http_client *http, bool is_explained)
{
    long status = http->status;
    if (status == 401 && http->has_saved_token)
        return "Run `reins login` again.";
    if (status == 401)
        return "Check REINS_TOKEN; `reins user token` on the server makes a new one.";
    if (status >= 300 && status < 400)
        return "A redirect is never followed. Give --server the address that it leads to.";
    if (is_explained)
        return NULL;
    return status >= 500 ? "Try again later, or look at the server's log."
                         : "Check that this is the address of a reins server.";
}

int server_link_refused(struct http_client *http, const struct buf *body, struct error *err)
{
    cJSON *reply = json_parse(buf_text(body), body->size);
    char *message = xstrdup(json_string(json_get(reply, "error"), "message", NULL));
    const char *remedy = remedy_of_status(http, message);
    enum error_kind kind = kind_of_status(http->status);
    if (message) {
        text_redact(message, or_empty(http->token));
        error_fill(err, kind, remedy, "%s", message);
    } else {
        error_fill(err, kind, remedy, "the server %s answered with HTTP %ld", http->client.server,
                   http->status);
    }
    free(message);
    cJSON_Delete(reply);
    return client_note_refusal(&http->client, err);
}

static bool is_accepted(struct http_client *http)
{
    curl_easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &http->status);
    return http->status / 100 == 2;
}

static size_t on_receive(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct exchange *exchange = context;
    const struct server_link_request *request = exchange->request;
    if (!is_accepted(exchange->http)) {
        buf_add(&exchange->refusal, bytes, size);
        return exchange->refusal.size > MAX_REFUSAL ? 0 : size;
    }
    exchange->was_aborted =
        request->receive && request->receive(request->context, bytes, size, exchange->err) < 0;
    return exchange->was_aborted ? 0 : size;
}

static size_t on_send(char *out, size_t one, size_t room, void *context)
{
    (void)one;
    struct exchange *exchange = context;
    struct buf *piece = &exchange->piece;
    if (exchange->piece_sent == piece->size) {
        exchange->piece_sent = 0;
        buf_resize(piece, 0);
        exchange->was_aborted =
            blob_reader_fill(exchange->request->more, piece, 1, exchange->err) < 0;
    }
    if (exchange->was_aborted)
        return CURL_READFUNC_ABORT;
    size_t size = MIN(room, piece->size - exchange->piece_sent);
    memcpy(out, buf_text(piece) + exchange->piece_sent, size);
    exchange->piece_sent += size;
    return size;
}

static void set_body(CURL *handle, struct exchange *exchange)
{
    const struct server_link_request *request = exchange->request;
    const void *body = request->size ? request->body : "";
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     (curl_off_t)(request->size + request->more_size));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->more ? NULL : body);
    if (!request->more)
        return;
    buf_add(&exchange->piece, body, request->size);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, on_send);
    curl_easy_setopt(handle, CURLOPT_READDATA, exchange);
}

static struct curl_slist *add_header(struct curl_slist *headers, char *owned)
{
    headers = curl_slist_append(headers, owned);
    free(owned);
    return headers;
}

static struct curl_slist *make_headers(const struct http_client *http,
                                       const struct server_link_request *request)
{
    struct curl_slist *headers = NULL;
    if (http->token)
        headers = add_header(NULL, xformat("Authorization: Bearer %s", http->token));
    if (request->type)
        headers = add_header(headers, xformat("Content-Type: %s", request->type));
    return request->header ? curl_slist_append(headers, request->header) : headers;
}

int server_link_send(struct http_client *http, const struct server_link_request *request,
                     struct error *err)
{
    struct exchange exchange = {.http = http, .request = request, .err = err};
    struct curl_slist *headers = make_headers(http, request);
    CURL *handle = server_link_handle(http, request->path);
    curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    if (request->type)
        set_body(handle, &exchange);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &exchange);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, IDLE_TIMEOUT_S);
    if (request->on_tick)
        watch_progress(handle, request);
    CURLcode code = curl_easy_perform(handle);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, NULL);
    int result = 0;
    if (!is_accepted(http) && http->status >= 300)
        result = server_link_refused(http, &exchange.refusal, err);
    else if (code != CURLE_OK)
        result = exchange.was_aborted ? -1 : server_link_unreachable(http, code, err);
    http->is_unavailable = result < 0 && !exchange.was_aborted && err->kind == ERR_UNAVAILABLE;
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    buf_release(&exchange.refusal);
    buf_release(&exchange.piece);
    return result;
}

bool outage_is_the_cause(const struct http_client *http, const struct error *err)
{
    return err->kind == ERR_UNAVAILABLE && http->is_unavailable;
}

bool outage_wait_and_retry(struct outage *outage, const struct http_client *http,
                           const struct error *err)
{
    if (!outage_is_the_cause(http, err))
        return false;
    if (!outage->since) {
        struct error warning;
        *outage = (struct outage){clock_steady(), MIN_PAUSE_S};
        error_fill(&warning, err->kind, "Trying again for up to 10 minutes.", "warning: %s",
                   err->cause);
        print_error(&warning);
    }
    poll(NULL, 0, (int)(outage->pause * 1000));
    outage->pause = MIN(outage->pause * 2, MAX_PAUSE_S);
    return clock_steady() < outage->since + OUTAGE_TIMEOUT_S;
}
