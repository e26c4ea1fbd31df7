#include "actors/model/transfer.h"

#include <stdio.h>
#include <strings.h>

#include "actors/broker/secrets.h"
#include "base/clock.h"
#include "base/text.h"
#include "config/config.h"

#define REPLY_BYTES_MOST (256 * MIB)
#define BYTES_PER_TOKEN 3

static void add_header(struct endpoint *endpoint, const char *start, const char *value)
{
    char *line = xformat("%s%s", start, value);
    endpoint->headers = curl_slist_append(endpoint->headers, line);
    free(line);
}

static int add_secret(struct endpoint *endpoint, const char *start, const cJSON *secret,
                      struct error *err)
{
    char *value = secrets_read(secret, NULL, err);
    if (!value)
        return -1;
    add_header(endpoint, start, value);
    list_take(&endpoint->secrets, value);
    return 0;
}

static void add_unless_given(struct endpoint *endpoint, const char *line)
{
    for (const struct curl_slist *given = endpoint->headers; line && given; given = given->next)
        if (!strncasecmp(given->data, line, strcspn(line, ":") + 1))
            return;
    if (line)
        add_header(endpoint, line, "");
}

static void set_url(struct endpoint *endpoint, const char *url, const char *path)
{
    size_t query = strcspn(url, "?"), base = query - (url[query - 1] == '/');
    char *plain = xmemdup(url, base);
    endpoint->url = xformat("%s%s%s", plain, ends_with(plain, path) ? "" : path, url + query);
    char *host = strstr(plain, "://") + 3, *at = memrchr(host, '@', strcspn(host, "/"));
    endpoint->shown = xformat("%.*s%s", (int)(host - plain), plain, at ? at + 1 : host);
    free(plain);
}

int endpoint_open(struct endpoint *endpoint, const cJSON *model, struct error *err)
{
    const struct protocol *protocol = protocol_for(json_string(model, "api", ""));
    const cJSON *header, *key = json_get(model, "key");
    *endpoint = (struct endpoint){.model = model};
    set_url(endpoint, json_string(model, "url", ""), protocol->path);
    int result = key ? add_secret(endpoint, protocol->key_header, key, err) : 0;
    cJSON_ArrayForEach(header, json_get(model, "headers")) {
        char *start = xformat("%s: ", header->string);
        if (cJSON_IsString(header))
            add_header(endpoint, start, header->valuestring);
        else if (result == 0)
            result = add_secret(endpoint, start, header, err);
        free(start);
    }
    add_unless_given(endpoint, protocol->fixed_header);
    add_unless_given(endpoint, "Content-Type: application/json");
    add_unless_given(endpoint, "Expect:");
    return result;
}

void endpoint_release(struct endpoint *endpoint)
{
    free(endpoint->url);
    free(endpoint->shown);
    curl_slist_free_all(endpoint->headers);
    list_release(&endpoint->secrets);
}

static long status_of(const struct transfer *transfer)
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
    bool streams = status_of(transfer) == 200;
    if (!progress)
        buf_add(&transfer->start, bytes, MIN(size, 64 * KIB - transfer->start.size));
    if ((transfer->received += size) > (streams ? REPLY_BYTES_MOST : MIB))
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
    transfer->reply.protocol = transfer->request->protocol;
    curl_easy_setopt(handle, CURLOPT_POST, 1L);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIN(size, 256 * KIB));
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 4L * (long)KIB); /* a reply comes in drops */
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, endpoint->headers);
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
    return status_of(transfer) || transfer->sent;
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

static enum verdict judge_refusal(struct transfer *transfer, const cJSON *streamed,
                                  struct error *err)
{
    long status = status_of(transfer);
    cJSON *parsed = streamed ? NULL : json_parse(buf_text(&transfer->start), transfer->start.size);
    const cJSON *body = streamed ? streamed : parsed;
    enum verdict verdict = failure_judge(status, body);
    const char *advice = header_of(transfer, "x-should-retry");
    if (same(advice, "true") && verdict == VERDICT_FATAL)
        verdict = VERDICT_RETRY;
    if (same(advice, "false") && verdict <= VERDICT_PAUSE)
        verdict = VERDICT_FATAL;
    char *words = xstrdup(*failure_message(body) || streamed ? failure_message(body)
                                                             : buf_text(&transfer->start));
    struct buf line = {0};
    for (size_t i = 0; i < transfer->endpoint->secrets.count; i++)
        text_blank(words, transfer->endpoint->secrets.items[i]);
    text_one_line(&line, *words ? words : "no reason was given", 600);
    if (status == 200)
        error_fill(err, ERR_FAILED, failure_remedy(status, body), "the reply failed: %s",
                   line.data);
    else
        error_fill(err, ERR_FAILED, failure_remedy(status, body), "HTTP %ld: %s", status,
                   line.data);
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
    return distrusted || code == CURLE_URL_MALFORMAT ? VERDICT_FATAL : VERDICT_PAUSE;
}

static enum verdict judge_non_stream(struct transfer *transfer, struct error *err)
{
    cJSON *body = json_parse(transfer->start.data, transfer->start.size);
    enum verdict verdict = VERDICT_DOUBTFUL;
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
    long status = status_of(transfer);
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
    else if (!reply->whole && reply->count && usage.output < written)
        usage =
            (struct usage){usage.input, usage.cached, usage.written, written, .estimated = true};
    usage_price(&usage, transfer->endpoint->model);
    return usage;
}

void transfer_release(struct transfer *transfer, struct http *http)
{
    if (transfer->handle)
        http_drop(http, transfer->handle);
    reply_release(&transfer->reply);
    buf_release(&transfer->start);
    *transfer = (struct transfer){0};
}
