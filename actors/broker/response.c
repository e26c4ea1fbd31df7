#include "actors/broker/response.h"

#include <strings.h>

#include "config/secret_cache.h"

void response_release(struct response *response)
{
    reader_release(&response->reader);
    list_release(&response->forms);
    buf_release(&response->held);
    *response = (struct response){0};
}

/* Only this server's secrets: one that the VM's master runs could otherwise guess at the others a
 * byte at a time, by seeing what is held back. */
void response_start(struct response *response, const struct proxied *request,
                    const struct gate *gate)
{
    const cJSON *secret;
    response_release(response);
    reader_start(&response->reader, HTTP_RESPONSE);
    response->reader.answers_head = request->reader.parser.method == HTTP_HEAD;
    response->carries_secret = request->secrets.count;
    response->closes = !request->reader.keeps_alive || !request->reader.parser.http_minor;
    cJSON_ArrayForEach(secret, gate_secrets(gate))
        if (rules_secret_is_for(secret, &request->target, false))
            secrets_forms_of(secret, &response->forms);
}

static bool is_compressed(const struct reader *reader)
{
    for (size_t i = 0; i < reader->count; i++) {
        const char *value = buf_text(&reader->headers[i].value);
        if (header_is(&reader->headers[i], "Content-Encoding") && *value &&
            strcasecmp(value, "identity") != 0)
            return true;
    }
    return false;
}

static int write_head(struct response *response, struct buf *out, struct error *err)
{
    const struct reader *reader = &response->reader;
    unsigned status = reader->parser.status_code;
    if (response->carries_secret && is_compressed(reader))
        return error_set(err, ERR_DENIED, NULL,
                         "the reply is compressed though it was asked not to be, so it cannot be "
                         "searched for the secret");
    if (status == HTTP_STATUS_SWITCHING_PROTOCOLS)
        return error_set(err, ERR_FAILED, NULL, "the server switched protocols unasked");
    size_t start = out->size;
    buf_printf(out, "HTTP/1.1 %03u %s\r\n", status, buf_text(&reader->line));
    for (size_t i = 0; i < reader->count; i++)
        if (!header_is_own(&reader->headers[i]))
            buf_printf(out, "%s: %s\r\n", reader->headers[i].name.data,
                       buf_text(&reader->headers[i].value));
    secrets_redact_forms(&response->forms, out->data + start, out->size - start);
    response->has_begun = status >= 200;
    response->closes |= response->has_begun && !reader->keeps_alive;
    reader_write_framing(reader, response->has_begun && response->closes, out);
    return 0;
}

/* The longest end of the bytes that begins a form. All before it can go, so a stream keeps pace. */
static size_t doubtful_end(const struct list *forms, const struct buf *bytes)
{
    size_t longest = 0;
    for (size_t i = 0; i < forms->count; i++)
        for (size_t size = MIN(strlen(forms->items[i]) - 1, bytes->size); size > longest; size--)
            if (!memcmp(bytes->data + bytes->size - size, forms->items[i], size))
                longest = size;
    return longest;
}

static void write_body(struct response *response, struct buf *out)
{
    struct buf *held = &response->held;
    secrets_redact_forms(&response->forms, held->data, held->size);
    size_t size = held->size;
    if (response->reader.stage != READING_DONE)
        size -= doubtful_end(&response->forms, held);
    reader_write_body(&response->reader, buf_text(held), size, out);
    buf_drop_front(held, size);
}

int response_pass(struct response *response, struct buf *in, bool has_ended, struct buf *out,
                  struct error *err)
{
    struct reader *reader = &response->reader;
    while (in->size && reader->stage != READING_DONE) {
        bool in_head = reader->stage == READING_HEAD;
        if (reader_feed(reader, in, &response->held, err) < 0)
            return error_set(err, ERR_FAILED, NULL, "the server's reply is not sound HTTP/1");
        if (in_head && reader->stage != READING_HEAD && write_head(response, out, err) < 0)
            return -1;
        if (reader->stage == READING_DONE && !response->has_begun) {
            bool answers_head = reader->answers_head;
            reader_start(reader, HTTP_RESPONSE);
            reader->answers_head = answers_head;
        }
    }
    bool is_cut = has_ended && !reader_finish(reader);
    if (response->has_begun)
        write_body(response, out);
    if (is_cut)
        return error_set(err, ERR_FAILED, NULL, "the server closed the connection");
    return reader->stage == READING_DONE;
}
