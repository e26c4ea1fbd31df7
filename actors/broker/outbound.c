#include "actors/broker/outbound.h"

#include "actors/broker/connect_setup.h"
#include "actors/runtime/http.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "config/url_host.h"
#include "store/audit.h"

#define MAX_AUDITED_PATH 300

static int parse_target(struct target *target, const char *url, struct error *err)
{
    struct url_host parsed;
    if (!url_host_parse(&parsed, url) || parsed.has_login)
        return error_set(err, ERR_USAGE, NULL,
                         "the URL must be http or https, and have no user name or password");
    *target = (struct target){.port = parsed.port, .is_tls = parsed.is_secure};
    memcpy(target->host, parsed.host, MAX_HOST);
    return 0;
}

static int check_encryption(const struct connect_setup *setup, struct error *err)
{
    bool stays_here = !*setup->proxy.host;
    for (size_t i = 0; i < setup->addresses.count; i++)
        stays_here &= address_is_loopback(setup->addresses.items[i]);
    if (setup->target.is_tls || stays_here)
        return 0;
    return error_set(err, ERR_DENIED, "Use https.",
                     "the credential would cross the network to %s unencrypted",
                     setup->target.host);
}

static cJSON *describe_route(const struct connect_setup *setup)
{
    const struct upstream *proxy = &setup->proxy;
    cJSON *route = cJSON_CreateObject();
    json_set_number(route, "port", setup->target.port);
    json_set_strings(route, "addresses", &setup->addresses);
    if (*proxy->host) {
        json_set_string(route, "proxy", target_text(proxy->host, proxy->port).text);
        json_set_string(route, "proxy_login", proxy->credential);
    }
    return route;
}

static int audit(const struct outbound_origin *origin, const struct target *target,
                 const char *what, cJSON *data, struct error *err)
{
    json_set_string(data, "host", target_text(target->host, target->port).text);
    if (audit_enqueue(origin->store, origin->job, origin->who, what, data))
        return 0;
    return error_set(err, ERR_UNAVAILABLE, "Try again later.", "the audit cannot be written");
}

static int audit_request(const struct outbound_origin *origin, const struct connect_setup *setup,
                         const char *method, const char *url, struct error *err)
{
    struct buf path = {0};
    const char *start = strstr(url, "://") + strlen("://");
    char *rest = xstrdup(start + strcspn(start, "/?#"));
    secrets_redact(rest, strlen(rest));
    text_escape(&path, rest, MIN(strcspn(rest, "?#"), MAX_AUDITED_PATH));
    cJSON *data =
        audit_data("method", method, "path", buf_text(&path),
                   *setup->proxy.host ? "proxy" : "address", setup->addresses.items[0], NULL);
    free(rest);
    buf_release(&path);
    return audit(origin, &setup->target, "request", data, err);
}

static int check_and_resolve(const struct outbound_origin *origin, struct connect_setup *setup,
                             bool has_secret, struct error *err)
{
    struct error unaudited;
    if (allowlist_check_name(origin->rules, false, &setup->target, err) == 0 &&
        connect_setup_run(setup, origin->cancelled, err) == 0 &&
        (!has_secret || check_encryption(setup, err) == 0))
        return 0;
    audit(origin, &setup->target, err->kind == ERR_DENIED ? "refusal" : "unreached",
          audit_data("reason", err->cause, NULL), &unaudited);
    return -1;
}

cJSON *outbound_find_route(const struct outbound_origin *origin, const char *method,
                           const char *url, const char *secret, struct error *err)
{
    struct connect_setup setup = {.settings = cJSON_Duplicate(origin->rules, true),
                                  .needs_dns = true};
    bool is_allowed = parse_target(&setup.target, url, err) == 0 &&
                      check_and_resolve(origin, &setup, secret, err) == 0 &&
                      audit_request(origin, &setup, method, url, err) == 0;
    if (is_allowed && secret)
        is_allowed =
            audit(origin, &setup.target, "secret", audit_data("name", secret, NULL), err) == 0;
    cJSON *route = is_allowed ? describe_route(&setup) : NULL;
    connect_setup_topic.release(&setup);
    return route;
}

/* Takes ownership of `line`. */
static void append_line(struct curl_slist **lines, char *line)
{
    *lines = curl_slist_append(*lines, line);
    if (!*lines)
        abort();
    free(line);
}

/* Transfers share their connections and DNS entries. So the handle connects to a made-up name that
 * stands for exactly these addresses, which no transfer with other rules can have changed. */
static void pin_addresses(struct outbound_pin *pin, CURL *handle, const cJSON *route)
{
    struct buf addresses = {0};
    const cJSON *address;
    int port = (int)json_count(route, "port", 0);
    cJSON_ArrayForEach(address, json_get(route, "addresses")) {
        buf_puts(&addresses, addresses.size ? "," : "");
        buf_printf(&addresses, strchr(address->valuestring, ':') ? "[%s]" : "%s",
                   address->valuestring);
    }
    struct hash hash = hash_of(buf_text(&addresses), addresses.size);
    struct hash_text name = hash_hex(&hash);
    append_line(&pin->connect_to, xformat("::%.48s.invalid:%d", name.text, port));
    append_line(&pin->resolve,
                xformat("+%.48s.invalid:%d:%s", name.text, port, buf_text(&addresses)));
    curl_easy_setopt(handle, CURLOPT_CONNECT_TO, pin->connect_to);
    curl_easy_setopt(handle, CURLOPT_RESOLVE, pin->resolve);
    buf_release(&addresses);
}

void outbound_pin(struct outbound_pin *pin, CURL *handle, const cJSON *route)
{
    curl_easy_setopt(handle, CURLOPT_NOPROXY, "");
    curl_easy_setopt(handle, CURLOPT_PROXY, json_string(route, "proxy", ""));
    curl_easy_setopt(handle, CURLOPT_PROXYUSERPWD, json_string(route, "proxy_login", NULL));
    if (!json_get(route, "proxy"))
        pin_addresses(pin, handle, route);
}

void outbound_pin_release(struct outbound_pin *pin)
{
    curl_slist_free_all(pin->connect_to);
    curl_slist_free_all(pin->resolve);
    *pin = (struct outbound_pin){0};
}

static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct outbound_request *request = context;
    size_t kept = MIN(size, request->max_bytes - request->reply.size);
    buf_add(&request->reply, bytes, kept);
    request->is_cut = kept < size;
    return kept;
}

static char *copy_header(CURL *handle, const char *name)
{
    struct curl_header *header;
    if (curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK ||
        strpbrk(header->value, "\r\n"))
        return NULL;
    return xstrdup(header->value);
}

static CURLcode perform(CURL *handle, struct outbound_request *request,
                        const atomic_bool *cancelled)
{
    struct curl_slist *headers = NULL;
    char *redirect = NULL;
    append_line(&headers, xstrdup("Expect:"));
    for (size_t i = 0; i < request->headers.count; i++)
        append_line(&headers, xstrdup(request->headers.items[i]));
    if (request->body)
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)MAX(request->timeout_s * 1000, 1));
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, request);
    http_cancel_when(handle, cancelled);
    CURLcode code = curl_easy_perform(handle);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &request->status);
    curl_easy_getinfo(handle, CURLINFO_REDIRECT_URL, &redirect);
    request->redirect = xstrdup(redirect);
    request->content_type = copy_header(handle, "Content-Type");
    request->mcp_session = copy_header(handle, "Mcp-Session-Id");
    curl_slist_free_all(headers);
    return request->is_cut ? CURLE_OK : code;
}

int outbound_send(const struct outbound_origin *origin, struct outbound_request *request,
                  struct error *err)
{
    cJSON *route = outbound_find_route(origin, request->method, request->url, request->secret, err);
    if (!route)
        return -1;
    struct outbound_pin pin = {0};
    CURL *handle = http_handle(request->url, json_string(origin->rules, "ca", NULL), NULL);
    outbound_pin(&pin, handle, route);
    CURLcode code = perform(handle, request, origin->cancelled);
    curl_easy_cleanup(handle);
    outbound_pin_release(&pin);
    cJSON_Delete(route);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    if (code != CURLE_OK)
        return error_set(err, ERR_UNAVAILABLE, NULL, "%s", curl_easy_strerror(code));
    return 0;
}

void outbound_request_release(struct outbound_request *request)
{
    list_release(&request->headers);
    buf_release(&request->reply);
    free(request->content_type);
    free(request->redirect);
    free(request->mcp_session);
}
