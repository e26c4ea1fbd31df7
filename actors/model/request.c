#include "actors/model/request.h"

#include <ctype.h>
#include <inttypes.h>

#include "actors/model/dialect.h"
#include "actors/model/platform.h"
#include "base/map.h"

#define IMAGE_ESTIMATED_BYTES 6000
#define PIECES 9
#define PACKED_PIECE 2 /* it has only a size */
#define BLOCKS_PER_PACK 8

/* The part of a request before its conversation, shared by reference count. */
struct head {
    const char *text; /* its key in `heads` */
    size_t size, users;
    uint64_t checksum;
};

static struct map heads;

bool request_wants(struct request *request, enum optional_field field, bool by_default)
{
    request->relevant |= 1U << field;
    return request->toggled & 1U << field ? !by_default : by_default;
}

enum optional_field request_named_field(const struct request *request, const char *error,
                                        unsigned skipped)
{
    /* Each field's own name, or enough of it to match its plural. */
    static const char *const words[FIELD_COUNT] = {
        [FIELD_TTL] = "ttl",
        [FIELD_CACHE_CONTROL] = "cache_control",
        [FIELD_DISPLAY] = "display",
        [FIELD_SUMMARY] = "summar",
        [FIELD_REASONING_CONTENT] = "reasoning_content",
        [FIELD_THOUGHT_SIGNATURE] = "thought_signature",
    };
    for (unsigned field = 0; field < FIELD_COUNT; field++)
        if (request->relevant & ~skipped & 1U << field && strstr(error, words[field]))
            return field;
    return FIELD_COUNT;
}

/* A cache entry lasts 5 minutes by default, and a build or a test run often takes longer. So ask
 * for an hour: one miss costs more than the higher price of all the writes before it. */
void request_use_cache_markers(struct request *request)
{
    if (request->is_one_off || !request_wants(request, FIELD_CACHE_CONTROL, true))
        return;
    request->cache_marker = ",\"cache_control\":{\"type\":\"ephemeral\"}";
    if (request->model.caches_for_an_hour && request_wants(request, FIELD_TTL, true))
        request->cache_marker = ",\"cache_control\":{\"type\":\"ephemeral\",\"ttl\":\"1h\"}";
}

int64_t request_max_output(const struct request *request)
{
    if (request->model.max_output)
        return request->model.max_output;
    int64_t usual = request->family->max_output ? request->family->max_output : 16000;
    /* Thinking counts as output, so the highest efforts need more. */
    if (request->family->max_output &&
        (request->effort == EFFORT_XHIGH || request->effort == EFFORT_MAX))
        usual *= 2;
    return request->model.thinking_budget + MIN(request->context / 4, usual);
}

const char *request_openai_effort(const struct request *request)
{
    return request->effort == EFFORT_OFF ? "none" : effort_name(request->effort);
}

bool request_caches_for_an_hour(const struct request *request)
{
    return request->cache_marker && strstr(request->cache_marker, "1h");
}

void request_put_text(struct buf *out, const char *text)
{
    buf_puts(out, "{\"type\":\"text\",\"text\":");
    json_quote(out, text);
    buf_putc(out, '}');
}

void request_put_system(const struct request *request, struct buf *out, const cJSON *prompt)
{
    buf_puts(out, "[{\"type\":\"text\",\"text\":");
    json_quote(out, json_string(prompt, "system", ""));
    buf_printf(out, "%s}]", request->cache_marker ? request->cache_marker : "");
}

void request_end_blocks(struct request *request)
{
    request->marks[1] = request->body.size - 1;
    buf_puts(&request->body, "]}");
}

struct buf *request_item(struct request *request)
{
    if (request->body.data[request->body.size - 1] != '[')
        buf_putc(&request->body, ',');
    return &request->body;
}

void request_put_name(struct buf *out, const char *name)
{
    buf_putc(out, '"');
    for (size_t i = 0; i < 64 && name[i]; i++)
        buf_putc(out, isalnum((unsigned char)name[i]) || name[i] == '-' ? name[i] : '_');
    buf_puts(out, *name ? "\"" : "unnamed\"");
}

const cJSON *request_image(struct request *request, const cJSON *result)
{
    const cJSON *image = request->model.accepts_images ? json_get(result, "image") : NULL;
    request->has_unsent_images |= !image && json_get(result, "image");
    for (const cJSON *each = image; each; each = json_get(each, "next")) {
        request->images++;
        request->has_new_images = true;
        request->image_bytes += strlen(json_string(each, "data", ""));
    }
    return image;
}

void request_put_images(struct request *request, const cJSON *image,
                        void (*put_text)(struct buf *out, const char *text),
                        void (*put_image)(struct buf *out, const cJSON *image))
{
    for (; image; image = json_get(image, "next")) {
        if (json_get(image, "label")) {
            put_text(&request->body, json_string(image, "label", ""));
            buf_putc(&request->body, ',');
        }
        put_image(&request->body, image);
        buf_putc(&request->body, ',');
    }
}

/* Applies the config's "body": its fields override ours, and a null removes one. */
static void apply_extra_body(cJSON *head, const cJSON *fields)
{
    const cJSON *field;
    cJSON_ArrayForEach(field, fields) {
        if (cJSON_IsNull(field))
            cJSON_DeleteItemFromObjectCaseSensitive(head, field->string);
        else
            json_set(head, field->string, cJSON_Duplicate(field, true));
    }
}

/* Removes the one field that differs between jobs from `head`, so that the rest can be shared.
 * Returns the opening brace followed by that field. */
static char *detach_start(cJSON *head)
{
    struct buf start = {0};
    cJSON *key = cJSON_DetachItemFromObjectCaseSensitive(head, "prompt_cache_key");
    buf_putc(&start, '{');
    if (key) {
        buf_puts(&start, "\"prompt_cache_key\":");
        json_print(&start, key);
        buf_putc(&start, ',');
    }
    cJSON_Delete(key);
    return buf_detach(&start);
}

/* Replaces the body so far, except its last byte, with a reference to a shared head. */
static void share_head(struct request *request)
{
    struct buf text = request->body;
    request->body = (struct buf){0};
    buf_putc(&request->body, text.data[text.size - 1]);
    buf_resize(&text, text.size - 1);
    request->head = map_get(&heads, text.data);
    if (!request->head) {
        request->head = NEW(struct head);
        map_put(&heads, text.data, request->head);
        *request->head = (struct head){.text = map_key(&heads, text.data),
                                       .size = text.size,
                                       .checksum = checksum(CHECKSUM_START, text.data, text.size)};
    }
    request->head->users++;
    request->prefix_checksum = request->head->checksum;
    buf_release(&text);
}

void request_begin(struct request *request, const cJSON *entry, const cJSON *prompt)
{
    request_release(request);
    request->model = model_config_parse(entry);
    const struct model_config *model = &request->model;
    request->dialect = dialect_for(model->api);
    request->family = model->family;
    request->context = model->context;
    request->effort = model_family_effort(
        model->family, effort_parse(json_string(prompt, "effort", model->effort)));
    request->toggled = (unsigned)json_count(prompt, "toggled", 0);
    request->is_one_off = json_bool(prompt, "once", false);
    cJSON *head = cJSON_CreateObject();
    json_set_string(head, "model", *model->id ? model->id : "replay");
    request->dialect->write_head(head, request, prompt);
    apply_extra_body(head, model->extra_body);
    json_set_bool(head, "stream", true);
    platform_adapt_body(head, model);
    cJSON_DeleteItemFromObjectCaseSensitive(head, request->dialect->messages_field);
    request->start = detach_start(head);
    json_print(&request->body, head);
    buf_drop_front(&request->body, 1);
    cJSON_Delete(head);
    buf_resize(&request->body, request->body.size - 1);
    buf_printf(&request->body, ",\"%s\":[", request->dialect->messages_field);
    if (request->dialect->write_opening)
        request->dialect->write_opening(request, prompt);
    request->head_size = strlen(request->start) + request->body.size;
    share_head(request);
}

static void add_message(struct request *request, const char *text, const cJSON *image)
{
    request->dialect->write_message(request, text_is_blank(text) ? "(empty)" : text, image);
    request->after_result = false;
}

void request_add_message(struct request *request, const char *text)
{
    add_message(request, text, NULL);
}

static uint64_t checksum_so_far(const struct request *request)
{
    return checksum(request->prefix_checksum, request->body.data + request->checksummed,
                    request->body.size - request->checksummed);
}

/* Returns a checksum that ties a turn to the request that it answered. It covers the turn's own
 * text too, because redacting a secret in the log changes that text and invalidates its
 * signature. */
static char *binding_of(uint64_t prefix, const cJSON *turn)
{
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(turn, "parts")) {
        const char *text = json_string(part, "text", "");
        prefix = checksum(prefix, text, strlen(text) + 1);
    }
    return xformat("%016" PRIx64, prefix);
}

void request_stamp(const struct request *request, cJSON *reply)
{
    char *binding = binding_of(checksum_so_far(request), reply);
    json_set_string(reply, "model", request->model.id);
    json_set_string(reply, "api", request->dialect->name);
    json_set_string(reply, "entry", request->model.name);
    json_set_string(reply, "binding", binding);
    free(binding);
}

static enum turn_origin origin_of(const struct request *request, const cJSON *turn)
{
    const char *entry = request->model.name;
    if (!streq(json_string(turn, "model", ""), request->model.id) ||
        !streq(json_string(turn, "api", ""), request->dialect->name) ||
        !streq(json_string(turn, "entry", entry), entry))
        return ORIGIN_FOREIGN;
    if (request->family->traits & TRAIT_UNBOUND)
        return ORIGIN_SAME_PREFIX;
    char *binding = binding_of(request->prefix_checksum, turn);
    bool is_bound_here = streq(json_string(turn, "binding", ""), binding);
    free(binding);
    return is_bound_here ? ORIGIN_SAME_PREFIX : ORIGIN_SAME_ACCOUNT;
}

void request_update(struct request *request, const struct conversation *conversation)
{
    for (; request->entries < conversation->count; request->entries++) {
        const cJSON *entry = conversation->entries[request->entries];
        if (!json_get(entry, "parts")) {
            add_message(request, json_string(entry, "text", ""), request_image(request, entry));
            continue;
        }
        request->prefix_checksum = checksum_so_far(request);
        request->checksummed = request->body.size;
        request->marks[0] = request->marks[1];
        request->has_new_images = false;
        request->dialect->write_turn(request, entry, origin_of(request, entry));
    }
}

size_t request_body_size(const struct request *request)
{
    return packed_text_size(&request->packed) + request->body.size;
}

/* The offsets into the body must stay above 0, which stands for no cache marker. Images hardly
 * compress. */
static size_t count_packable_blocks(const struct request *request)
{
    size_t end = request->images ? 0 : request->checksummed;
    for (size_t i = 0; i < COUNT(request->marks); i++)
        if (request->marks[i])
            end = MIN(end, request->marks[i]);
    return end ? (end - 1) / PACKED_BLOCK_SIZE : 0;
}

bool request_pack(struct request *request)
{
    size_t blocks = count_packable_blocks(request);
    size_t size = MIN(blocks, BLOCKS_PER_PACK) * PACKED_BLOCK_SIZE;
    if (!blocks)
        return false;
    for (size_t at = 0; at < size; at += PACKED_BLOCK_SIZE)
        packed_text_add(&request->packed, request->body.data + at);
    struct buf rest = {0};
    buf_add(&rest, request->body.data + size, request->body.size - size);
    buf_release(&request->body);
    request->body = rest;
    request->checksummed -= size;
    for (size_t i = 0; i < COUNT(request->marks); i++)
        if (request->marks[i])
            request->marks[i] -= size;
    return blocks > BLOCKS_PER_PACK;
}

/* Fills `pieces` with borrowed slices that together form the finished body. */
static void slice_body(const struct request *request, struct buf pieces[PIECES])
{
    static char end[] = "]}";
    char *marker = (char *)(request->cache_marker ? request->cache_marker : "");
    size_t from = 0;
    *pieces++ = (struct buf){.data = request->start, .size = strlen(request->start)};
    *pieces++ = (struct buf){.data = (char *)request->head->text, .size = request->head->size};
    *pieces++ = (struct buf){.size = packed_text_size(&request->packed)};
    for (size_t i = 0; i < 2; i++) {
        size_t to = MAX(request->marks[i], from);
        pieces[2 * i] = (struct buf){.data = request->body.data + from, .size = to - from};
        pieces[2 * i + 1] = (struct buf){.data = marker, .size = to > from ? strlen(marker) : 0};
        from = to;
    }
    pieces[4] = (struct buf){.data = request->body.data + from, .size = request->body.size - from};
    pieces[5] = (struct buf){.data = end, .size = strlen(end)};
}

size_t request_read(const struct request *request, size_t offset, char *out, size_t capacity)
{
    struct buf pieces[PIECES];
    size_t copied = 0;
    slice_body(request, pieces);
    for (size_t i = 0; i < PIECES; i++) {
        size_t skip = MIN(offset, pieces[i].size),
               step = MIN(pieces[i].size - skip, capacity - copied);
        if (i == PACKED_PIECE)
            packed_text_read(&request->packed, skip, out + copied, step);
        else
            memcpy(out + copied, pieces[i].data + skip, step);
        offset -= skip;
        copied += step;
    }
    return copied;
}

size_t request_size(const struct request *request)
{
    struct buf pieces[PIECES];
    size_t size = 0;
    slice_body(request, pieces);
    for (size_t i = 0; i < PIECES; i++)
        size += pieces[i].size;
    return size;
}

size_t request_estimated_size(const struct request *request)
{
    return (request->head ? request->head_size - 1 : 0) + request_body_size(request) -
           request->image_bytes + request->images * IMAGE_ESTIMATED_BYTES;
}

size_t request_text_size(const struct request *request)
{
    return request_estimated_size(request) - request->images * IMAGE_ESTIMATED_BYTES -
           request->reasoning_bytes;
}

size_t request_count_characters(const struct request *request)
{
    size_t size = request_text_size(request), left_out = 0;
    size_t packed = packed_text_size(&request->packed), whole = request_body_size(request);
    char *body = xrealloc(NULL, whole);
    packed_text_read(&request->packed, 0, body, packed);
    memcpy(body + packed, buf_text(&request->body), request->body.size);
    for (size_t i = 1; i < whole; i++)
        left_out += body[i] == body[i - 1] || (body[i] & 0xc0) == 0x80;
    free(body);
    return size - MIN(size, left_out);
}

void request_release(struct request *request)
{
    if (request->head) {
        request->head->users--;
        if (!request->head->users)
            free(map_remove(&heads, request->head->text));
    }
    free(request->start);
    packed_text_release(&request->packed);
    buf_release(&request->body);
    *request = (struct request){0};
}
