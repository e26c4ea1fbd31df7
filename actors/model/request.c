#include "actors/model/request.h"

#include <ctype.h>
#include <inttypes.h>

#include "actors/model/platform.h"
#include "actors/model/protocol.h"
#include "base/map.h"

#define IMAGE_WEIGHT 6000
#define PIECES 8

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

/* An entry lasts 5 minutes unless more is asked for, and a build or a test run often takes longer.
 * One miss costs more than the higher price of all the writes before it. */
void request_use_cache_markers(struct request *request)
{
    if (request->is_one_off || !request_wants(request, FIELD_CACHE_CONTROL, true))
        return;
    request->cache_marker = ",\"cache_control\":{\"type\":\"ephemeral\"}";
    if (streq(json_string(request->model, "cache_ttl", "1h"), "1h") &&
        request_wants(request, FIELD_TTL, true))
        request->cache_marker = ",\"cache_control\":{\"type\":\"ephemeral\",\"ttl\":\"1h\"}";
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
    const cJSON *image =
        json_bool(request->model, "images", true) ? json_get(result, "image") : NULL;
    request->has_unsent_images |= !image && json_get(result, "image");
    for (const cJSON *each = image; each; each = json_get(each, "next")) {
        request->images++;
        request->has_new_images = true;
        request->image_bytes += strlen(json_string(each, "data", ""));
    }
    return image;
}

/* The operator's own fields win, and null takes one out. */
static void lay_over(cJSON *head, const cJSON *fields)
{
    const cJSON *field;
    cJSON_ArrayForEach(field, fields) {
        if (cJSON_IsNull(field))
            cJSON_DeleteItemFromObjectCaseSensitive(head, field->string);
        else
            json_set(head, field->string, cJSON_Duplicate(field, true));
    }
}

/* The opening brace, and the one field that differs from job to job. */
static char *take_start(cJSON *head)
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

static void share_head(struct request *request)
{
    struct buf text = request->body;
    request->body = (struct buf){0};
    buf_putc(&request->body, text.data[text.size - 1]);
    buf_resize(&text, text.size - 1);
    if (!(request->head = map_get(&heads, text.data))) {
        map_put(&heads, text.data, request->head = NEW(struct head));
        *request->head = (struct head){.text = map_key(&heads, text.data),
                                       .size = text.size,
                                       .checksum = checksum(CHECKSUM_START, text.data, text.size)};
    }
    request->head->users++;
    request->prefix = request->head->checksum;
    buf_release(&text);
}

void request_begin(struct request *request, const cJSON *model, const cJSON *prompt)
{
    request_release(request);
    request->model = model;
    request->protocol = protocol_for(json_string(model, "api", ""));
    request->family = model_family(json_string(model, "model", ""));
    request->context = model_context(model);
    request->effort = model_family_effort(
        request->family,
        effort_parse(json_string(prompt, "effort", json_string(model, "thinking", NULL))));
    request->toggled = (unsigned)json_count(prompt, "toggled", 0);
    request->is_one_off = json_bool(prompt, "once", false);
    cJSON *head = cJSON_CreateObject();
    json_set_string(head, "model", json_string(model, "model", "replay"));
    request->protocol->head(head, request, prompt);
    lay_over(head, json_get(model, "body"));
    json_set_bool(head, "stream", true);
    platform_adapt_body(head, model);
    cJSON_DeleteItemFromObjectCaseSensitive(head, request->protocol->list);
    request->start = take_start(head);
    json_print(&request->body, head);
    buf_drop_front(&request->body, 1);
    cJSON_Delete(head);
    buf_resize(&request->body, request->body.size - 1);
    buf_printf(&request->body, ",\"%s\":[", request->protocol->list);
    if (request->protocol->opening)
        request->protocol->opening(request, prompt);
    request->head_size = strlen(request->start) + request->body.size;
    share_head(request);
}

void request_add_message(struct request *request, const char *text)
{
    request->protocol->message(request, text_is_blank(text) ? "(empty)" : text);
    request->after_result = false;
}

static uint64_t sum_prefix(const struct request *request)
{
    return checksum(request->prefix, request->body.data + request->summed,
                    request->body.size - request->summed);
}

/* The turn's own words count too, since the log holds them with any secret redacted. */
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
    char *binding = binding_of(sum_prefix(request), reply);
    json_set_string(reply, "model", json_string(request->model, "model", ""));
    json_set_string(reply, "api", request->protocol->name);
    json_set_string(reply, "entry", request->model->string);
    json_set_string(reply, "binding", binding);
    free(binding);
}

static enum turn_origin origin_of(const struct request *request, const cJSON *turn)
{
    const char *entry = request->model->string;
    if (!streq(json_string(turn, "model", ""), json_string(request->model, "model", "")) ||
        !streq(json_string(turn, "api", ""), request->protocol->name) ||
        !streq(json_string(turn, "entry", entry), entry))
        return ORIGIN_FOREIGN;
    if (request->family->traits & TRAIT_UNBOUND)
        return ORIGIN_SAME_PREFIX;
    char *binding = binding_of(request->prefix, turn);
    bool is_bound_here = streq(json_string(turn, "binding", ""), binding);
    free(binding);
    return is_bound_here ? ORIGIN_SAME_PREFIX : ORIGIN_SAME_ACCOUNT;
}

void request_update(struct request *request, const struct conversation *conversation)
{
    for (; request->entries < conversation->count; request->entries++) {
        const cJSON *entry = conversation->entries[request->entries];
        if (!json_get(entry, "parts")) {
            request_add_message(request, json_string(entry, "text", ""));
            continue;
        }
        request->prefix = sum_prefix(request);
        request->summed = request->body.size;
        request->marks[0] = request->marks[1];
        request->has_new_images = false;
        request->protocol->turn(request, entry, origin_of(request, entry));
    }
}

static void cut_pieces(const struct request *request, struct buf pieces[PIECES])
{
    static char end[] = "]}";
    char *marker = (char *)(request->cache_marker ? request->cache_marker : "");
    size_t from = 0;
    *pieces++ = (struct buf){.data = request->start, .size = strlen(request->start)};
    *pieces++ = (struct buf){.data = (char *)request->head->text, .size = request->head->size};
    for (size_t i = 0; i < 2; i++) {
        size_t to = MAX(request->marks[i], from);
        pieces[2 * i] = (struct buf){.data = request->body.data + from, .size = to - from};
        pieces[2 * i + 1] = (struct buf){.data = marker, .size = to > from ? strlen(marker) : 0};
        from = to;
    }
    pieces[4] = (struct buf){.data = request->body.data + from, .size = request->body.size - from};
    pieces[5] = (struct buf){.data = end, .size = strlen(end)};
}

size_t request_read(const struct request *request, size_t offset, char *out, size_t room)
{
    struct buf pieces[PIECES];
    size_t copied = 0;
    cut_pieces(request, pieces);
    for (size_t i = 0; i < PIECES; i++) {
        size_t skip = MIN(offset, pieces[i].size), step = MIN(pieces[i].size - skip, room - copied);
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
    cut_pieces(request, pieces);
    for (size_t i = 0; i < PIECES; i++)
        size += pieces[i].size;
    return size;
}

size_t request_weight(const struct request *request)
{
    return (request->head ? request->head_size - 1 : 0) + request->body.size -
           request->image_bytes + request->images * IMAGE_WEIGHT;
}

size_t request_text_size(const struct request *request)
{
    return request_weight(request) - request->images * IMAGE_WEIGHT - request->reasoning_bytes;
}

size_t request_count_characters(const struct request *request)
{
    const char *body = request->body.data;
    size_t size = request_text_size(request), left_out = 0;
    for (size_t i = 1; i < request->body.size; i++)
        left_out += body[i] == body[i - 1] || (body[i] & 0xc0) == 0x80;
    return size - MIN(size, left_out);
}

void request_release(struct request *request)
{
    if (request->head && !--request->head->users)
        free(map_remove(&heads, request->head->text));
    free(request->start);
    buf_release(&request->body);
    *request = (struct request){0};
}
