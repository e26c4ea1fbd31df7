#include "actors/broker/response.h"

#include <strings.h>

#include "config/job_secrets.h"
#include "config/secret_cache.h"

void proxy_response_release(struct proxy_response *response)
{
    http_reader_release(&response->reader);
    list_release(&response->configured.forms);
    buf_release(&response->configured.held);
    list_release(&response->stored.forms);
    buf_release(&response->stored.held);
    *response = (struct proxy_response){0};
}

/* Only this server's secrets are redacted. Otherwise a server that an attacker runs could guess the
 * other secrets one byte at a time, by seeing which bytes are held back. */
void proxy_response_start(struct proxy_response *response, const struct proxy_request *request,
                          const struct vm_access *access)
{
    const cJSON *secret;
    proxy_response_release(response);
    http_reader_start(&response->reader, HTTP_RESPONSE);
    response->reader.answers_head = request->reader.parser.method == HTTP_HEAD;
    response->carries_secret = request->secrets.count;
    response->closes = !request->reader.keeps_alive || !request->reader.parser.http_minor;
    cJSON_ArrayForEach(secret, vm_access_secrets(access)) {
        const char *id = json_string(json_get(secret, "stored"), "id", NULL);
        if (!allowlist_secret_is_for(secret, &request->target, false))
            continue;
        if (id)
            job_secrets_list_forms(access->job, id, &response->stored.forms);
        else
            secrets_forms_of(secret, &response->configured.forms);
    }
}

static bool is_compressed(const struct http_reader *reader)
{
    for (size_t i = 0; i < reader->count; i++) {
        const char *value = buf_text(&reader->headers[i].value);
        if (header_is(&reader->headers[i], "Content-Encoding") && *value &&
            strcasecmp(value, "identity") != 0)
            return true;
    }
    return false;
}

static int write_head(struct proxy_response *response, struct buf *out, struct error *err)
{
    const struct http_reader *reader = &response->reader;
    unsigned status = reader->parser.status_code;
    if (response->carries_secret && is_compressed(reader))
        return error_set(err, ERR_DENIED, NULL,
                         "the reply is compressed though it was asked not to be, so it cannot be "
                         "searched for the secret");
    if (status == HTTP_STATUS_SWITCHING_PROTOCOLS)
        return error_set(err, ERR_FAILED, NULL,
                         "the server switched protocols without being asked");
    size_t start = out->size;
    buf_printf(out, "HTTP/1.1 %03u %s\r\n", status, buf_text(&reader->line));
    for (size_t i = 0; i < reader->count; i++)
        if (!header_is_hop_by_hop(&reader->headers[i]))
            buf_printf(out, "%s: %s\r\n", reader->headers[i].name.data,
                       buf_text(&reader->headers[i].value));
    secrets_redact_forms(&response->configured.forms, out->data + start, out->size - start);
    secrets_redact_forms(&response->stored.forms, out->data + start, out->size - start);
    response->has_begun = status >= 200;
    response->closes |= response->has_begun && !reader->keeps_alive;
    http_reader_write_framing(reader, response->has_begun && response->closes, out);
    return 0;
}

/* Returns the length of the longest suffix that could start a secret. Everything before it can be
 * forwarded at once, so a streamed response is not delayed. */
static size_t possible_secret_suffix(const struct list *forms, const struct buf *bytes)
{
    size_t longest = 0;
    for (size_t i = 0; i < forms->count; i++)
        for (size_t size = MIN(strlen(forms->items[i]) - 1, bytes->size); size > longest; size--)
            if (!memcmp(bytes->data + bytes->size - size, forms->items[i], size))
                longest = size;
    return longest;
}

/* Redacts the held bytes, and returns how many of them can be passed on. */
static size_t apply_filter(struct response_filter *filter, bool is_done)
{
    struct buf *held = &filter->held;
    secrets_redact_forms(&filter->forms, held->data, held->size);
    return held->size - (is_done ? 0 : possible_secret_suffix(&filter->forms, held));
}

static void write_body(struct proxy_response *response, struct buf *out)
{
    bool is_done = response->reader.stage == READING_DONE;
    struct buf *held = &response->configured.held;
    size_t size = apply_filter(&response->configured, is_done);
    if (response->stored.forms.count) {
        buf_add(&response->stored.held, buf_text(held), size);
        buf_drop_front(held, size);
        held = &response->stored.held;
        size = apply_filter(&response->stored, is_done);
    }
    http_reader_write_body(&response->reader, buf_text(held), size, out);
    buf_drop_front(held, size);
}

int proxy_response_forward(struct proxy_response *response, struct buf *in, bool has_ended,
                           struct buf *out, struct error *err)
{
    struct http_reader *reader = &response->reader;
    while (in->size && reader->stage != READING_DONE) {
        bool in_head = reader->stage == READING_HEAD;
        if (http_reader_feed(reader, in, &response->configured.held, err) < 0)
            return error_set(err, ERR_FAILED, NULL, "the server's reply is not valid HTTP/1");
        if (in_head && reader->stage != READING_HEAD && write_head(response, out, err) < 0)
            return -1;
        /* After an interim (1xx) response, the final one is still to come. */
        if (reader->stage == READING_DONE && !response->has_begun) {
            bool answers_head = reader->answers_head;
            http_reader_start(reader, HTTP_RESPONSE);
            reader->answers_head = answers_head;
        }
    }
    bool is_cut = has_ended && !http_reader_finish(reader);
    if (response->has_begun)
        write_body(response, out);
    if (is_cut)
        return error_set(err, ERR_FAILED, NULL, "the server closed the connection");
    return reader->stage == READING_DONE;
}
