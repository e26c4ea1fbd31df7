/* Requests to a forge's API: errors, rate limits, retries and paging. */
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/stat.h>

#include "actors/forge/internal.h"
#include "actors/runtime/http_blocking.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/plain_http.h"
#include "base/text.h"
#include "config/secret_cache.h"

#define TIMEOUT_S 60
/* GitHub says to wait a minute if a rate-limit response gives no time. Its longest window is an
 * hour. */
#define DEFAULT_PAUSE_S 60
#define MAX_PAUSE_S 3700
#define MAX_READ_ATTEMPTS 3
#define RETRY_DELAY_MS 100
/* A read that took longer to fail is not tried again, since it holds a worker. */
#define MAX_RETRY_S 5
#define MAX_PAGES 1000
#define MAX_LIST_BYTES (128 * MIB)
#define MAX_REDIRECTS 3

/* The end of a rate-limit pause is kept in a file, so that it applies to all jobs and processes
 * that share the state folder. */
static char *pause_path(const struct forge *forge)
{
    struct hash hash = hash_of(forge->api, strlen(forge->api));
    return xformat("%s/clones/pause-%.16s", forge->state_folder, hash_hex(&hash).text);
}

static int pause_error(const struct forge *forge, double seconds, struct error *err)
{
    return error_set(err, ERR_UNAVAILABLE, "Nothing is lost; try again then.",
                     "%s's rate limit lasts for another %.0f s", forge->kind->title, ceil(seconds));
}

int forge_check_pause(const struct forge *forge, struct error *err)
{
    struct buf text = {0};
    char *path = pause_path(forge);
    file_read_at(AT_FDCWD, path, 0, KIB, &text);
    double left = strtod(buf_text(&text), NULL) - clock_wall();
    buf_release(&text);
    free(path);
    return left > 0 && left <= MAX_PAUSE_S ? pause_error(forge, left, err) : 0;
}

static int start_pause(const struct forge *forge, const struct http_exchange *exchange,
                       struct error *err)
{
    double seconds = DEFAULT_PAUSE_S;
    if (exchange->retry_after >= 0)
        seconds = exchange->retry_after;
    else if (exchange->remaining == 0 && exchange->reset >= 0)
        seconds = exchange->reset - clock_wall();
    seconds = fmin(fmax(seconds, 1), MAX_PAUSE_S - 1);
    char *path = pause_path(forge), *text = xformat("%.3f", clock_wall() + seconds);
    char *folder = xformat("%s/clones", forge->state_folder);
    mkdir(folder, 0700);
    if (file_replace(path, 0600, text, strlen(text), err) < 0)
        log_failure(LOG_WARN, err, "cannot record %s's rate limit", forge->kind->title);
    free(folder);
    free(path);
    free(text);
    return pause_error(forge, seconds, err);
}

/* GitLab's "message" may be a list or an object, and its OAuth errors have none. */
static void add_reason(struct buf *out, const cJSON *reply)
{
    const cJSON *message = json_get(reply, "message");
    const char *other = json_string(reply, "error", "no reason given");
    if (message && !cJSON_IsString(message))
        json_print(out, message);
    else
        buf_puts(out,
                 json_string(reply, "message", json_string(reply, "error_description", other)));
}

static void add_error_message(struct buf *out, const struct buf *body)
{
    struct buf text = {0};
    cJSON *reply = json_parse(buf_text(body), body->size), *item;
    add_reason(&text, reply);
    cJSON_ArrayForEach(item, json_get(reply, "errors")) {
        if (json_get(item, "field") && !json_get(item, "message"))
            buf_printf(&text, "; %s: %s", json_string(item, "field", ""),
                       json_string(item, "code", ""));
        else
            buf_printf(&text, "; %s",
                       cJSON_IsString(item) ? item->valuestring : json_string(item, "message", ""));
    }
    secrets_redact(text.data, text.size);
    text_one_line(out, buf_text(&text), 600);
    buf_release(&text);
    cJSON_Delete(reply);
}

static enum error_kind kind_for(long status, const char **remedy)
{
    *remedy = NULL;
    if (status >= 500 || status < 300 || status == 408) {
        *remedy = "Nothing is lost; try again.";
        return ERR_UNAVAILABLE;
    }
    if (status == 401) {
        *remedy = "The host's token is wrong or has expired. Replace it.";
        return ERR_DENIED;
    }
    if (status == 403) {
        *remedy = "Check that the token has the rights that docs/forges.md lists.";
        return ERR_DENIED;
    }
    if (status == 404 || status == 410) {
        *remedy = "Check the repository's URL, and that the token may see it.";
        return ERR_NOT_FOUND;
    }
    if (status < 400)
        *remedy = "If the repository has moved, give the project its new URL.";
    return ERR_CONFLICT;
}

static int explain_failure(const struct forge *forge, const struct http_exchange *exchange,
                           struct error *err)
{
    struct buf message = {0};
    const char *remedy;
    enum error_kind kind = kind_for(exchange->status, &remedy);
    add_error_message(&message, &exchange->reply);
    if (exchange->status == 429 ||
        (exchange->status == 403 && (exchange->remaining == 0 || exchange->retry_after >= 0 ||
                                     strstr(buf_text(&message), "rate limit"))))
        start_pause(forge, exchange, err);
    else
        error_fill(err, kind, remedy, "%s responded with %ld: %s", forge->kind->title,
                   exchange->status, buf_text(&message));
    if (err->kind == ERR_DENIED && forge->kind->forget_token && forge->kind->forget_token(forge) &&
        exchange->status == 401) {
        err->kind = ERR_UNAVAILABLE;
        error_remedy(err, "Nothing is lost; the next try uses a new token.");
    }
    buf_release(&message);
    return -1;
}

static bool is_brief_outage(const struct http_exchange *exchange, int result,
                            const struct error *err)
{
    if (result < 0)
        return err->kind == ERR_UNAVAILABLE;
    return exchange->status >= 502 && exchange->status <= 504 && exchange->retry_after < 0;
}

/* Fails only if no reply came. */
static int run(const struct forge *forge, struct http_exchange *exchange, struct error *err)
{
    double start = clock_steady();
    exchange->timeout_s = TIMEOUT_S;
    exchange->cancelled = forge->cancelled;
    for (int attempt = 1;; attempt++) {
        int result = http_exchange_run(exchange, err);
        if (!streq(exchange->method, "GET") || !is_brief_outage(exchange, result, err) ||
            attempt == MAX_READ_ATTEMPTS || clock_steady() - start > MAX_RETRY_S) {
            if (result < 0)
                error_context(err, "cannot reach %s's API", forge->kind->title);
            return result;
        }
        poll(NULL, 0, RETRY_DELAY_MS * attempt * attempt);
    }
}

METRIC(requests, .name = "reins_forge_requests_total", .help = "Requests to the APIs of forges.",
       .labels = {
           {.name = "outcome", .values = METRIC_VALUES("answered", "refused", "unavailable")}});

/* A 404 or a 422 is an ordinary answer to some requests. */
static const char *outcome_of(int result, long status)
{
    if (result < 0 || status == 429 || status >= 500)
        return "unavailable";
    return status == 401 || status == 403 ? "refused" : "answered";
}

static int run_with_token(const struct forge *forge, struct http_exchange *exchange,
                          struct error *err)
{
    if (forge_check_pause(forge, err) < 0)
        return -1;
    forge->kind->add_headers(forge, &exchange->headers);
    int result = run(forge, exchange, err);
    metric_count(&requests, outcome_of(result, exchange->status));
    return result;
}

static cJSON *run_for_json(const struct forge *forge, struct http_exchange *exchange,
                           struct error *err)
{
    if (run_with_token(forge, exchange, err) < 0)
        return NULL;
    cJSON *reply = NULL;
    if (exchange->status / 100 == 2 && !exchange->reply.size && !streq(exchange->method, "GET"))
        reply = cJSON_CreateObject();
    else if (exchange->status / 100 == 2)
        reply = json_parse(buf_text(&exchange->reply), exchange->reply.size);
    if (!reply)
        explain_failure(forge, exchange, err);
    return reply;
}

__attribute__((format(printf, 2, 0))) static char *make_url(const struct forge *forge,
                                                            const char *path, va_list arguments)
{
    struct buf url = {0};
    buf_printf(&url, "%s/", forge->api);
    buf_vprintf(&url, path, arguments);
    return buf_detach(&url);
}

/* Frees `url`. */
static cJSON *call(const struct forge *forge, const char *method, char *url, const cJSON *body,
                   struct error *err)
{
    char *text = body ? json_text(body) : NULL;
    struct http_exchange exchange = {.method = method, .url = url, .body = text};
    cJSON *reply = run_for_json(forge, &exchange, err);
    http_exchange_release(&exchange);
    free(text);
    free(url);
    return reply;
}

cJSON *forge_get(const struct forge *forge, struct error *err, const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    char *url = make_url(forge, path, arguments);
    va_end(arguments);
    return call(forge, "GET", url, NULL, err);
}

cJSON *forge_send(const struct forge *forge, const char *method, cJSON *body, struct error *err,
                  const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    char *url = make_url(forge, path, arguments);
    va_end(arguments);
    cJSON *reply = call(forge, method, url, body, err);
    cJSON_Delete(body);
    return reply;
}

struct pager {
    char *first_url;
    const char *member;
    bool is_numbered;
    int page;     /* the last that was asked for */
    size_t count; /* of the items so far */
    size_t size;  /* of the replies so far */
    cJSON *items;
};

static char *next_numbered_url(const struct pager *pager)
{
    return xformat("%s%cpage=%d", pager->first_url, strchr(pager->first_url, '?') ? '&' : '?',
                   pager->page + 1);
}

/* Takes only the query of the link, so that the token cannot be led to another host, and so that a
 * server behind a proxy may be wrong about its own address. */
static char *next_linked_url(const struct pager *pager, const char *links)
{
    const char *relation = strstr(or_empty(links), "rel=\"next\"");
    const char *start = relation ? memrchr(links, '<', (size_t)(relation - links)) : NULL;
    if (!start)
        return NULL;
    const char *query = start + strcspn(start, "?>");
    return xformat("%.*s%.*s", (int)strcspn(pager->first_url, "?"), pager->first_url,
                   (int)strcspn(query, ">"), query);
}

/* Adds the page at *url, and replaces *url with the next one's, or NULL. */
static int read_page(const struct forge *forge, struct pager *pager, char **url, struct error *err)
{
    struct http_exchange exchange = {.method = "GET", .url = *url};
    cJSON *reply = run_for_json(forge, &exchange, err);
    cJSON *page = pager->member ? json_get(reply, pager->member) : reply;
    size_t before = pager->count;
    int result = reply ? 0 : -1;
    if (page && !cJSON_IsArray(page) && !cJSON_IsNull(page))
        result = error_set(err, ERR_CONFLICT, "Check the host's \"forge\" and \"api\".",
                           "%s's response is not a list", forge->kind->title);
    for (; result == 0 && page && page->child; pager->count++)
        cJSON_AddItemToArray(pager->items, cJSON_DetachItemViaPointer(page, page->child));
    pager->page++;
    pager->size += exchange.reply.size;
    free(*url);
    *url = NULL;
    if (!pager->is_numbered)
        *url = next_linked_url(pager, exchange.links);
    else if (pager->count > before && (double)pager->count != exchange.total_count)
        *url = next_numbered_url(pager);
    cJSON_Delete(reply);
    http_exchange_release(&exchange);
    return result;
}

static cJSON *read_pages(const struct forge *forge, struct pager *pager, struct error *err)
{
    char *url = pager->is_numbered ? next_numbered_url(pager) : xstrdup(pager->first_url);
    int result = 0;
    pager->items = cJSON_CreateArray();
    while (url && result == 0) {
        if (pager->page == MAX_PAGES || pager->size > MAX_LIST_BYTES)
            result = error_set(err, ERR_CONFLICT, NULL, "a list on %s has over %d pages or %d MiB",
                               forge->kind->title, MAX_PAGES, (int)(MAX_LIST_BYTES / MIB));
        else
            result = read_page(forge, pager, &url, err);
    }
    free(url);
    free(pager->first_url);
    if (result == 0)
        return pager->items;
    cJSON_Delete(pager->items);
    return NULL;
}

cJSON *forge_list(const struct forge *forge, const char *member, struct error *err,
                  const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    struct pager pager = {.first_url = make_url(forge, path, arguments), .member = member};
    va_end(arguments);
    return read_pages(forge, &pager, err);
}

cJSON *forge_list_numbered(const struct forge *forge, const char *member, struct error *err,
                           const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    struct pager pager = {
        .first_url = make_url(forge, path, arguments), .member = member, .is_numbered = true};
    va_end(arguments);
    return read_pages(forge, &pager, err);
}

/* The URL of a redirect is often signed, so it is treated as a secret. */
static bool may_follow(const struct forge *forge, const char *url)
{
    return starts_with(url, "https://") ||
           (plain_http_is_local(url) && plain_http_is_local(forge->api));
}

int forge_download(const struct forge *forge, struct buf *out, struct error *err, const char *path,
                   ...)
{
    va_list arguments;
    va_start(arguments, path);
    char *url = make_url(forge, path, arguments);
    va_end(arguments);
    struct http_exchange exchange = {.method = "GET", .url = url, .keeps_end = true};
    int result = run_with_token(forge, &exchange, err);
    for (int i = 0; result == 0 && i < MAX_REDIRECTS && exchange.location &&
                    may_follow(forge, exchange.location);
         i++) {
        string_set(&url, exchange.location);
        http_exchange_release(&exchange);
        exchange = (struct http_exchange){.method = "GET", .url = url, .keeps_end = true};
        result = run(forge, &exchange, err);
    }
    if (result == 0 && exchange.status / 100 != 2)
        result = explain_failure(forge, &exchange, err);
    if (result == 0)
        buf_add(out, buf_text(&exchange.reply), exchange.reply.size);
    http_exchange_release(&exchange);
    free(url);
    return result;
}
