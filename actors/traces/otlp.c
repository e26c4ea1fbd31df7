#include "actors/traces/otlp.h"

#include <pb_decode.h>
#include <pb_encode.h>

#include "base/json.h"
#include "base/text.h"
#include "base/version.h"

#define SCHEMA_URL "https://opentelemetry.io/schemas/1.41.0"
#define MAX_REASON 300

/* Field numbers and values from opentelemetry-proto, by message. */
enum { REQUEST_RESOURCE_SPANS = 1 };
enum { RESOURCE_SPANS_RESOURCE = 1, RESOURCE_SPANS_SCOPE_SPANS };
enum { RESOURCE_ATTRIBUTES = 1 };
enum { SCOPE_SPANS_SCOPE = 1, SCOPE_SPANS_SPANS, SCOPE_SPANS_SCHEMA_URL };
enum { SCOPE_NAME = 1, SCOPE_VERSION };
enum {
    SPAN_TRACE_ID = 1,
    SPAN_ID,
    SPAN_PARENT_ID = 4,
    SPAN_NAME,
    SPAN_KIND,
    SPAN_START_TIME,
    SPAN_END_TIME,
    SPAN_ATTRIBUTES,
    SPAN_STATUS = 15,
};
enum { KIND_INTERNAL = 1, KIND_CLIENT = 3 };
enum { STATUS_MESSAGE = 2, STATUS_CODE };
enum { CODE_ERROR = 2 };
enum { PAIR_KEY = 1, PAIR_VALUE };
enum { ANY_STRING = 1, ANY_BOOL, ANY_INT, ANY_DOUBLE, ANY_ARRAY };
enum { ARRAY_VALUES = 1 };
enum { RESPONSE_PARTIAL_SUCCESS = 1 };
enum { PARTIAL_REJECTED_SPANS = 1, PARTIAL_ERROR_MESSAGE };

static bool write_to_buf(pb_ostream_t *stream, const pb_byte_t *bytes, size_t size)
{
    buf_add(stream->state, bytes, size);
    return true;
}

/* Returns a stream for the field's value. Writing to a buffer cannot fail. */
static pb_ostream_t begin_field(struct buf *out, uint32_t field, pb_wire_type_t type)
{
    pb_ostream_t stream = {.callback = write_to_buf, .state = out, .max_size = SIZE_MAX};
    pb_encode_tag(&stream, type, field);
    return stream;
}

static void put_varint(struct buf *out, uint32_t field, uint64_t value)
{
    pb_ostream_t stream = begin_field(out, field, PB_WT_VARINT);
    pb_encode_varint(&stream, value);
}

static void put_fixed64(struct buf *out, uint32_t field, const void *value)
{
    pb_ostream_t stream = begin_field(out, field, PB_WT_64BIT);
    pb_encode_fixed64(&stream, value);
}

/* For bytes, a string or a message. Releases `value`. */
static void put_buf(struct buf *out, uint32_t field, struct buf *value)
{
    pb_ostream_t stream = begin_field(out, field, PB_WT_STRING);
    pb_encode_string(&stream, (const pb_byte_t *)buf_text(value), value->size);
    buf_release(value);
}

/* `text` is from parsed JSON, and so is valid UTF-8, as protobuf requires. */
static void put_text(struct buf *out, uint32_t field, const char *text)
{
    struct buf bytes = {0};
    json_bytes(&bytes, text);
    put_buf(out, field, &bytes);
}

static void put_id(struct buf *out, uint32_t field, const char *hex)
{
    struct buf bytes = {0};
    if (*hex) {
        buf_unhex(&bytes, hex);
        put_buf(out, field, &bytes);
    }
}

static void put_time(struct buf *out, uint32_t field, double seconds)
{
    uint64_t nanoseconds = (uint64_t)(seconds * 1e6) * 1000;
    put_fixed64(out, field, &nanoseconds);
}

static void put_value(struct buf *out, uint32_t field, const cJSON *value, bool is_real)
{
    struct buf any = {0}, items = {0};
    const cJSON *item;
    if (cJSON_IsString(value)) {
        put_text(&any, ANY_STRING, value->valuestring);
    } else if (cJSON_IsBool(value)) {
        put_varint(&any, ANY_BOOL, cJSON_IsTrue(value));
    } else if (cJSON_IsArray(value)) {
        cJSON_ArrayForEach(item, value)
            put_value(&items, ARRAY_VALUES, item, is_real);
        put_buf(&any, ANY_ARRAY, &items);
    } else if (is_real) {
        put_fixed64(&any, ANY_DOUBLE, &value->valuedouble);
    } else {
        put_varint(&any, ANY_INT, (uint64_t)(int64_t)value->valuedouble);
    }
    put_buf(out, field, &any);
}

static void put_attributes(struct buf *out, uint32_t field, const cJSON *attributes, bool are_real)
{
    const cJSON *attribute;
    cJSON_ArrayForEach(attribute, attributes) {
        struct buf pair = {0};
        if (cJSON_IsNull(attribute))
            continue;
        put_text(&pair, PAIR_KEY, attribute->string);
        put_value(&pair, PAIR_VALUE, attribute, are_real);
        put_buf(out, field, &pair);
    }
}

static void put_error(struct buf *span, const char *message)
{
    struct buf status = {0};
    put_text(&status, STATUS_MESSAGE, message);
    put_varint(&status, STATUS_CODE, CODE_ERROR);
    put_buf(span, SPAN_STATUS, &status);
}

static void put_span(struct buf *out, const struct stored_span *stored)
{
    struct buf span = {0};
    cJSON *data = json_parse_text(stored->data);
    cJSON *content = json_parse_text(or_default(stored->content, "{}"));
    cJSON *attributes = json_get(data, "attributes");
    const char *error = json_string(data, "error", NULL);
    if (attributes && error)
        json_set_string(attributes, "error.type", error);
    if (attributes && json_get(data, "slot"))
        json_set_bool(attributes, "reins.incomplete", true);
    put_id(&span, SPAN_TRACE_ID, json_string(data, "trace", ""));
    put_id(&span, SPAN_ID, stored->id);
    put_id(&span, SPAN_PARENT_ID, json_string(data, "parent", ""));
    put_text(&span, SPAN_NAME, json_string(data, "name", ""));
    put_varint(&span, SPAN_KIND, json_bool(data, "is_client", false) ? KIND_CLIENT : KIND_INTERNAL);
    put_time(&span, SPAN_START_TIME, stored->started);
    put_time(&span, SPAN_END_TIME, MAX(stored->ended, stored->started));
    put_attributes(&span, SPAN_ATTRIBUTES, attributes, false);
    put_attributes(&span, SPAN_ATTRIBUTES, json_get(data, "reals"), true);
    put_attributes(&span, SPAN_ATTRIBUTES, json_get(content, "attributes"), false);
    if (error)
        put_error(&span, json_string(content, "message", error));
    put_buf(out, SCOPE_SPANS_SPANS, &span);
    cJSON_Delete(content);
    cJSON_Delete(data);
}

static void put_resource_spans(struct buf *out, const char *resource_text,
                               const struct stored_span *spans, size_t count)
{
    struct buf all = {0}, resource = {0}, scope_spans = {0}, scope = {0};
    cJSON *attributes = json_parse_text(resource_text);
    put_attributes(&resource, RESOURCE_ATTRIBUTES, attributes, false);
    put_buf(&all, RESOURCE_SPANS_RESOURCE, &resource);
    put_text(&scope, SCOPE_NAME, "reins");
    put_text(&scope, SCOPE_VERSION, REINS_VERSION);
    put_buf(&scope_spans, SCOPE_SPANS_SCOPE, &scope);
    for (size_t i = 0; i < count; i++)
        put_span(&scope_spans, &spans[i]);
    put_text(&scope_spans, SCOPE_SPANS_SCHEMA_URL, SCHEMA_URL);
    put_buf(&all, RESOURCE_SPANS_SCOPE_SPANS, &scope_spans);
    put_buf(out, REQUEST_RESOURCE_SPANS, &all);
    cJSON_Delete(attributes);
}

void otlp_encode_request(struct buf *out, const struct span_list *spans)
{
    for (size_t first = 0, end = 0; first < spans->count; first = end) {
        const char *resource = spans->items[first].resource;
        while (end < spans->count && streq(spans->items[end].resource, resource))
            end++;
        put_resource_spans(out, resource, spans->items + first, end - first);
    }
}

void otlp_encode_probe(struct buf *out, const char *resource)
{
    put_resource_spans(out, resource, NULL, 0);
}

/* Moves the stream to the field's value. */
static bool find_field(pb_istream_t *stream, uint32_t field, pb_wire_type_t type)
{
    pb_wire_type_t found_type;
    uint32_t found;
    bool is_at_end;
    while (pb_decode_tag(stream, &found_type, &found, &is_at_end)) {
        if (found == field && found_type == type)
            return true;
        if (!pb_skip_field(stream, found_type))
            break;
    }
    return false;
}

static void read_reason(pb_istream_t partial, struct buf *reason)
{
    pb_istream_t message;
    char text[MAX_REASON + 1] = "";
    if (find_field(&partial, PARTIAL_ERROR_MESSAGE, PB_WT_STRING) &&
        pb_make_string_substream(&partial, &message) &&
        pb_read(&message, (pb_byte_t *)text, MIN(message.bytes_left, MAX_REASON)))
        text_one_line(reason, text, MAX_REASON);
}

uint64_t otlp_read_response(const struct buf *response, struct buf *reason)
{
    pb_istream_t all =
        pb_istream_from_buffer((const pb_byte_t *)buf_text(response), response->size);
    pb_istream_t partial;
    uint64_t rejected;
    if (!find_field(&all, RESPONSE_PARTIAL_SUCCESS, PB_WT_STRING) ||
        !pb_make_string_substream(&all, &partial))
        return 0;
    read_reason(partial, reason);
    if (!find_field(&partial, PARTIAL_REJECTED_SPANS, PB_WT_VARINT) ||
        !pb_decode_varint(&partial, &rejected))
        return 0;
    return rejected;
}
