#include "actors/model/http_attempt.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

#define MAX_REPLY_BYTES (256 * MIB)
#define BYTES_PER_TOKEN 3

long transfer_status(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_send(char *out, size_t one, size_t room, void *context)
{
    struct transfer *transfer = context;
    size_t size = request_read(transfer->request, transfer->sent, out, one * room);
    transfer->sent += size;
    return size;
}

/* A kept connection may turn out to be closed; then curl sends again on a new one. */
static int on_rewind(void *context, curl_off_t offset, int origin)
{
    ((struct transfer *)context)->sent = (size_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static size_t on_receive(char *bytes, size_t one, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct reply *reply = &transfer->reply;
    size_t size = one * count, progress = reply->progress;
    bool streams = transfer_status(transfer) == 200;
    if (!progress)
        buf_add(&transfer->start, bytes, MIN(size, 64 * KIB - transfer->start.size));
    if ((transfer->received += size) > (streams ? MAX_REPLY_BYTES : MIB))
        return 0;
    if (streams)
        reply_feed(reply, bytes, size);
    if (reply->progress != progress || reply->closed || reply->error)
        transfer->progressed(transfer->owner);
    return size;
}

void transfer_start(struct transfer *transfer, struct http *http)
{
    const struct endpoint *endpoint = transfer->endpoint;
    size_t size = request_size(transfer->request);
    CURL *handle =
        http_handle(endpoint->url, json_string(endpoint->model, "ca", NULL), transfer->owner);
    transfer->handle = handle;
    transfer->headers = endpoint_headers(endpoint, transfer->request);
    transfer->credentials_version = endpoint->credentials.version;
    transfer->reply.protocol = transfer->request->protocol;
    transfer->reply.decoder.framing = endpoint->hosting.framing;
    curl_easy_setopt(handle, CURLOPT_POST, 1L);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIN(size, 256 * KIB));
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 4L * (long)KIB); /* a reply comes in drops */
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, on_send);
    curl_easy_setopt(handle, CURLOPT_READDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, on_rewind);
    curl_easy_setopt(handle, CURLOPT_SEEKDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    http_add(http, handle);
}

bool transfer_reached(const struct transfer *transfer)
{
    return transfer_status(transfer) || transfer->sent;
}

static const char *header_of(const struct transfer *transfer, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(transfer->handle, name, 0, CURLH_HEADER, -1, &header) ? ""
                                                                                  : header->value;
}

static double asked_wait(const struct transfer *transfer)
{
    double seconds = strtod(header_of(transfer, "retry-after-ms"), NULL) / 1000;
    const char *after = header_of(transfer, "retry-after");
    if (!(seconds > 0))
        seconds = strchr(after, ':') ? (double)curl_getdate(after, NULL) - clock_wall()
                                     : strtod(after, NULL);
    return seconds > 0 ? MIN(seconds, 86400) : 0;
}

/* `body` may be NULL, and must outlive the result. */
static struct refusal refusal_of(const struct transfer *transfer, const cJSON *body)
{
    const cJSON *error = json_get(cJSON_IsArray(body) ? body->child : body, "error");
    const char *type = json_string(error, "code", json_string(error, "type", ""));
    return (struct refusal){.status = transfer_status(transfer),
                            .type = *type ? type : header_of(transfer, "x-amzn-errortype"),
                            .message = failure_message(body)};
}

static const char *remedy_of(const struct transfer *transfer, const cJSON *body)
{
    const cJSON *model = transfer->endpoint->model;
    const struct platform *platform = platform_of(model);
    struct refusal refusal = refusal_of(transfer, body);
    const char *remedy = platform->remedy ? platform->remedy(&refusal, model) : NULL;
    return remedy ? remedy : failure_remedy(refusal.status, body);
}

bool transfer_unauthorized(const struct transfer *transfer)
{
    const struct platform *platform = platform_of(transfer->endpoint->model);
    long status = transfer_status(transfer);
    if (status == 200 || status == 401 || !platform->is_expired)
        return status == 401;
    cJSON *body = json_parse(buf_text(&transfer->start), transfer->start.size);
    struct refusal refusal = refusal_of(transfer, body);
    bool is_expired = platform->is_expired(&refusal);
    cJSON_Delete(body);
    return is_expired;
}

static enum verdict judge_refusal(struct transfer *transfer, const cJSON *streamed,
                                  struct error *err)
{
    long status = transfer_status(transfer);
    cJSON *parsed = streamed ? NULL : json_parse(buf_text(&transfer->start), transfer->start.size);
    const cJSON *body = streamed ? streamed : parsed;
    enum verdict verdict = failure_judge(status, body);
    const char *advice = header_of(transfer, "x-should-retry");
    /* Local servers answer an image that they cannot take with a 500. */
    if (status == 500 && verdict == VERDICT_RETRY && transfer->request->has_new_images)
        verdict = VERDICT_DOUBTFUL;
    if (streq(advice, "true") && (verdict == VERDICT_FATAL || verdict == VERDICT_REFUSED))
        verdict = VERDICT_RETRY;
    if (streq(advice, "false") && verdict <= VERDICT_PAUSE)
        verdict = VERDICT_FATAL;
    char *words = xstrdup(*failure_message(body) || streamed ? failure_message(body)
                                                             : buf_text(&transfer->start));
    struct buf line = {0};
    credentials_redact(&transfer->endpoint->credentials, words);
    text_one_line(&line, *words ? words : "no reason was given", 600);
    if (status == 200)
        error_fill(err, ERR_FAILED, remedy_of(transfer, body), "the reply failed: %s", line.data);
    else
        error_fill(err, ERR_FAILED, remedy_of(transfer, body), "HTTP %ld: %s", status, line.data);
    buf_release(&line);
    free(words);
    cJSON_Delete(parsed);
    return verdict;
}

static enum verdict judge_connection(const struct transfer *transfer, CURLcode code,
                                     struct error *err)
{
    bool distrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    error_fill(err, ERR_FAILED,
               distrusted ? "If it has a private CA, name that file as the model's \"ca\"."
                          : "Check the model's \"url\", the network, and any proxy.",
               "cannot reach %s: %s", transfer->endpoint->shown,
               *transfer->problem ? transfer->problem : curl_easy_strerror(code));
    return distrusted || code == CURLE_URL_MALFORMAT ? VERDICT_FATAL : VERDICT_OVERLOAD;
}

static enum verdict judge_non_stream(struct transfer *transfer, struct error *err)
{
    cJSON *body = json_parse(transfer->start.data, transfer->start.size);
    /* A proxy in between shows its own page while the model is away. */
    enum verdict verdict = transfer->has_replied ? VERDICT_OVERLOAD : VERDICT_DOUBTFUL;
    if (json_get(body, "error"))
        verdict = judge_refusal(transfer, body, err);
    else
        error_fill(err, ERR_FAILED, "Check the model's \"url\" and \"api\".",
                   "%s does not answer with a stream of events", transfer->endpoint->shown);
    cJSON_Delete(body);
    return verdict;
}

enum verdict transfer_judge(struct transfer *transfer, CURLcode code, double *wait_s,
                            struct error *err)
{
    struct reply *reply = &transfer->reply;
    long status = transfer_status(transfer);
    *wait_s = asked_wait(transfer);
    if (!transfer_reached(transfer))
        return judge_connection(transfer, code, err);
    if (status && status != 200)
        return judge_refusal(transfer, NULL, err);
    reply_flush(reply);
    if (reply->error)
        return judge_refusal(transfer, reply->error, err);
    if (reply->whole && !reply->garbled && (reply->count || reply->stop))
        return VERDICT_GOOD;
    if (code == CURLE_OK && transfer->start.size && strchr("{<", *transfer->start.data))
        return judge_non_stream(transfer, err);
    error_fill(err, ERR_FAILED, NULL, "%s",
               code == CURLE_OPERATION_TIMEDOUT ? "the reply stalled"
               : code == CURLE_WRITE_ERROR      ? "the reply passed the limit of 256 MiB"
               : reply->whole                   ? "the reply made no sense"
                                                : "the reply was cut off");
    return code == CURLE_WRITE_ERROR ? VERDICT_FATAL : VERDICT_RETRY;
}

struct usage transfer_usage(const struct transfer *transfer)
{
    const struct reply *reply = &transfer->reply;
    struct usage usage = reply->usage;
    int64_t written = (int64_t)reply_size(reply) / BYTES_PER_TOKEN + 1;
    usage.output += reply->uncounted;
    if (!usage.input && !usage.output && (reply->count || reply->stop))
        usage =
            (struct usage){.input = (int64_t)request_weight(transfer->request) / BYTES_PER_TOKEN,
                           .output = written,
                           .estimated = true};
    if (!reply->whole && reply->count && usage.output < written) {
        usage.output = written;
        usage.estimated = true;
    }
    /* A gateway does not say for how long it wrote to the cache. */
    if (transfer->request->protocol == &chat_protocol &&
        request_caches_for_an_hour(transfer->request) &&
        !json_get(json_get(transfer->endpoint->model, "price"), "cache_write"))
        usage.written_1h = usage.written;
    usage_price(&usage, transfer->endpoint->model);
    return usage;
}

void transfer_release(struct transfer *transfer, struct http *http)
{
    if (transfer->handle)
        http_drop(http, transfer->handle);
    curl_slist_free_all(transfer->headers);
    reply_release(&transfer->reply);
    buf_release(&transfer->start);
    *transfer = (struct transfer){0};
}
