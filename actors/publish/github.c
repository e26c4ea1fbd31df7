/* Creates and updates pull requests through GitHub's REST API. */
#include <curl/curl.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>

#include "actors/publish/internal.h"
#include "actors/runtime/http_blocking.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "config/secret_cache.h"

#define TIMEOUT_S 60
/* GitHub says to wait a minute if a rate-limit response gives no time. Its longest window is an
 * hour. */
#define DEFAULT_PAUSE_S 60
#define MAX_PAUSE_S 3700
#define CHECKSUM_MARKER "\n<!-- reins "

/* The end of a rate-limit pause is kept in a file, so that it applies to all jobs and processes
 * that share the state folder. */
static char *pause_path(const struct publish_context *p)
{
    struct hash hash = hash_of(p->api, strlen(p->api));
    return xformat("%s/clones/pause-%.16s", p->request->store->folder, hash_hex(&hash).text);
}

static int pause_error(double seconds, struct error *err)
{
    return error_set(err, ERR_UNAVAILABLE, "Nothing is lost; try again then.",
                     "GitHub's rate limit lasts for another %.0f s", ceil(seconds));
}

int github_check_pause(const struct publish_context *p, struct error *err)
{
    struct buf text = {0};
    char *path = pause_path(p);
    file_read_at(AT_FDCWD, path, 0, KIB, &text);
    double left = strtod(buf_text(&text), NULL) - clock_wall();
    buf_release(&text);
    free(path);
    return left > 0 && left <= MAX_PAUSE_S ? pause_error(left, err) : 0;
}

static int start_pause(const struct publish_context *p, const struct http_exchange *exchange,
                       struct error *err)
{
    double seconds = DEFAULT_PAUSE_S;
    if (exchange->retry_after >= 0)
        seconds = exchange->retry_after;
    else if (exchange->remaining == 0 && exchange->reset >= 0)
        seconds = exchange->reset - clock_wall();
    seconds = fmin(fmax(seconds, 1), MAX_PAUSE_S - 1);
    char *path = pause_path(p), *text = xformat("%.3f", clock_wall() + seconds);
    if (file_replace(path, 0600, text, strlen(text), err) < 0)
        log_failure(LOG_WARN, err, "cannot record GitHub's rate limit");
    free(path);
    free(text);
    return pause_error(seconds, err);
}

static void add_error_message(struct buf *out, const cJSON *reply)
{
    struct buf text = {0};
    const cJSON *item;
    buf_puts(&text, json_string(reply, "message", "no reason given"));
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
}

static const char *remedy_for(long status)
{
    if (status >= 500)
        return "Nothing is lost; try again.";
    if (status < 400)
        return "If the repository has moved, give the project its new URL.";
    return status == 422 ? NULL : "Check that the token is valid, and may write pull requests.";
}

static int explain_failure(const struct publish_context *p, const struct http_exchange *exchange,
                           const cJSON *reply, struct error *err)
{
    struct buf message = {0};
    add_error_message(&message, reply);
    if (exchange->status == 429 ||
        (exchange->status == 403 && (exchange->remaining == 0 || exchange->retry_after >= 0 ||
                                     strstr(buf_text(&message), "rate limit"))))
        start_pause(p, exchange, err);
    else
        error_fill(
            err, exchange->status >= 500 || exchange->status < 300 ? ERR_UNAVAILABLE : ERR_CONFLICT,
            remedy_for(exchange->status), "GitHub responded with %ld: %s", exchange->status,
            buf_text(&message));
    buf_release(&message);
    return -1;
}

/* `path_suffix` follows ".../pulls" in the URL. Takes ownership of `body`, which may be NULL.
 * Returns the reply, or NULL. */
static cJSON *call_api(const struct publish_context *p, const char *method, const char *path_suffix,
                       cJSON *body, struct error *err)
{
    char *url = xformat("%s%srepos/%s/pulls%s", p->api, ends_with(p->api, "/") ? "" : "/", p->name,
                        path_suffix);
    char *text = body ? json_text(body) : NULL;
    struct http_exchange exchange = {method, url, text, .timeout_s = TIMEOUT_S,
                                     .cancelled = p->cancelled};
    list_add_all(&exchange.headers, "Accept: application/vnd.github+json",
                 "X-GitHub-Api-Version: 2022-11-28", NULL);
    list_take(&exchange.headers, xformat("Authorization: Bearer %s", p->token));
    int result = http_exchange_run(&exchange, err);
    cJSON *reply = json_parse(buf_text(&exchange.reply), exchange.reply.size);
    if (result < 0)
        error_context(err, "cannot reach GitHub's API");
    else if (exchange.status / 100 != 2 || !reply)
        result = explain_failure(p, &exchange, reply, err);
    http_exchange_release(&exchange);
    cJSON_Delete(body);
    free(text);
    free(url);
    if (result == 0)
        return reply;
    cJSON_Delete(reply);
    return NULL;
}

/* Finds the branch's open pull request, or else one that was closed with this same commit. Sets
 * *found to NULL if there is neither. */
static int find_pull_request(const struct publish_context *p, cJSON **found, struct error *err)
{
    char *branch = curl_easy_escape(NULL, p->branch, 0);
    char *query = xformat("?state=all&per_page=100&head=%.*s%%3A%s", (int)strcspn(p->name, "/"),
                          p->name, branch);
    cJSON *all = call_api(p, "GET", query, NULL, err), *pull, *best = NULL;
    int result = all ? 0 : -1;
    cJSON_ArrayForEach(pull, all) {
        const cJSON *head = json_get(pull, "head");
        if (streq(json_string(head, "ref", ""), p->branch) &&
            (streq(json_string(pull, "state", ""), "open") ||
             (!best && streq(json_string(head, "sha", ""), p->commit))))
            best = pull;
    }
    *found = best ? cJSON_DetachItemViaPointer(all, best) : NULL;
    cJSON_Delete(all);
    curl_free(branch);
    free(query);
    return result;
}

/* Appends a hash of the title, target and text, so that reins can later tell whether someone has
 * edited them. */
static char *with_checksum(const char *title, const char *target, const char *text, size_t size)
{
    char *all = xformat("%s\n%s\n%.*s", title, target, (int)size, text);
    struct hash hash = hash_of(all, strlen(all));
    free(all);
    return xformat("%.*s" CHECKSUM_MARKER "%.16s -->", (int)size, text, hash_hex(&hash).text);
}

static bool is_unedited(const cJSON *pull)
{
    const char *body = json_string(pull, "body", ""), *marker = NULL;
    for (const char *at = body; (at = strstr(at, CHECKSUM_MARKER)); at++)
        marker = at;
    if (!marker)
        return false;
    char *expected = with_checksum(json_string(pull, "title", ""),
                                   json_string(json_get(pull, "base"), "ref", ""), body,
                                   (size_t)(marker - body));
    bool unedited = streq(expected, body);
    free(expected);
    return unedited;
}

static cJSON *pull_request_fields(const struct publish_context *p)
{
    cJSON *fields = cJSON_CreateObject();
    char *body = with_checksum(p->title, p->target, p->body, strlen(p->body));
    json_set_string(fields, "title", p->title);
    json_set_string(fields, "body", body);
    json_set_string(fields, "base", p->target);
    free(body);
    return fields;
}

/* A pull request that is closed, or that someone has edited, is left as it is. */
static int update_pull_request(const struct publish_context *p, const cJSON *pull,
                               struct error *err)
{
    char path_suffix[32];
    if (!streq(json_string(pull, "state", ""), "open") || !is_unedited(pull))
        return 0;
    snprintf(path_suffix, sizeof path_suffix, "/%lld", (long long)json_count(pull, "number", 0));
    cJSON *reply = call_api(p, "PATCH", path_suffix, pull_request_fields(p), err);
    int result = reply ? 0 : -1;
    cJSON_Delete(reply);
    return result;
}

/* GitHub refuses if another process has just created the pull request, so after a refusal it is
 * looked up again. */
static int create_pull_request(const struct publish_context *p, cJSON **pull, struct error *err)
{
    struct error lookup_err;
    cJSON *fields = pull_request_fields(p);
    json_set_string(fields, "head", p->branch);
    json_set_bool(fields, "draft", p->settings.draft);
    *pull = call_api(p, "POST", "", fields, err);
    if (!*pull && err->kind == ERR_CONFLICT && find_pull_request(p, pull, &lookup_err) < 0)
        log_failure(LOG_DEBUG, &lookup_err, "cannot look for an existing pull request");
    return *pull ? 0 : -1;
}

int github_open_pull_request(struct publish_context *p, struct error *err)
{
    cJSON *pull = NULL;
    int result = find_pull_request(p, &pull, err);
    if (result == 0)
        result = pull ? update_pull_request(p, pull, err) : create_pull_request(p, &pull, err);
    const char *url = json_string(pull, "html_url", "");
    if (result == 0 && !starts_with(url, "https://") && !starts_with(url, "http://"))
        result = error_set(err, ERR_CONFLICT, "Check the host's \"api\".",
                           "GitHub's response has no pull request URL");
    p->pr_url = xstrdup(url);
    cJSON_Delete(pull);
    return result;
}
