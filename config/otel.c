#include "config/otel.h"

#include <curl/curl.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/plain_http.h"
#include "base/version.h"
#include "config/secret_cache.h"

#define DEFAULT_TIMEOUT_MS 10000
#define DEFAULT_DELAY_MS 5000
#define DEFAULT_MAX_BATCH 512
#define DEFAULT_MAX_WAITING 100000
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* A longer run of letters is more likely a key than a name. */
#define MAX_WORD 15

struct variable {
    char name[64];
    const char *value; /* NULL if it is not set, or is empty */
};

static struct variable variable(const char *prefix, const char *suffix)
{
    struct variable found;
    snprintf(found.name, sizeof found.name, "%s%s", prefix, suffix);
    const char *value = getenv(found.name);
    found.value = value && *value ? value : NULL;
    return found;
}

static struct variable option(const char *name)
{
    struct variable specific = variable("OTEL_EXPORTER_OTLP_TRACES_", name);
    return specific.value ? specific : variable("OTEL_EXPORTER_OTLP_", name);
}

const char *otel_option(const char *name)
{
    return option(name).value;
}

static bool is(struct variable found, const char *word)
{
    return found.value && strcasecmp(found.value, word) == 0;
}

static int refuse(struct variable found, const char *remedy, struct error *err)
{
    return error_set(err, ERR_USAGE, remedy, "%s is \"%.100s\"", found.name, found.value);
}

/* Returns NULL if the result would have a control character. */
static char *decode(const char *start, const char *end)
{
    while (start < end && strchr(" \t", *start))
        start++;
    while (start < end && strchr(" \t\r\n", end[-1]))
        end--;
    int size = 0;
    char *trimmed = xmemdup(start, (size_t)(end - start));
    char *decoded = curl_easy_unescape(NULL, trimmed, 0, &size);
    bool is_text = decoded != NULL;
    for (int i = 0; is_text && i < size; i++)
        is_text = (unsigned char)decoded[i] >= ' ';
    char *text = is_text ? xstrdup(decoded) : NULL;
    curl_free(decoded);
    free(trimmed);
    return text;
}

static bool add_pair(cJSON *pairs, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return !text[strspn(text, " \t")];
    char *name = decode(text, equals), *value = decode(equals + 1, text + strlen(text));
    bool is_valid = name && *name && value;
    if (is_valid)
        json_set_string(pairs, name, value);
    free(name);
    free(value);
    return is_valid;
}

/* Adds the valid pairs even if it fails. */
static int read_pairs(struct variable found, cJSON *pairs, struct error *err)
{
    struct list items = {0};
    int result = 0;
    list_split(&items, or_empty(found.value), ',');
    for (size_t i = 0; i < items.count; i++)
        if (!add_pair(pairs, items.items[i]))
            result = error_set(err, ERR_USAGE,
                               "Separate the items with commas, and percent-encode a comma in a "
                               "value as %2C.",
                               "item %zu of %s is not NAME=VALUE on one line", i + 1, found.name);
    list_release(&items);
    return result;
}

static bool is_plain_words(const char *text)
{
    while (*text) {
        size_t size = strspn(text, LETTERS);
        if (!size || size > MAX_WORD)
            return false;
        text += size;
        text += strspn(text, "-_./ ");
    }
    return true;
}

/* A value such as "production" must not be redacted from every prompt and file. */
static bool is_secret(const cJSON *header)
{
    cJSON *alone = cJSON_CreateObject();
    json_set_string(alone, header->string, "");
    bool has_telling_name = headers_have_credential(alone);
    cJSON_Delete(alone);
    return has_telling_name || !is_plain_words(header->valuestring);
}

static void learn_headers(const char *name)
{
    cJSON *headers = cJSON_CreateObject();
    const cJSON *header;
    struct error ignored; /* otel_settings_read reports it */
    read_pairs(variable(name, ""), headers, &ignored);
    cJSON_ArrayForEach(header, headers) {
        const char *space = strrchr(header->valuestring, ' '); /* as in "Bearer TOKEN" */
        if (is_secret(header))
            secrets_remember(space ? space + 1 : header->valuestring);
    }
    cJSON_Delete(headers);
}

void otel_learn_secrets(void)
{
    learn_headers("OTEL_EXPORTER_OTLP_HEADERS");
    learn_headers("OTEL_EXPORTER_OTLP_TRACES_HEADERS");
}

static int read_url(struct otel_settings *settings, struct error *err)
{
    struct variable found = option("ENDPOINT");
    const char *base = or_default(found.value, "http://localhost:4318");
    struct url_host target;
    if (!url_host_parse(&target, base))
        return error_set(err, ERR_USAGE, "Give one such as http://localhost:4318.",
                         "%s is not an http:// or https:// URL", found.name);
    int size = (int)strcspn(base, "?");
    if (strstr(found.name, "_TRACES_"))
        settings->url = xstrdup(base);
    else
        settings->url =
            xformat("%.*s/v1/traces%s", size - (base[size - 1] == '/'), base, base + size);
    settings->collector = xformat("%s:%d", target.host, target.port);
    return 0;
}

static int check_transport(const char *url, const cJSON *headers, struct error *err)
{
    if ((!headers_have_credential(headers) && !url_has_login(url)) ||
        is(option("INSECURE"), "true") || !plain_http_is_remote(url))
        return 0;
    return error_set(err, ERR_USAGE,
                     "Use an https:// endpoint, or on a network that you trust, set "
                     "OTEL_EXPORTER_OTLP_INSECURE=true.",
                     "the collector's credentials would cross the network unencrypted");
}

static int read_headers(struct otel_settings *settings, struct error *err)
{
    struct variable found = option("HEADERS");
    cJSON *headers = cJSON_CreateObject();
    const cJSON *header;
    int result = read_pairs(found, headers, err);
    cJSON_ArrayForEach(header, headers) {
        if (header->string[strspn(header->string, LETTERS "0123456789!#$%&'*+-.^_`|~")])
            result = error_set(err, ERR_USAGE, "Write NAME=VALUE, not NAME: VALUE.",
                               "%s has a name that HTTP does not allow", found.name);
        list_take(&settings->headers, xformat("%s: %s", header->string, header->valuestring));
    }
    if (result == 0)
        result = check_transport(settings->url, headers, err);
    cJSON_Delete(headers);
    return result;
}

static int read_encoding(struct otel_settings *settings, struct error *err)
{
    struct variable protocol = option("PROTOCOL"), compression = option("COMPRESSION");
    if (protocol.value && !is(protocol, "http/protobuf"))
        return refuse(protocol,
                      "reins sends only http/protobuf. Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to "
                      "that, and use the collector's HTTP port, which is usually 4318.",
                      err);
    settings->compresses = is(compression, "gzip");
    if (compression.value && !settings->compresses && !is(compression, "none"))
        return refuse(compression, "Use gzip or none.", err);
    return 0;
}

static int read_file_option(const char *name, const char **path, struct error *err)
{
    struct variable found = option(name);
    *path = found.value;
    if (found.value && access(found.value, R_OK) < 0)
        return error_errno(err, "cannot read %.200s, which %s names", found.value, found.name);
    return 0;
}

static int read_files(struct otel_settings *settings, struct error *err)
{
    if (read_file_option("CERTIFICATE", &settings->certificate, err) < 0 ||
        read_file_option("CLIENT_CERTIFICATE", &settings->client_certificate, err) < 0)
        return -1;
    return read_file_option("CLIENT_KEY", &settings->client_key, err);
}

/* Leaves *number as it is if the variable is not set. */
static int read_number(struct variable found, long least, long *number, struct error *err)
{
    char *end;
    if (!found.value)
        return 0;
    *number = strtol(found.value, &end, 10);
    if (!*end && *number >= least && *number <= INT32_MAX)
        return 0;
    refuse(found, NULL, err);
    error_remedy(err, "Give a whole number, at least %ld. Times are in milliseconds.", least);
    return -1;
}

static int read_numbers(struct otel_settings *settings, struct error *err)
{
    long delay = DEFAULT_DELAY_MS, batch = DEFAULT_MAX_BATCH, waiting = DEFAULT_MAX_WAITING;
    settings->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (read_number(option("TIMEOUT"), 0, &settings->timeout_ms, err) < 0 ||
        read_number(variable("OTEL_BSP_", "SCHEDULE_DELAY"), 0, &delay, err) < 0 ||
        read_number(variable("OTEL_BSP_", "MAX_EXPORT_BATCH_SIZE"), 1, &batch, err) < 0 ||
        read_number(variable("OTEL_BSP_", "MAX_QUEUE_SIZE"), 1, &waiting, err) < 0)
        return -1;
    settings->delay_s = (double)MAX(delay, 10) / 1000;
    settings->max_batch = (size_t)MIN(batch, DEFAULT_MAX_BATCH);
    settings->max_waiting = (size_t)waiting;
    return 0;
}

/* A job's trace has no parent, so a "parentbased_" sampler acts like the one that it wraps. */
static int read_sampler(struct otel_settings *settings, struct error *err)
{
    struct variable sampler = variable("OTEL_TRACES_", "SAMPLER");
    struct variable ratio = variable("OTEL_TRACES_", "SAMPLER_ARG");
    char *end = "";
    settings->sample_ratio = 1;
    if (is(sampler, "traceidratio") || is(sampler, "parentbased_traceidratio"))
        settings->sample_ratio = strtod(or_default(ratio.value, "1"), &end);
    else if (is(sampler, "always_off") || is(sampler, "parentbased_always_off"))
        settings->sample_ratio = 0;
    else if (sampler.value && !is(sampler, "always_on") && !is(sampler, "parentbased_always_on"))
        return refuse(sampler, "Use always_on, always_off or traceidratio.", err);
    if (*end || !(settings->sample_ratio >= 0 && settings->sample_ratio <= 1))
        return refuse(ratio, "Give a number from 0 to 1.", err);
    return 0;
}

static int read_resource(struct otel_settings *settings, struct error *err)
{
    const char *service = variable("OTEL_", "SERVICE_NAME").value;
    cJSON *resource = cJSON_CreateObject();
    char host[256] = "";
    json_set_string(resource, "service.name", "reins");
    json_set_string(resource, "service.version", REINS_VERSION);
    if (gethostname(host, sizeof host - 1) == 0)
        json_set_string(resource, "host.name", host);
    int result = read_pairs(variable("OTEL_", "RESOURCE_ATTRIBUTES"), resource, err);
    if (service)
        json_set_string(resource, "service.name", service);
    settings->resource = json_text(resource);
    cJSON_Delete(resource);
    return result;
}

static bool captures_content(void)
{
    struct variable found = variable("OTEL_INSTRUMENTATION_GENAI_", "CAPTURE_MESSAGE_CONTENT");
    return is(found, "true") || is(found, "span_only") || is(found, "span_and_event");
}

/* Returns 1 or 0, or -1 if only an exporter that reins lacks is asked for. */
static int is_enabled(struct error *err)
{
    struct variable exporter = variable("OTEL_TRACES_", "EXPORTER");
    if (is(variable("OTEL_", "SDK_DISABLED"), "true") || is(exporter, "none"))
        return 0;
    if (exporter.value && strcasestr(exporter.value, "otlp"))
        return 1;
    if (!option("ENDPOINT").value)
        return 0;
    return exporter.value ? refuse(exporter, "Use otlp or none.", err) : 1;
}

int otel_settings_read(struct otel_settings **settings, struct error *err)
{
    *settings = NULL;
    int enabled = is_enabled(err);
    if (enabled <= 0)
        return enabled;
    otel_learn_secrets();
    struct otel_settings *read = NEW(struct otel_settings);
    read->captures_content = captures_content();
    if (read_encoding(read, err) < 0 || read_url(read, err) < 0 || read_headers(read, err) < 0 ||
        read_files(read, err) < 0 || read_numbers(read, err) < 0 || read_sampler(read, err) < 0 ||
        read_resource(read, err) < 0) {
        otel_settings_free(read);
        return -1;
    }
    *settings = read;
    return 0;
}

void otel_settings_free(struct otel_settings *settings)
{
    if (!settings)
        return;
    free(settings->url);
    free(settings->collector);
    list_release(&settings->headers);
    free(settings->resource);
    free(settings);
}
