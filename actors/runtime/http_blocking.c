#include "actors/runtime/http_blocking.h"

#include <math.h>

#include "actors/runtime/http.h"

#define MAX_REPLY (16 * MIB)

static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct http_exchange *exchange = context;
    struct buf *reply = &exchange->reply;
    buf_add(reply, bytes, size);
    if (exchange->keeps_end && reply->size > MAX_REPLY)
        buf_drop_front(reply, MAX_REPLY / 2);
    return reply->size > MAX_REPLY ? 0 : size;
}

static double number_in(CURL *handle, const char *name)
{
    struct curl_header *header;
    char *end;
    if (curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return -1;
    long long number = strtoll(header->value, &end, 10);
    return end > header->value && number >= 0 ? (double)number : -1;
}

static void read_headers(struct http_exchange *exchange, CURL *handle)
{
    struct curl_header *links;
    char *location = NULL;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &exchange->status);
    curl_easy_getinfo(handle, CURLINFO_REDIRECT_URL, &location);
    string_set(&exchange->location, location);
    bool has_links = curl_easy_header(handle, "link", 0, CURLH_HEADER, -1, &links) == CURLHE_OK;
    string_set(&exchange->links, has_links ? links->value : NULL);
    exchange->retry_after = number_in(handle, "retry-after");
    /* GitLab's names have no "x-". */
    exchange->remaining =
        fmax(number_in(handle, "x-ratelimit-remaining"), number_in(handle, "ratelimit-remaining"));
    exchange->reset =
        fmax(number_in(handle, "x-ratelimit-reset"), number_in(handle, "ratelimit-reset"));
    exchange->total_count = number_in(handle, "x-total-count");
}

int http_exchange_run(struct http_exchange *exchange, struct error *err)
{
    CURL *handle = http_handle(exchange->url, NULL, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    for (size_t i = 0; i < exchange->headers.count; i++)
        headers = curl_slist_append(headers, exchange->headers.items[i]);
    if (exchange->body && !exchange->is_form)
        headers = curl_slist_append(headers, "Content-Type: application/json");
    if (exchange->body)
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, exchange->body);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, exchange->timeout_s);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    http_cancel_when(handle, exchange->cancelled);
    buf_release(&exchange->reply);
    CURLcode code = curl_easy_perform(handle);
    read_headers(exchange, handle);
    curl_easy_cleanup(handle);
    curl_slist_free_all(headers);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    return code == CURLE_OK ? 0
                            : error_set(err, ERR_UNAVAILABLE, "Nothing is lost; try again.", "%s",
                                        curl_easy_strerror(code));
}

void http_exchange_release(struct http_exchange *exchange)
{
    list_release(&exchange->headers);
    buf_release(&exchange->reply);
    string_set(&exchange->links, NULL);
    string_set(&exchange->location, NULL);
}
