#include "actors/model/http_attempt.h"

#include <stdio.h>

#include "actors/runtime/actor.h"
#include "base/clock.h"
#include "base/text.h"

#define MAX_REPLY_BYTES (256 * MIB)
#define BYTES_PER_TOKEN 3
#define SHRINK_INTERVAL_S 0.05
/* A packed request takes more time to send, so requests are packed only beyond this total. */
#define MAX_UNPACKED_BYTES (32 * MIB)

static size_t bytes_in_flight; /* the sizes of all attempts' requests */

long http_attempt_status(const struct http_attempt *attempt)
{
    long status = 0;
    curl_easy_getinfo(attempt->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* It takes a small step each time, so that the loop is never held up. */
static void on_shrink(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct http_attempt *attempt = timer->data;
    if (!http_free_upload_buffer(attempt->handle, attempt->size))
        return;
    if (bytes_in_flight <= MAX_UNPACKED_BYTES || !request_pack(attempt->request))
        ev_timer_stop(loop, timer);
}

static size_t on_send(char *out, size_t one, size_t capacity, void *context)
{
    struct http_attempt *attempt = context;
    size_t size = request_read(attempt->request, attempt->sent, out, one * capacity);
    attempt->sent += size;
    ev_timer_again(runtime_loop(), &attempt->shrink);
    return size;
}

/* A reused connection may turn out to be closed. curl then sends the body again on a new one. */
static int on_rewind(void *context, curl_off_t offset, int origin)
{
    ((struct http_attempt *)context)->sent = (size_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static size_t on_receive(char *bytes, size_t one, size_t count, void *context)
{
    struct http_attempt *attempt = context;
    struct reply *reply = &attempt->reply;
    size_t size = one * count, progress = reply->progress;
    bool streams = http_attempt_status(attempt) == 200;
    if (!progress)
        buf_add(&attempt->start, bytes, MIN(size, 64 * KIB - attempt->start.size));
    attempt->received += size;
    if (attempt->received > (streams ? MAX_REPLY_BYTES : MIB))
        return 0;
    if (streams)
        reply_feed(reply, bytes, size);
    if (reply->progress != progress || reply->closed || reply->error)
        attempt->on_progress(attempt->owner);
    return size;
}

void http_attempt_start(struct http_attempt *attempt, struct http *http)
{
    const struct endpoint *endpoint = attempt->endpoint;
    size_t size = request_size(attempt->request);
    CURL *handle = http_handle(endpoint->url, endpoint->model.ca_file, attempt->owner);
    attempt->handle = handle;
    attempt->size = size;
    bytes_in_flight += size;
    ev_timer_init(&attempt->shrink, on_shrink, 0, SHRINK_INTERVAL_S);
    attempt->shrink.data = attempt;
    attempt->headers = endpoint_headers(endpoint, attempt->request);
    attempt->credentials_version = endpoint->credentials.version;
    attempt->reply.dialect = attempt->request->dialect;
    attempt->reply.decoder.framing = endpoint->hosting.framing;
    curl_easy_setopt(handle, CURLOPT_POST, 1L);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIN(size, 256 * KIB));
    /* Replies arrive in small pieces. */
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 4L * (long)KIB);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, attempt->headers);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, attempt->curl_error);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, on_send);
    curl_easy_setopt(handle, CURLOPT_READDATA, attempt);
    curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, on_rewind);
    curl_easy_setopt(handle, CURLOPT_SEEKDATA, attempt);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, attempt);
    http_add(http, handle);
}

bool http_attempt_reached_server(const struct http_attempt *attempt)
{
    return http_attempt_status(attempt) || attempt->sent;
}

static const char *header_of(const struct http_attempt *attempt, const char *name)
{
    struct curl_header *header;
    if (curl_easy_header(attempt->handle, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return "";
    return header->value;
}

static double requested_wait(const struct http_attempt *attempt)
{
    double seconds = strtod(header_of(attempt, "retry-after-ms"), NULL) / 1000;
    const char *after = header_of(attempt, "retry-after");
    if (!(seconds > 0))
        seconds = strchr(after, ':') ? (double)curl_getdate(after, NULL) - clock_wall()
                                     : strtod(after, NULL);
    return seconds > 0 ? MIN(seconds, 86400) : 0;
}

/* `body` may be NULL, and must outlive the result. */
static struct refusal refusal_of(const struct http_attempt *attempt, const cJSON *body)
{
    const cJSON *error = json_get(cJSON_IsArray(body) ? body->child : body, "error");
    const char *type = json_string(error, "code", json_string(error, "type", ""));
    return (struct refusal){.status = http_attempt_status(attempt),
                            .type = *type ? type : header_of(attempt, "x-amzn-errortype"),
                            .message = provider_error_message(body)};
}

static const char *remedy_of(const struct http_attempt *attempt, const cJSON *body)
{
    const struct model_config *model = &attempt->endpoint->model;
    const struct platform *platform = model->platform;
    struct refusal refusal = refusal_of(attempt, body);
    const char *remedy = platform->remedy ? platform->remedy(&refusal, model) : NULL;
    return remedy ? remedy : provider_error_remedy(refusal.status, body);
}

bool http_attempt_is_unauthorized(const struct http_attempt *attempt)
{
    const struct platform *platform = attempt->endpoint->model.platform;
    long status = http_attempt_status(attempt);
    if (status == 200 || status == 401 || !platform->is_expired)
        return status == 401;
    cJSON *body = json_parse(buf_text(&attempt->start), attempt->start.size);
    struct refusal refusal = refusal_of(attempt, body);
    bool is_expired = platform->is_expired(&refusal);
    cJSON_Delete(body);
    return is_expired;
}

/* `streamed` is an error that came inside the stream, or NULL if the response body is the error. */
static enum verdict evaluate_error(struct http_attempt *attempt, const cJSON *streamed,
                                   struct error *err)
{
    long status = http_attempt_status(attempt);
    cJSON *parsed = streamed ? NULL : json_parse(buf_text(&attempt->start), attempt->start.size);
    const cJSON *body = streamed ? streamed : parsed;
    enum verdict verdict = provider_error_classify(status, body);
    const char *advice = header_of(attempt, "x-should-retry");
    /* Local servers answer with a 500 when they cannot accept an image. */
    if (status == 500 && verdict == VERDICT_RETRY && attempt->request->has_new_images)
        verdict = VERDICT_DOUBTFUL;
    if (streq(advice, "true") && (verdict == VERDICT_FATAL || verdict == VERDICT_REFUSED))
        verdict = VERDICT_RETRY;
    if (streq(advice, "false") && verdict <= VERDICT_PAUSE)
        verdict = VERDICT_FATAL;
    char *words = xstrdup(*provider_error_message(body) || streamed ? provider_error_message(body)
                                                                    : buf_text(&attempt->start));
    struct buf line = {0};
    credentials_redact(&attempt->endpoint->credentials, words);
    text_one_line(&line, *words ? words : "no reason was given", 600);
    if (status == 200)
        error_fill(err, ERR_FAILED, remedy_of(attempt, body), "the reply failed: %s", line.data);
    else
        error_fill(err, ERR_FAILED, remedy_of(attempt, body), "HTTP %ld: %s", status, line.data);
    buf_release(&line);
    free(words);
    cJSON_Delete(parsed);
    return verdict;
}

static enum verdict evaluate_connection_failure(const struct http_attempt *attempt, CURLcode code,
                                                struct error *err)
{
    bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    error_fill(err, ERR_FAILED,
               untrusted ? "If it has a private CA, name that file as the model's \"ca\"."
                         : "Check the model's \"url\", the network, and any proxy.",
               "cannot reach %s: %s", attempt->endpoint->display_url,
               *attempt->curl_error ? attempt->curl_error : curl_easy_strerror(code));
    return untrusted || code == CURLE_URL_MALFORMAT ? VERDICT_FATAL : VERDICT_OVERLOAD;
}

static enum verdict evaluate_non_stream(struct http_attempt *attempt, struct error *err)
{
    cJSON *body = json_parse(attempt->start.data, attempt->start.size);
    /* If the model has replied before, this is probably a proxy's error page during an outage. */
    enum verdict verdict = attempt->has_replied ? VERDICT_OVERLOAD : VERDICT_DOUBTFUL;
    if (json_get(body, "error"))
        verdict = evaluate_error(attempt, body, err);
    else
        error_fill(err, ERR_FAILED, "Check the model's \"url\" and \"api\".",
                   "%s does not answer with a stream of events", attempt->endpoint->display_url);
    cJSON_Delete(body);
    return verdict;
}

static const char *describe_bad_reply(const struct reply *reply, CURLcode code)
{
    if (code == CURLE_OPERATION_TIMEDOUT)
        return "the reply stalled";
    if (code == CURLE_WRITE_ERROR)
        return "the reply passed the limit of 256 MiB";
    return reply->complete ? "the reply is malformed" : "the reply was cut off";
}

enum verdict http_attempt_evaluate(struct http_attempt *attempt, CURLcode code, double *wait_s,
                                   struct error *err)
{
    struct reply *reply = &attempt->reply;
    long status = http_attempt_status(attempt);
    *wait_s = requested_wait(attempt);
    if (!http_attempt_reached_server(attempt))
        return evaluate_connection_failure(attempt, code, err);
    if (status && status != 200)
        return evaluate_error(attempt, NULL, err);
    reply_flush(reply);
    if (reply->error)
        return evaluate_error(attempt, reply->error, err);
    if (reply->complete && !reply->malformed && (reply->count || reply->stop))
        return VERDICT_GOOD;
    if (code == CURLE_OK && attempt->start.size && strchr("{<", *attempt->start.data))
        return evaluate_non_stream(attempt, err);
    error_fill(err, ERR_FAILED, NULL, "%s", describe_bad_reply(reply, code));
    return code == CURLE_WRITE_ERROR ? VERDICT_FATAL : VERDICT_RETRY;
}

struct usage http_attempt_usage(const struct http_attempt *attempt)
{
    const struct reply *reply = &attempt->reply;
    struct usage usage = reply->usage;
    int64_t written = (int64_t)reply_size(reply) / BYTES_PER_TOKEN + 1;
    usage.output += reply->uncounted;
    if (!usage.input && !usage.output && (reply->count || reply->stop))
        usage = (struct usage){.input = (int64_t)request_estimated_size(attempt->request) /
                                        BYTES_PER_TOKEN,
                               .output = written,
                               .estimated = true};
    if (!reply->complete && reply->count && usage.output < written) {
        usage.output = written;
        usage.estimated = true;
    }
    /* A gateway does not report the lifetime of its cache writes, so assume the one requested. */
    if (attempt->request->dialect == &chat_dialect &&
        request_caches_for_an_hour(attempt->request) &&
        !attempt->endpoint->model.has_cache_write_price)
        usage.written_1h = usage.written;
    usage_price(&usage, attempt->endpoint->model.entry);
    return usage;
}

void http_attempt_release(struct http_attempt *attempt, struct http *http)
{
    ev_timer_stop(runtime_loop(), &attempt->shrink);
    bytes_in_flight -= attempt->size;
    if (attempt->handle)
        http_drop(http, attempt->handle);
    curl_slist_free_all(attempt->headers);
    reply_release(&attempt->reply);
    buf_release(&attempt->start);
    *attempt = (struct http_attempt){0};
}
