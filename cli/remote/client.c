#include "cli/remote/client.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>

#include "actors/runtime/http.h"
#include "base/file.h"
#include "base/plain_http.h"
#include "base/text.h"
#include "config/url_host.h"

#define MAX_REPLY (512 * MIB)
#define MAX_REFUSAL (64 * KIB)
#define SILENCE_S 300L

struct exchange {
    struct client *client;
    const struct client_request *request;
    struct buf refusal;
    struct error *err;
    bool given_up; /* by `receive`, which has filled `err` */
};

static atomic_bool signalled;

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

static int read_token(struct client *client, struct error *err)
{
    struct buf token = {0};
    const char *given = getenv("REINS_TOKEN");
    buf_puts(&token, given ? given : "");
    buf_trim(&token);
    client->token = buf_detach(&token);
    if (!*client->token)
        return error_set(err, ERR_USAGE,
                         "Set it to the token that `reins user add` printed on the server.",
                         "REINS_TOKEN is not set");
    for (const char *at = client->token; *at; at++)
        if (!isgraph((uint8_t)*at))
            return error_set(err, ERR_USAGE, "Set it to the token alone.",
                             "REINS_TOKEN has a space or a character that no token has");
    return 0;
}

int client_open(struct client *client, const char *url, struct error *err)
{
    *client = (struct client){.url = xstrdup(url), .cancelled = &signalled};
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (check_url(url, err) < 0 || read_token(client, err) < 0)
        return -1;
    while (ends_with(client->url, "/"))
        client->url[strlen(client->url) - 1] = '\0';
    client->handle = http_handle(client->url, NULL, NULL);
    curl_easy_setopt(client->handle, CURLOPT_ERRORBUFFER, client->problem);
    return 0;
}

void client_close(struct client *client)
{
    curl_easy_cleanup(client->handle);
    curl_global_cleanup();
    free(client->url);
    free(client->token);
}

void on_stop_signals(void (*handler)(int number))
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
    (void)context, (void)to_get, (void)got, (void)to_send, (void)sent;
    return signalled;
}

void client_stop_on_signal(struct client *client)
{
    curl_easy_setopt(client->handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(client->handle, CURLOPT_NOPROGRESS, 0L);
    on_stop_signals(note_signal);
}

CURL *client_handle(struct client *client, const char *path)
{
    char *url = xformat("%s%s", client->url, path);
    curl_easy_setopt(client->handle, CURLOPT_URL, url);
    curl_easy_setopt(client->handle, CURLOPT_PATH_AS_IS, 1L);
    free(url);
    client->status = 0;
    client->problem[0] = '\0';
    return client->handle;
}

int client_unreachable(const struct client *client, CURLcode code, struct error *err)
{
    const char *why = *client->problem ? client->problem : curl_easy_strerror(code);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return error_set(err, ERR_FAILED,
                         "Check the address, or point SSL_CERT_FILE at the certificate that signed "
                         "the server's.",
                         "cannot trust the server %s: %s", client->url, why);
    return error_set(err, ERR_UNAVAILABLE,
                     "Check the address, whether it is http or https, and that `reins serve` runs.",
                     "cannot reach the server %s: %s", client->url, why);
}

static enum error_kind kind_of_status(long status)
{
    if (status == 408 || status == 429 || (status >= 502 && status <= 504))
        return ERR_UNAVAILABLE;
    return status >= 300 && status < 500 ? ERR_USAGE : ERR_FAILED;
}

static const char *remedy_of_status(long status, bool is_explained)
{
    if (status == 401)
        return "Check REINS_TOKEN; `reins user token` on the server makes a new one.";
    if (status >= 300 && status < 400)
        return "A redirect is never followed. Give --server the address that it leads to.";
    if (is_explained)
        return NULL;
    return status >= 500 ? "Try again later, or look at the server's log."
                         : "Check that this is the address of a reins server.";
}

int client_refused(const struct client *client, const struct buf *body, struct error *err)
{
    cJSON *reply = json_parse(buf_text(body), body->size);
    char *message = xstrdup(json_string(json_get(reply, "error"), "message", NULL));
    const char *remedy = remedy_of_status(client->status, message);
    enum error_kind kind = kind_of_status(client->status);
    if (message) {
        text_redact(message, client->token);
        error_fill(err, kind, remedy, "%s", message);
    } else {
        error_fill(err, kind, remedy, "the server %s answered with HTTP %ld", client->url,
                   client->status);
    }
    free(message);
    cJSON_Delete(reply);
    return -1;
}

static bool is_accepted(struct client *client)
{
    curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &client->status);
    return client->status / 100 == 2;
}

static size_t on_receive(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct exchange *exchange = context;
    const struct client_request *request = exchange->request;
    if (!is_accepted(exchange->client)) {
        buf_add(&exchange->refusal, bytes, size);
        return exchange->refusal.size > MAX_REFUSAL ? 0 : size;
    }
    exchange->given_up =
        request->receive && request->receive(request->context, bytes, size, exchange->err) < 0;
    return exchange->given_up ? 0 : size;
}

static struct curl_slist *add_header(struct curl_slist *headers, char *owned)
{
    headers = curl_slist_append(headers, owned);
    free(owned);
    return headers;
}

static struct curl_slist *make_headers(const struct client *client,
                                       const struct client_request *request)
{
    struct curl_slist *headers =
        add_header(NULL, xformat("Authorization: Bearer %s", client->token));
    if (request->type)
        headers = add_header(headers, xformat("Content-Type: %s", request->type));
    return request->header ? curl_slist_append(headers, request->header) : headers;
}

int client_send(struct client *client, const struct client_request *request, struct error *err)
{
    struct exchange exchange = {.client = client, .request = request, .err = err};
    struct curl_slist *headers = make_headers(client, request);
    CURL *handle = client_handle(client, request->path);
    curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    if (request->type) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->size ? request->body : "");
    }
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &exchange);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, SILENCE_S);
    CURLcode code = curl_easy_perform(handle);
    int result = 0;
    if (!is_accepted(client) && client->status >= 300)
        result = client_refused(client, &exchange.refusal, err);
    else if (code != CURLE_OK)
        result = exchange.given_up ? -1 : client_unreachable(client, code, err);
    client->is_away = result < 0 && !exchange.given_up && err->kind == ERR_UNAVAILABLE;
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    buf_release(&exchange.refusal);
    return result;
}

static int collect(void *context, const char *bytes, size_t size, struct error *err)
{
    struct buf *out = context;
    if (out->size + size > MAX_REPLY)
        return error_set(err, ERR_FAILED, NULL, "the server's reply is longer than 512 MiB");
    buf_add(out, bytes, size);
    return 0;
}

static cJSON *ask(struct client *client, struct client_request request, struct error *err)
{
    struct buf text = {0};
    cJSON *reply = NULL;
    request.receive = collect;
    request.context = &text;
    if (client_send(client, &request, err) == 0 &&
        !cJSON_IsObject(reply = json_parse(buf_text(&text), text.size))) {
        error_fill(err, ERR_FAILED, "Check that this is the address of a reins server.",
                   "the reply of %s is not a JSON object", client->url);
        cJSON_Delete(reply);
        reply = NULL;
    }
    buf_release(&text);
    return reply;
}

cJSON *client_json(struct client *client, const char *method, const char *path, const cJSON *body,
                   struct error *err)
{
    char *text = body ? json_text(body) : xstrdup("{}");
    struct client_request request = {
        .method = method, .path = path, .body = text, .size = strlen(text)};
    request.type = body || streq(method, "POST") ? "application/json" : NULL;
    cJSON *reply = ask(client, request, err);
    free(text);
    return reply;
}

cJSON *client_send_bytes(struct client *client, const char *method, const char *path,
                         const void *bytes, size_t size, struct error *err)
{
    struct client_request request = {.method = method, .path = path, .body = bytes, .size = size};
    request.type = "application/octet-stream";
    return ask(client, request, err);
}

int client_get_bytes(struct client *client, const char *path, struct buf *out, struct error *err)
{
    struct client_request request = {
        .method = "GET", .path = path, .receive = collect, .context = out};
    return client_send(client, &request, err);
}

static int write_draft(void *context, const char *bytes, size_t size, struct error *err)
{
    const struct draft *draft = context;
    return file_write_all(draft->fd, bytes, size) < 0
               ? error_errno(err, "cannot write %s", draft->path)
               : 0;
}

int client_download(struct client *client, const char *path, const char *file, struct error *err)
{
    struct draft draft;
    struct client_request request = {
        .method = "GET", .path = path, .receive = write_draft, .context = &draft};
    if (draft_open(&draft, file, 0666, err) < 0)
        return -1;
    if (client_send(client, &request, err) == 0)
        return draft_commit(&draft, err);
    draft_discard(&draft);
    return -1;
}

void client_add_escaped(struct buf *path, const char *text)
{
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        buf_printf(path, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}

void client_add_query(struct buf *path, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(path, "%c%s=", strchr(buf_text(path), '?') ? '&' : '?', name);
    client_add_escaped(path, value);
}
