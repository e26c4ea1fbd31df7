/* web_fetch: reads a URL from the server, under the network rules of the agent's VM. Its settings
 * have those as "rules". A user's agent may add "allowed_domains" or "blocked_domains". Each
 * redirect is checked like the first request. */
#include <strings.h>

#include "actors/broker/outbound.h"
#include "actors/tools/images.h"
#include "base/clock.h"
#include "base/html_text.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/url_host.h"
#include "store/audit.h"

#define MAX_RESULT_BYTES 100000
#define MAX_PAGE_BYTES (10 * MIB)
#define MAX_REDIRECTS 10

static bool is_in_domains(const char *host, const cJSON *domains)
{
    const cJSON *item;
    char domain[MAX_HOST];
    cJSON_ArrayForEach(item, domains) {
        if (!host_normalize(domain, item->valuestring, strlen(item->valuestring)) ||
            !ends_with(host, domain))
            continue;
        size_t before = strlen(host) - strlen(domain);
        if (!before || host[before - 1] == '.')
            return true;
    }
    return false;
}

static int check_domain(const cJSON *settings, const char *url, struct error *err)
{
    struct url_host target;
    const cJSON *allowed = json_get(settings, "allowed_domains");
    if (!url_host_parse(&target, url))
        return error_set(err, ERR_USAGE, "Give a whole URL that begins with https:// or http://.",
                         "this is not the URL of a web page");
    if (allowed && !is_in_domains(target.host, allowed))
        return error_set(err, ERR_DENIED, NULL, "%s is not among this tool's allowed domains",
                         target.host);
    if (is_in_domains(target.host, json_get(settings, "blocked_domains")))
        return error_set(err, ERR_DENIED, NULL, "%s is among this tool's blocked domains",
                         target.host);
    const cJSON *of_parent = json_get(settings, "of_parent"); /* see config/roster.c */
    return of_parent ? check_domain(of_parent, url, err) : 0;
}

static bool has_type(const struct outbound_request *page, const char *prefix)
{
    return !strncasecmp(or_empty(page->content_type), prefix, strlen(prefix));
}

/* Older pages are mostly in Latin-1. */
static void convert_to_utf8(struct outbound_request *page)
{
    struct buf *body = &page->reply, text = {0};
    const char *type = or_empty(page->content_type);
    if (!strcasestr(type, "iso-8859-1") && !strcasestr(type, "windows-1252"))
        return;
    for (const uint8_t *at = (const uint8_t *)buf_text(body); *at; at++) {
        if (*at >= 0x80)
            buf_putc(&text, 0xc0 | *at >> 6);
        buf_putc(&text, *at >= 0x80 ? *at & 0xbf : *at);
    }
    buf_release(body);
    *body = text;
}

static void show_text(struct tool_call *call, struct outbound_request *page)
{
    struct buf plain = {0}, safe = {0};
    convert_to_utf8(page);
    if (has_type(page, "text/html") || has_type(page, "application/xhtml"))
        html_text(&plain, buf_text(&page->reply));
    else
        buf_add(&plain, buf_text(&page->reply), page->reply.size);
    text_fold(&safe, buf_text(&plain), plain.size);
    secrets_redact(safe.data, safe.size);
    text_cap(&call->text, buf_text(&safe), safe.size, call->max_bytes);
    if (page->is_cut)
        buf_puts(&call->text, "\n[The page continues after these 10 MiB.]");
    buf_release(&plain);
    buf_release(&safe);
}

static void show(struct tool_call *call, struct outbound_request *page)
{
    const struct buf *body = &page->reply;
    bool is_image = page->status == 200 && has_type(page, "image/") && !has_type(page, "image/svg");
    bool is_binary = !is_image && (has_type(page, "application/pdf") ||
                                   text_is_binary(buf_text(body), body->size));
    json_set_number(call->extra, "http_status", (double)page->status);
    if (page->status >= 300 || is_binary)
        json_set_bool(call->extra, "error", true);
    if (page->status != 200 || !body->size)
        buf_printf(&call->text, "[HTTP %ld]\n", page->status);
    if (is_image)
        images_attach_file(call, body);
    else if (is_binary)
        buf_puts(&call->text, "[This is neither text nor an image. A command can download it.]");
    else
        show_text(call, page);
}

/* Replaces *url with the redirect's, or with NULL once the page is shown. */
static int fetch(struct tool_call *call, const struct outbound_origin *origin, char **url,
                 double timeout_s, struct error *err)
{
    struct outbound_request page = {
        .method = "GET", .url = *url, .timeout_s = timeout_s, .max_bytes = MAX_PAGE_BYTES};
    int result = check_domain(call->settings, *url, err);
    if (result == 0)
        result = outbound_send(origin, &page, err);
    if (result == 0 && !page.redirect)
        show(call, &page);
    string_set(url, page.redirect);
    outbound_request_release(&page);
    return result;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    const struct outbound_origin origin = {.store = call->memory_context->store,
                                           .job = call->memory_context->job,
                                           .who = AUDIT_MODEL,
                                           .rules = json_get(call->settings, "rules"),
                                           .cancelled = cancelled};
    double deadline = clock_steady() + tool_timeout_s(call->settings);
    char *url = xstrdup(json_string(call->arguments, "url", ""));
    int result = 0;
    for (int redirects = 0; url && result == 0; redirects++) {
        if (redirects > MAX_REDIRECTS)
            result = error_set(err, ERR_DENIED, NULL, "there were too many");
        else
            result = fetch(call, &origin, &url, deadline - clock_steady(), err);
        if (result < 0 && redirects)
            error_context(err, "a redirect was not followed");
    }
    free(url);
    /* A site that fails must not end the job. */
    if (result < 0 && err->kind != ERR_CANCELLED)
        err->kind = ERR_DENIED;
    return result;
}

static const char definition[] =
    "{\"description\":\"Fetch a URL and return its content. A web page comes back as text with "
    "its links, and an image as an image. It runs no scripts and sends no credentials.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"url\"],\"properties\":{"
    "\"url\":{\"type\":\"string\",\"minLength\":1}}}}";

const struct tool_kind web_fetch_tool = {.name = "web_fetch",
                                         .definition = definition,
                                         .subject = "url",
                                         .only_reads = true,
                                         .is_slow = true,
                                         .max_bytes = MAX_RESULT_BYTES,
                                         .run = run};
