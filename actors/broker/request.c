#include "actors/broker/request.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <strings.h>

#include "config/secret_scope.h"
#include "vm/protocol.h"

#define BASIC "Basic "

void proxy_request_release(struct proxy_request *request)
{
    http_reader_release(&request->reader);
    buf_release(&request->path);
    list_release(&request->secrets);
    request->target = (struct target){0};
    request->has_whole_body = false;
}

void proxy_request_start(struct proxy_request *request)
{
    proxy_request_release(request);
    http_reader_start(&request->reader, HTTP_REQUEST);
}

const char *proxy_request_method(const struct proxy_request *request)
{
    return llhttp_method_name(request->reader.parser.method);
}

/* Returns "user:password", or NULL if the value is not basic authentication. */
static char *decode_basic(const char *value)
{
    if (!value || strncasecmp(value, BASIC, strlen(BASIC)) != 0)
        return NULL;
    const char *digits = value + strlen(BASIC);
    char *plain = xcalloc(strlen(digits) + 4, 1);
    if (EVP_DecodeBlock((uint8_t *)plain, (const uint8_t *)digits, (int)strlen(digits)) > 0)
        return plain;
    free(plain);
    return NULL;
}

bool proxy_request_is_direct(const struct proxy_request *request)
{
    return request->reader.parser.method == HTTP_CONNECT &&
           http_reader_header(&request->reader, PROXY_DIRECT);
}

bool proxy_request_has_password(const struct proxy_request *request, const struct vm_access *access)
{
    char *given = proxy_request_is_direct(request)
                      ? xstrdup(http_reader_header(&request->reader, PROXY_DIRECT))
                      : decode_basic(http_reader_header(&request->reader, "Proxy-Authorization"));
    char *wanted = xformat(PROXY_USER ":%s", access->proxy_password);
    bool has = given && *access->proxy_password && strlen(given) == strlen(wanted) &&
               !CRYPTO_memcmp(given, wanted, strlen(wanted));
    free(given);
    free(wanted);
    return has;
}

static int default_port(const struct target *target)
{
    return target->is_tls ? 443 : 80;
}

/* Parses HOST[:PORT]. It is a host rule without wildcards, in which only IPv6 has brackets. */
static bool parse_server(const char *text, bool needs_port, struct target *target)
{
    struct host_rule named;
    if (strpbrk(text, "*/") || !host_rule_parse(text, &named) ||
        (*text == '[') != (strchr(text, ':') != strrchr(text, ':')))
        return false;
    memcpy(target->host, named.host, sizeof target->host);
    target->port = named.port == PORT_WEB ? default_port(target) : named.port;
    return named.port != PORT_WEB || !needs_port;
}

/* Parses an absolute URL, or the host and port of a CONNECT. */
static bool parse_url(const char *text, bool is_connect, struct target *target, struct buf *path)
{
    target->is_tls = is_connect || !strncasecmp(text, "https://", 8);
    if (is_connect) {
        buf_puts(path, "/");
        return parse_server(text, true, target);
    }
    if (!target->is_tls && strncasecmp(text, "http://", 7) != 0)
        return false;
    const char *start = strchr(text, '/') + 2, *rest = start + strcspn(start, "/?#");
    const char *at = memchr(start, '@', (size_t)(rest - start));
    start = at ? at + 1 : start;
    buf_puts(path, *rest == '/' ? "" : "/");
    buf_add(path, rest, strcspn(rest, "#"));
    char *server = xmemdup(start, (size_t)(rest - start));
    bool is_valid = parse_server(server, false, target);
    free(server);
    return is_valid;
}

static int find_target(struct proxy_request *request, const struct target *tunnel,
                       struct error *err)
{
    const char *url = buf_text(&request->reader.line);
    bool is_connect = request->reader.parser.method == HTTP_CONNECT;
    if (tunnel && *url == '/' && !is_connect) {
        request->target = *tunnel;
        buf_add(&request->path, url, strcspn(url, "#"));
    } else if (!parse_url(url, is_connect, &request->target, &request->path)) {
        request->target = (struct target){0};
        return error_set(err, ERR_USAGE,
                         "Send a whole http URL, or CONNECT with a host and a port.",
                         "this is a proxy, and the request names no server");
    }
    if (tunnel && (is_connect || !target_equal(tunnel, &request->target)))
        return error_set(err, ERR_DENIED, "Open a connection for each server.",
                         "a request for another server came inside the connection to %s",
                         tunnel->host);
    return 0;
}

/* The Host header must match the target, because it selects the site on a shared address. */
static int check_host(const struct proxy_request *request, struct error *err)
{
    const struct target *target = &request->target;
    for (size_t i = 0; i < request->reader.count; i++) {
        const struct header *header = &request->reader.headers[i];
        struct host_rule named;
        if (header_is(header, "Host") && (!host_rule_parse(buf_text(&header->value), &named) ||
                                          !streq(named.host, target->host) ||
                                          (named.port != PORT_WEB && named.port != target->port)))
            return error_set(err, ERR_DENIED, "Leave the header as the URL has it.",
                             "the Host header names another server than %s",
                             target_text(target->host, target->port).text);
    }
    return 0;
}

static bool has_placeholder(const struct header *header, const char *placeholder)
{
    char *plain = decode_basic(buf_text(&header->value));
    bool found = strstr(plain ? plain : buf_text(&header->value), placeholder);
    free(plain);
    return found && !header_is_hop_by_hop(header);
}

/* A header that overrides the method would get around the secret's "methods", so it is refused. */
static bool is_method_allowed(const cJSON *secret, const struct proxy_request *request)
{
    static const char *const overrides[] = {"X-HTTP-Method-Override", "X-HTTP-Method",
                                            "X-Method-Override"};
    for (size_t i = 0; json_get(secret, "methods") && i < COUNT(overrides); i++)
        if (http_reader_header(&request->reader, overrides[i]))
            return false;
    return secret_allows_method(secret, proxy_request_method(request));
}

static int refuse_secret(const cJSON *secret, const char *key, const char *what, struct error *err)
{
    error_fill(err, ERR_DENIED, NULL, "the secret \"%s\" is not for %.200s", secret->string, what);
    error_remedy(err, "The operator can add that to the secret's \"%s\".", key);
    return -1;
}

static int use_secret(struct proxy_request *request, const struct vm_access *access,
                      const cJSON *secret, struct error *err)
{
    bool is_stored = json_get(secret, "stored") != NULL;
    if (is_stored && access->is_preparing)
        return error_set(err, ERR_DENIED, NULL, "a user's credential cannot be used during setup");
    if (!is_stored && !access->in_setup &&
        allowlist_is_for_setup(access->settings, &request->target))
        return error_set(err, ERR_DENIED, "The operator can name the host in the VM's \"network\".",
                         "the secret \"%s\" is only for setup on this host", secret->string);
    if (!is_method_allowed(secret, request))
        return refuse_secret(secret, "methods", "this method", err);
    if (!secret_allows_path(secret, request->path.data))
        return refuse_secret(secret, "paths", "this path", err);
    list_add_once(&request->secrets, secret->string);
    return 0;
}

static bool goes_in_headers(const cJSON *secret)
{
    return json_bool(secret, "in_headers", true);
}

static int check_secret(struct proxy_request *request, const struct vm_access *access,
                        const cJSON *secret, struct error *err)
{
    struct placeholder placeholder = vm_access_placeholder(access, secret->string);
    bool is_used = false;
    for (size_t i = 0; goes_in_headers(secret) && i < request->reader.count; i++) {
        const struct header *header = &request->reader.headers[i];
        if (!has_placeholder(header, placeholder.text))
            continue;
        if (!secret_allows_header(secret, header->name.data))
            return refuse_secret(secret, "headers", header->name.data, err);
        is_used = true;
    }
    return is_used ? use_secret(request, access, secret, err) : 0;
}

int proxy_request_check(struct proxy_request *request, const struct vm_access *access,
                        const struct target *tunnel, struct error *err)
{
    const struct http_reader *reader = &request->reader;
    const cJSON *secret;
    if (find_target(request, tunnel, err) < 0 ||
        allowlist_check_name(access->settings, access->in_setup, &request->target, err) < 0)
        return -1;
    if (reader->parser.method == HTTP_CONNECT && reader->stage != READING_DONE)
        return error_set(err, ERR_USAGE, NULL, "a CONNECT has no body");
    if (reader->parser.method == HTTP_CONNECT)
        return 0;
    if (check_host(request, err) < 0)
        return -1;
    cJSON_ArrayForEach(secret, vm_access_secrets(access))
        if (allowlist_secret_is_for(secret, &request->target, false) &&
            check_secret(request, access, secret, err) < 0)
            return -1;
    return 0;
}

static bool goes_in_body(const cJSON *secret, const struct proxy_request *request)
{
    return json_bool(secret, "in_body", false) &&
           allowlist_secret_is_for(secret, &request->target, false);
}

bool proxy_request_needs_body(const struct proxy_request *request, const struct vm_access *access)
{
    const struct http_reader *reader = &request->reader;
    const cJSON *secret;
    bool may_fit = reader->is_chunked ||
                   (reader->has_length && reader->length && reader->length <= MAX_SEARCHED_BODY);
    cJSON_ArrayForEach(secret, vm_access_secrets(access))
        if (may_fit && goes_in_body(secret, request))
            return true;
    return false;
}

int proxy_request_check_body(struct proxy_request *request, const struct vm_access *access,
                             const struct buf *body, struct error *err)
{
    const cJSON *secret;
    request->has_whole_body = true;
    cJSON_ArrayForEach(secret, vm_access_secrets(access)) {
        struct placeholder placeholder = vm_access_placeholder(access, secret->string);
        if (goes_in_body(secret, request) &&
            memmem(buf_text(body), body->size, placeholder.text, strlen(placeholder.text)) &&
            use_secret(request, access, secret, err) < 0)
            return -1;
    }
    return 0;
}

int proxy_request_check_encryption(const struct proxy_request *request,
                                   const struct vm_access *access, const char *address,
                                   struct error *err)
{
    const struct target *target = &request->target;
    for (size_t i = 0; !target->is_tls && i < request->secrets.count; i++) {
        const cJSON *secret = json_get(vm_access_secrets(access), request->secrets.items[i]);
        if (address_is_loopback(address) || allowlist_secret_is_for(secret, target, true))
            continue;
        error_fill(err, ERR_DENIED, NULL, "the secret \"%s\" would cross the network unencrypted",
                   secret->string);
        if (json_get(secret, "stored"))
            error_remedy(err, "Use https.");
        else
            error_remedy(err, "Use https, or the operator can add \"http://%s\" to its \"hosts\".",
                         target_text(target->host, target->port).text);
        return -1;
    }
    return 0;
}

/* Stops once the text is large, since each short placeholder may become a long value. */
static void replace(struct buf *text, const char *placeholder, const char *value)
{
    struct buf out = {0};
    const char *rest = buf_text(text), *end = rest + text->size;
    size_t size = strlen(placeholder);
    for (const char *at; out.size + (size_t)(end - rest) < 2 * MAX_SEARCHED_BODY &&
                         (at = memmem(rest, (size_t)(end - rest), placeholder, size));
         rest = at + size) {
        buf_add(&out, rest, (size_t)(at - rest));
        buf_puts(&out, value);
    }
    buf_add(&out, rest, (size_t)(end - rest));
    buf_release(text);
    *text = out;
}

/* It goes backwards, so that the operator's secrets are replaced first. A user's value could
 * contain the placeholder of one, and so carry it into a header that it is not for. */
static void replace_all(const struct proxy_request *request, const struct vm_access *access,
                        const struct list *values, bool is_body, struct buf *text)
{
    for (size_t i = values->count; i--;) {
        const cJSON *secret = json_get(vm_access_secrets(access), request->secrets.items[i]);
        if (is_body ? goes_in_body(secret, request) : goes_in_headers(secret))
            replace(text, vm_access_placeholder(access, secret->string).text, values->items[i]);
    }
}

void proxy_request_fill_body(struct proxy_request *request, const struct vm_access *access,
                             const struct list *values, struct buf *body)
{
    replace_all(request, access, values, true, body);
    request->reader.is_chunked = false;
    request->reader.has_length = true;
    request->reader.length = body->size;
}

static void write_value(const struct proxy_request *request, const struct vm_access *access,
                        const struct list *values, const char *value, struct buf *out)
{
    struct buf text = {0};
    char *plain = decode_basic(value);
    buf_puts(&text, plain ? plain : value);
    replace_all(request, access, values, false, &text);
    if (plain && !streq(plain, buf_text(&text))) {
        buf_puts(out, BASIC);
        base64_encode(out, buf_text(&text), text.size);
    } else {
        buf_puts(out, plain ? value : buf_text(&text));
    }
    free(plain);
    buf_release(&text);
}

void proxy_request_write_head(const struct proxy_request *request, const struct vm_access *access,
                              const struct list *values, const struct upstream *proxy,
                              struct buf *out)
{
    const struct http_reader *reader = &request->reader;
    struct target_text host = target_text(request->target.host, request->target.port);
    bool is_intercepted = vm_access_intercepts(access, &request->target);
    if (request->target.port == default_port(&request->target))
        *strrchr(host.text, ':') = '\0';
    buf_printf(out, "%s %s%s%s HTTP/1.%d\r\nHost: %s\r\n", proxy_request_method(request),
               proxy ? "http://" : "", proxy ? host.text : "", request->path.data,
               reader->parser.http_minor, host.text);
    if (proxy)
        upstream_write_password(proxy, out);
    for (size_t i = 0; i < reader->count; i++) {
        const struct header *header = &reader->headers[i];
        if (header_is_hop_by_hop(header) ||
            (request->has_whole_body && header_is(header, "Expect")) ||
            (is_intercepted && header_is(header, "Accept-Encoding")))
            continue;
        buf_printf(out, "%s: ", header->name.data);
        write_value(request, access, values, buf_text(&header->value), out);
        buf_puts(out, "\r\n");
    }
    /* If the server echoed a secret in a compressed response, it could not be redacted. */
    if (is_intercepted)
        buf_puts(out, "Accept-Encoding: identity\r\n");
    http_reader_write_framing(reader, !reader->keeps_alive, out);
}
