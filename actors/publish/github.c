/* Pull requests, through GitHub's REST API. */
#include <curl/curl.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>

#include "actors/publish/internal.h"
#include "actors/runtime/http_blocking.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "config/secret_cache.h"

#define TIMEOUT_S 60
/* GitHub asks for a minute where it names no time. Its longest window is an hour. */
#define PAUSE_S 60
#define MAX_PAUSE_S 3700
#define SEAL "\n<!-- reins "

/* A file, so that the pause holds for all jobs and processes of the state. */
static char *pause_path(const struct publishing *p)
{
    struct hash hash = hash_of(p->api, strlen(p->api));
    return xformat("%s/clones/pause-%.16s", p->order->store->folder, hash_hex(&hash).text);
}

static int pause_error(double seconds, struct error *err)
{
    return error_set(err, ERR_UNAVAILABLE, "Nothing is lost; try again then.",
                     "GitHub's rate limit holds for another %.0f s", ceil(seconds));
}

int github_check_pause(const struct publishing *p, struct error *err)
{
    struct buf text = {0};
    char *path = pause_path(p);
    file_read_at(AT_FDCWD, path, 0, KIB, &text);
    double left = strtod(buf_text(&text), NULL) - clock_wall();
    buf_release(&text);
    free(path);
    return left > 0 && left <= MAX_PAUSE_S ? pause_error(left, err) : 0;
}

static int start_pause(const struct publishing *p, const struct http_exchange *x, struct error *err)
{
    double seconds = x->retry_after >= 0                  ? x->retry_after
                     : x->remaining == 0 && x->reset >= 0 ? x->reset - clock_wall()
                                                          : PAUSE_S;
    seconds = fmin(fmax(seconds, 1), MAX_PAUSE_S - 1);
    char *path = pause_path(p), *text = xformat("%.3f", clock_wall() + seconds);
    file_replace(path, 0600, text, strlen(text), err);
    free(path);
    free(text);
    return pause_error(seconds, err);
}

static void add_complaint(struct buf *out, const cJSON *reply)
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

static int explain(const struct publishing *p, const struct http_exchange *x, const cJSON *reply,
                   struct error *err)
{
    struct buf complaint = {0};
    add_complaint(&complaint, reply);
    if (x->status == 429 || (x->status == 403 && (x->remaining == 0 || x->retry_after >= 0 ||
                                                  strstr(buf_text(&complaint), "rate limit"))))
        start_pause(p, x, err);
    else
        error_fill(err, x->status >= 500 || x->status < 300 ? ERR_UNAVAILABLE : ERR_CONFLICT,
                   remedy_for(x->status), "GitHub answers %ld: %s", x->status,
                   buf_text(&complaint));
    buf_release(&complaint);
    return -1;
}

/* `rest` follows ".../pulls". It frees `body`, which may be NULL. */
static cJSON *ask(const struct publishing *p, const char *method, const char *rest, cJSON *body,
                  struct error *err)
{
    char *url =
        xformat("%s%srepos/%s/pulls%s", p->api, ends_with(p->api, "/") ? "" : "/", p->name, rest);
    char *text = body ? json_text(body) : NULL;
    struct http_exchange x = {method, url, text, .timeout_s = TIMEOUT_S, .cancelled = p->cancelled};
    list_add_all(&x.headers, "Accept: application/vnd.github+json",
                 "X-GitHub-Api-Version: 2022-11-28", NULL);
    list_take(&x.headers, xformat("Authorization: Bearer %s", p->token));
    int result = http_exchange_run(&x, err);
    cJSON *reply = json_parse(buf_text(&x.reply), x.reply.size);
    if (result < 0)
        error_context(err, "cannot reach GitHub's API");
    else if (x.status / 100 != 2 || !reply)
        result = explain(p, &x, reply, err);
    http_exchange_release(&x);
    cJSON_Delete(body);
    free(text);
    free(url);
    if (result == 0)
        return reply;
    cJSON_Delete(reply);
    return NULL;
}

/* The open one, or else one that was closed with this very commit. *found stays NULL if none is. */
static int find(const struct publishing *p, cJSON **found, struct error *err)
{
    char *branch = curl_easy_escape(NULL, p->branch, 0);
    char *query = xformat("?state=all&per_page=100&head=%.*s%%3A%s", (int)strcspn(p->name, "/"),
                          p->name, branch);
    cJSON *all = ask(p, "GET", query, NULL, err), *pull, *best = NULL;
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

/* A body ends in a hash of what reins wrote, by which it later knows that nobody has edited it. */
static char *sealed(const char *title, const char *target, const char *text, size_t size)
{
    char *all = xformat("%s\n%s\n%.*s", title, target, (int)size, text);
    struct hash hash = hash_of(all, strlen(all));
    free(all);
    return xformat("%.*s" SEAL "%.16s -->", (int)size, text, hash_hex(&hash).text);
}

static bool is_unedited(const cJSON *pull)
{
    const char *body = json_string(pull, "body", ""), *seal = NULL;
    for (const char *at = body; (at = strstr(at, SEAL)); at++)
        seal = at;
    char *expected =
        seal ? sealed(json_string(pull, "title", ""),
                      json_string(json_get(pull, "base"), "ref", ""), body, (size_t)(seal - body))
             : NULL;
    bool unedited = streq(expected, body);
    free(expected);
    return unedited;
}

static cJSON *describe(const struct publishing *p)
{
    cJSON *fields = cJSON_CreateObject();
    char *body = sealed(p->title, p->target, p->body, strlen(p->body));
    json_set_string(fields, "title", p->title);
    json_set_string(fields, "body", body);
    json_set_string(fields, "base", p->target);
    free(body);
    return fields;
}

static int update(const struct publishing *p, const cJSON *pull, struct error *err)
{
    char rest[32];
    if (!streq(json_string(pull, "state", ""), "open") || !is_unedited(pull))
        return 0;
    snprintf(rest, sizeof rest, "/%lld", (long long)json_count(pull, "number", 0));
    cJSON *reply = ask(p, "PATCH", rest, describe(p), err);
    int result = reply ? 0 : -1;
    cJSON_Delete(reply);
    return result;
}

/* A refusal may mean that another process was first, so it is followed by a second look. */
static int create(const struct publishing *p, cJSON **pull, struct error *err)
{
    struct error ignored;
    cJSON *fields = describe(p);
    json_set_string(fields, "head", p->branch);
    json_set_bool(fields, "draft", json_bool(p->settings, "draft", false));
    if (!(*pull = ask(p, "POST", "", fields, err)) && err->kind == ERR_CONFLICT)
        find(p, pull, &ignored);
    return *pull ? 0 : -1;
}

int github_open_pull_request(struct publishing *p, struct error *err)
{
    cJSON *pull = NULL;
    int result = find(p, &pull, err) < 0 ? -1 : pull ? update(p, pull, err) : create(p, &pull, err);
    const char *url = json_string(pull, "html_url", "");
    if (result == 0 && !starts_with(url, "https://") && !starts_with(url, "http://"))
        result = error_set(err, ERR_CONFLICT, "Check the host's \"api\".",
                           "the answer names no pull request");
    p->pr_url = xstrdup(url);
    cJSON_Delete(pull);
    return result;
}
