#include "actors/model/endpoint.h"

#include <strings.h>

#include "actors/model/dialect.h"
#include "base/plain_http.h"
#include "config/dummy_secret.h"
#include "config/url_host.h"

/* Returns the part of `prefix` that `base` does not already end with, in whole path segments. */
static const char *missing_part(const char *base, const char *prefix)
{
    size_t base_size = strlen(base);
    for (size_t size = MIN(strlen(prefix), base_size); size; size--)
        if ((!prefix[size] || prefix[size] == '/') &&
            !strncmp(base + base_size - size, prefix, size))
            return prefix + size;
    return prefix;
}

static void set_url(struct endpoint *endpoint, const struct address *address)
{
    const char *given = endpoint->model.url ? endpoint->model.url : buf_text(&address->origin);
    const char *query = given + strcspn(given, "?"), *path = buf_text(&address->path);
    char *base = xmemdup(given, (size_t)(query - given) - (query[-1] == '/'));
    struct buf url = {0};
    buf_puts(&url, base);
    if (!ends_with(base, path))
        buf_printf(&url, "%s%s", missing_part(base, buf_text(&address->prefix)), path);
    buf_puts(&url, query);
    if (address->query.size && !strstr(query, address->query.data))
        buf_printf(&url, "%c%s", *query ? '&' : '?', address->query.data);
    endpoint->url = buf_detach(&url);
    char *host = strstr(base, "://") + 3, *at = memrchr(host, '@', strcspn(host, "/"));
    endpoint->display_url = xformat("%.*s%s", (int)(host - base), base, at ? at + 1 : host);
    free(base);
}

/* Adds a header, unless the config sets one with the same name. */
static void add_default(struct endpoint *endpoint, const char *line)
{
    char *name = xmemdup(line, strcspn(line, ":"));
    if (!cJSON_GetObjectItem(endpoint->model.headers, name))
        list_add(&endpoint->headers, line);
    free(name);
}

static void add_betas(struct endpoint *endpoint)
{
    struct list betas = {0};
    struct buf line = {0};
    model_config_betas(&endpoint->model, &betas);
    for (size_t i = 0; i < betas.count; i++)
        buf_printf(&line, "%s%s", i ? "," : "anthropic-beta: ", betas.items[i]);
    if (betas.count)
        list_take(&endpoint->headers, buf_detach(&line));
    list_release(&betas);
}

static void set_headers(struct endpoint *endpoint)
{
    const cJSON *header;
    cJSON_ArrayForEach(header, endpoint->model.headers)
        if (cJSON_IsString(header) && strcasecmp(header->string, "anthropic-beta") != 0)
            list_take(&endpoint->headers, xformat("%s: %s", header->string, header->valuestring));
    if (!endpoint->hosting.betas_in_body)
        add_betas(endpoint);
    if (endpoint->hosting.fixed_header)
        add_default(endpoint, endpoint->hosting.fixed_header);
    add_default(endpoint, "Content-Type: application/json");
    add_default(endpoint, "Expect:");
}

static bool has_dummy_key(const struct model_config *model)
{
    const char *name =
        model->auth == &key_auth ? json_string(model->secret_source, "env", NULL) : NULL;
    const char *value = name ? getenv(name) : NULL;
    return value && secret_is_dummy_key(model->entry, value);
}

/* Refuses to send a secret over plain HTTP to another machine. */
static int check_transport(const struct endpoint *endpoint, struct error *err)
{
    bool has_key = endpoint->model.auth && !has_dummy_key(&endpoint->model);
    if (!has_key && !url_has_login(endpoint->url) &&
        !headers_have_credential(endpoint->model.headers))
        return 0;
    return plain_http_check(endpoint->url, "its key",
                            "Use an https:// URL, or forward a port with `ssh -L`. If the server "
                            "needs no key, give it none.",
                            err);
}

int endpoint_open(struct endpoint *endpoint, const cJSON *entry, struct error *err)
{
    struct model_config model = model_config_parse(entry);
    const struct dialect *dialect = dialect_for(model.api);
    *endpoint = (struct endpoint){
        .model = model,
        .hosting = {.key_headers = {dialect->key_header}, .fixed_header = dialect->fixed_header}};
    buf_puts(&endpoint->hosting.address.path, dialect->path);
    if (model.platform->configure)
        model.platform->configure(&endpoint->hosting, &model);
    set_url(endpoint, &endpoint->hosting.address);
    set_headers(endpoint);
    if (check_transport(endpoint, err) < 0)
        return -1;
    return credentials_fetch(&endpoint->credentials, entry, NULL, err);
}

void endpoint_release(struct endpoint *endpoint)
{
    struct address *address = &endpoint->hosting.address;
    buf_release(&address->origin);
    buf_release(&address->prefix);
    buf_release(&address->path);
    buf_release(&address->query);
    free(endpoint->url);
    free(endpoint->display_url);
    list_release(&endpoint->headers);
    credentials_release(&endpoint->credentials);
}

struct curl_slist *endpoint_headers(const struct endpoint *endpoint, const struct request *request)
{
    const struct auth *auth = endpoint->model.auth;
    struct outgoing outgoing = {.model = &endpoint->model,
                                .hosting = &endpoint->hosting,
                                .url = endpoint->url,
                                .request = request};
    list_extend(&outgoing.headers, &endpoint->headers);
    list_extend(&outgoing.headers, &endpoint->credentials.headers);
    if (auth)
        auth->apply(&endpoint->credentials.main, &outgoing);
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < outgoing.headers.count; i++) {
        headers = curl_slist_append(headers, outgoing.headers.items[i]);
        if (!headers)
            abort();
    }
    list_release(&outgoing.headers);
    return headers;
}
