/* A message is a prelude (total size, size of the headers, CRC of those two), the headers, the
 * payload, and a CRC of everything before it. Numbers are big-endian. */
#include "actors/model/aws_stream.h"

#include <strings.h>
#include <zlib.h>

#include "base/hash.h"
#include "base/json.h"

#define PRELUDE_SIZE 12
#define CRC_SIZE 4
#define MAX_HEADERS_SIZE (128 * KIB)

enum { TYPE_BYTES = 6, TYPE_STRING = 7 };

struct receiver {
    sse_function *each;
    void *context;
};

static size_t big_endian(const char *bytes, size_t size)
{
    size_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | (uint8_t)bytes[i];
    return value;
}

/* Returns true if the `size` bytes are followed by their correct CRC. */
static bool crc_follows(const char *bytes, size_t size)
{
    return crc32(0, (const Bytef *)bytes, (uInt)size) == big_endian(bytes + size, CRC_SIZE);
}

/* `status` is the HTTP status that the error would have had outside a stream. */
static void emit_error(struct receiver to, const char *type, const char *message, int status)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "type", "error");
    cJSON *error = json_set(event, "error", cJSON_CreateObject());
    json_set_string(error, "type", type);
    json_set_string(error, "message", message);
    json_set_number(error, "status_code", status);
    char *text = json_text(event);
    to.each(to.context, text, strlen(text));
    free(text);
    cJSON_Delete(event);
}

static void stop_with_error(struct aws_stream *stream, struct receiver to, const char *message)
{
    stream->stopped = true;
    emit_error(to, "corrupt_stream", message, 500);
}

static int status_of_exception(const char *type)
{
    if (!strcasecmp(type, "throttlingException"))
        return 429;
    if (!strcasecmp(type, "serviceUnavailableException"))
        return 503;
    return strcasecmp(type, "validationException") ? 500 : 400;
}

/* Returns the headers that are strings, or NULL if they are malformed. */
static cJSON *parse_headers(const char *at, size_t size)
{
    /* The fixed part of a value, indexed by its type: true, false, byte, short, integer, long,
     * bytes, string, timestamp, UUID. */
    static const size_t fixed_sizes[] = {0, 0, 1, 2, 4, 8, 2, 2, 8, 16};
    cJSON *headers = cJSON_CreateObject();
    while (size) {
        size_t name_size = (uint8_t)*at, start = name_size + 2;
        size_t type = start <= size ? (uint8_t)at[start - 1] : COUNT(fixed_sizes);
        if (type >= COUNT(fixed_sizes) || start + fixed_sizes[type] > size)
            break;
        size_t length = type == TYPE_BYTES || type == TYPE_STRING ? big_endian(at + start, 2) : 0;
        size_t end = start + fixed_sizes[type] + length;
        if (end > size)
            break;
        if (type == TYPE_STRING) {
            char *name = xmemdup(at + 1, name_size), *value = xmemdup(at + start + 2, length);
            cJSON_AddStringToObject(headers, name, value);
            free(name);
            free(value);
        }
        at += end;
        size -= end;
    }
    if (!size)
        return headers;
    cJSON_Delete(headers);
    return NULL;
}

static void read_chunk(struct aws_stream *stream, const cJSON *payload, struct receiver to)
{
    struct buf event = {0};
    const char *digits = json_string(payload, "bytes", NULL);
    if (!digits || !base64_decode(&event, digits, strlen(digits)))
        stop_with_error(stream, to, "a chunk of the event stream cannot be decoded");
    else if (event.size)
        to.each(to.context, event.data, event.size);
    buf_release(&event);
}

static void read_exception(const cJSON *headers, const cJSON *payload, struct receiver to)
{
    const char *type = json_string(headers, ":exception-type", NULL);
    const char *message = json_string(payload, "message", json_string(payload, "Message", NULL));
    if (!type)
        type = json_string(headers, ":error-code", "unknown");
    if (!message)
        message = json_string(headers, ":error-message", type);
    emit_error(to, type, message, status_of_exception(type));
}

static void read_message(struct aws_stream *stream, struct receiver to)
{
    const char *bytes = stream->message.data;
    size_t end = stream->message.size - CRC_SIZE, headers_size = big_endian(bytes + 4, 4);
    if (!crc_follows(bytes, end)) {
        stop_with_error(stream, to, "a message of the event stream has a wrong checksum");
        return;
    }
    size_t start = PRELUDE_SIZE + headers_size;
    cJSON *headers = parse_headers(bytes + PRELUDE_SIZE, headers_size);
    cJSON *payload = json_parse(bytes + start, end - start);
    const char *kind = json_string(headers, ":message-type", "");
    if (!headers)
        stop_with_error(stream, to, "a message of the event stream has malformed headers");
    else if (streq(kind, "exception") || streq(kind, "error"))
        read_exception(headers, payload, to);
    else if (streq(json_string(headers, ":event-type", ""), "chunk"))
        read_chunk(stream, payload, to);
    stream->started = true;
    cJSON_Delete(headers);
    cJSON_Delete(payload);
}

static void check_prelude(struct aws_stream *stream, struct receiver to)
{
    const char *bytes = stream->message.data;
    size_t size = big_endian(bytes, 4), headers_size = big_endian(bytes + 4, 4);
    if (crc_follows(bytes, PRELUDE_SIZE - CRC_SIZE)) {
        if (size > MAX_AWS_STREAM_MESSAGE || headers_size > MAX_HEADERS_SIZE)
            stop_with_error(stream, to, "a message of the event stream is too large");
        else if (size < PRELUDE_SIZE + headers_size + CRC_SIZE)
            stop_with_error(stream, to, "a message of the event stream has a wrong size");
    } else if (stream->started || !*bytes) {
        stop_with_error(stream, to, "a message of the event stream has a wrong checksum");
    } else {
        /* The body may be JSON or a proxy's web page. http_attempt_evaluate reports those, as it
         * does for any other framing. */
        stream->stopped = true;
        if (*bytes != '{' && *bytes != '<')
            emit_error(to, "wrong_framing", "the answer is not an AWS event stream", 400);
    }
}

void aws_stream_feed(struct aws_stream *stream, const char *bytes, size_t size, sse_function *each,
                     void *context)
{
    struct receiver to = {each, context};
    struct buf *message = &stream->message;
    while (size && !stream->stopped) {
        size_t goal = message->size < PRELUDE_SIZE ? PRELUDE_SIZE : big_endian(message->data, 4);
        size_t step = MIN(size, goal - message->size);
        buf_add(message, bytes, step);
        bytes += step;
        size -= step;
        if (message->size < goal)
            return;
        if (goal == PRELUDE_SIZE) {
            check_prelude(stream, to);
        } else {
            read_message(stream, to);
            buf_resize(message, 0);
        }
    }
}

void aws_stream_release(struct aws_stream *stream)
{
    buf_release(&stream->message);
}
