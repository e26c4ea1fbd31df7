#include "actors/traces/collector.h"

#include <zlib.h>

#include "actors/runtime/http.h"
#include "actors/traces/otlp.h"

#define MAX_RESPONSE (16 * KIB)
#define GZIP_WINDOW (MAX_WBITS + 16)
#define PROBE_TIMEOUT_MS 10000L

void collector_compress(struct collector_request *request, const struct otel_settings *settings)
{
    struct buf packed = {0};
    z_stream stream = {.next_in = (Bytef *)request->body.data,
                       .avail_in = (uInt)request->body.size};
    if (!settings->compresses)
        return;
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    stream.avail_out = (uInt)deflateBound(&stream, request->body.size);
    stream.next_out = (Bytef *)buf_reserve(&packed, stream.avail_out);
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        abort();
    buf_resize(&packed, stream.total_out);
    deflateEnd(&stream);
    buf_release(&request->body);
    request->body = packed;
}

static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct buf *response = context;
    buf_add(response, bytes, MIN(size, MAX_RESPONSE - response->size));
    return size;
}

static struct curl_slist *make_headers(const struct otel_settings *settings)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    headers = curl_slist_append(headers, "Content-Type: application/x-protobuf");
    if (settings->compresses)
        headers = curl_slist_append(headers, "Content-Encoding: gzip");
    for (size_t i = 0; i < settings->headers.count; i++)
        headers = curl_slist_append(headers, settings->headers.items[i]);
    return headers;
}

void collector_prepare(struct collector_request *request, const struct otel_settings *settings,
                       void *transfer)
{
    CURL *handle = http_handle(settings->url, settings->certificate, transfer);
    request->handle = handle;
    request->headers = make_headers(settings);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, buf_text(&request->body));
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, settings->timeout_ms);
    curl_easy_setopt(handle, CURLOPT_SSLCERT, settings->client_certificate);
    curl_easy_setopt(handle, CURLOPT_SSLKEY, settings->client_key);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &request->response);
}

static const char *remedy_for_transfer(CURLcode code)
{
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return "Name the file of its CA in OTEL_EXPORTER_OTLP_CERTIFICATE.";
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY)
        return "That may be its gRPC port. Use its HTTP port, which is usually 4318.";
    return "Check that it runs, and that OTEL_EXPORTER_OTLP_ENDPOINT has its HTTP port.";
}

static const char *remedy_for_status(long status)
{
    if (status == 401 || status == 403)
        return "Check OTEL_EXPORTER_OTLP_HEADERS.";
    if (status == 404 || status == 405 || status / 100 == 3)
        return "Check the URL. OTEL_EXPORTER_OTLP_ENDPOINT gets /v1/traces added, and "
               "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT does not.";
    if (status == 413)
        return "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE.";
    return "Look at the collector's log.";
}

/* A wrong URL can get a web page with the status 200, and no error would ever show. */
static bool is_web_page(CURL *handle)
{
    char *type = NULL;
    curl_easy_getinfo(handle, CURLINFO_CONTENT_TYPE, &type);
    return type && starts_with(type, "text/html");
}

int collector_outcome(const struct collector_request *request, const struct otel_settings *settings,
                      CURLcode code, struct error *err)
{
    long status = 0;
    curl_easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &status);
    bool is_accepted = status / 100 == 2;
    if (code != CURLE_OK && !is_accepted)
        return error_set(err, ERR_UNAVAILABLE, remedy_for_transfer(code),
                         "cannot reach the collector at %s: %s", settings->collector,
                         curl_easy_strerror(code));
    if (is_accepted && request->response.size && is_web_page(request->handle))
        return error_set(err, ERR_FAILED, remedy_for_status(404),
                         "the collector at %s answered with a web page", settings->collector);
    if (is_accepted)
        return 0;
    bool may_repeat = status == 429 || status == 502 || status == 503 || status == 504;
    return error_set(err, may_repeat ? ERR_UNAVAILABLE : ERR_FAILED, remedy_for_status(status),
                     "the collector at %s answered with status %ld", settings->collector, status);
}

double collector_retry_after(const struct collector_request *request)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(request->handle, CURLINFO_RETRY_AFTER, &seconds);
    return (double)seconds;
}

void collector_release(struct collector_request *request)
{
    curl_easy_cleanup(request->handle);
    curl_slist_free_all(request->headers);
    buf_release(&request->body);
    buf_release(&request->response);
    *request = (struct collector_request){0};
}

static int is_cancelled(void *cancelled, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent)
{
    (void)to_get;
    (void)got;
    (void)to_send;
    (void)sent;
    return cancelled && *(const atomic_bool *)cancelled;
}

int collector_probe(const struct otel_settings *settings, const atomic_bool *cancelled,
                    struct error *err)
{
    struct collector_request request = {0};
    otlp_encode_probe(&request.body, settings->resource);
    collector_compress(&request, settings);
    collector_prepare(&request, settings, NULL);
    if (!settings->timeout_ms)
        curl_easy_setopt(request.handle, CURLOPT_TIMEOUT_MS, PROBE_TIMEOUT_MS);
    curl_easy_setopt(request.handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(request.handle, CURLOPT_XFERINFODATA, cancelled);
    curl_easy_setopt(request.handle, CURLOPT_NOPROGRESS, 0L);
    int result = collector_outcome(&request, settings, curl_easy_perform(request.handle), err);
    collector_release(&request);
    return result;
}
