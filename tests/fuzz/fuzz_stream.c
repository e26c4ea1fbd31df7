/* Fuzzes a provider's stream. The first byte picks the dialect and the framing, and the second the
 * size of the pieces. */
#include <endian.h>
#include <zlib.h>

#include "actors/model/dialect.h"
#include "actors/model/errors.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/strict_json.h"

static const char *const apis[] = {"anthropic", "chat", "responses"};

static void put_crc(char *bytes, size_t size)
{
    uint32_t crc = htobe32((uint32_t)crc32(0, (const Bytef *)bytes, (uInt)size));
    memcpy(bytes + size, &crc, sizeof crc);
}

/* Without this, hardly any mutation would get past the checksums of an AWS event stream. */
static void fix_checksums(char *bytes, size_t size)
{
    for (uint32_t length; size >= 12; bytes += length, size -= length) {
        put_crc(bytes, 8);
        memcpy(&length, bytes, sizeof length);
        length = be32toh(length);
        if (length < 16 || length > size)
            return;
        put_crc(bytes, length - 4);
    }
}

static struct reply read_reply(const char *api, enum framing framing, const char *bytes,
                               size_t size, size_t step)
{
    struct reply reply = {.dialect = dialect_for(model_api_parse(api)), .decoder.framing = framing};
    for (size_t at = 0; at < size; at += step)
        reply_feed(&reply, bytes + at, MIN(step, size - at));
    reply_flush(&reply);
    return reply;
}

static char *describe(const struct reply *reply)
{
    struct buf out = {0};
    cJSON *turn = reply_to_json(reply);
    json_print(&out, turn);
    json_print(&out, reply->error);
    buf_printf(&out, "%d%d%d%d %lld %lld %lld %s", reply->complete, reply->closed, reply->malformed,
               reply->has_usage, (long long)reply->usage.input, (long long)reply->usage.cached,
               (long long)reply->usage.output, buf_text(&reply->new_text));
    cJSON_Delete(turn);
    return buf_detach(&out);
}

static void require_valid_request(const char *api, cJSON *turn)
{
    cJSON *model = cJSON_CreateObject(), *prompt = cJSON_CreateObject();
    struct request request = {0};
    json_set_string(model, "api", api);
    json_set_string(model, "model", "m");
    request_begin(&request, model, prompt);
    request_add_message(&request, "before");
    request_update(&request, &(struct conversation){&turn, 1});
    request_add_message(&request, "after");
    size_t size = request_size(&request);
    char *body = xcalloc(size + 1, 1);
    require(request_read(&request, 0, body, size + 1) == size);
    require(is_strict_json(body, size));
    free(body);
    request_release(&request);
    cJSON_Delete(model);
    cJSON_Delete(prompt);
}

/* A fork may hand a reply to a model of any dialect. */
static void send_back(const struct reply *reply)
{
    cJSON *turn = reply_to_json(reply), *part;
    json_set_string(turn, "model", "m");
    json_set_string(turn, "api", reply->dialect->name);
    cJSON_ArrayForEach(part, json_get(turn, "parts"))
        if (part_is(part, "call"))
            json_set_string(json_set(part, "result", cJSON_CreateObject()), "text", "done");
    for (size_t i = 0; i < COUNT(apis); i++)
        require_valid_request(apis[i], turn);
    cJSON_Delete(turn);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    const char *api = apis[data[0] % COUNT(apis)];
    enum framing framing = data[0] & 0x80 ? FRAMING_AWS_STREAM : FRAMING_SSE;
    char *stream = xmemdup(data + 2, size - 2);
    if (framing == FRAMING_AWS_STREAM && data[0] & 0x40)
        fix_checksums(stream, size - 2);
    struct reply complete = read_reply(api, framing, stream, size - 2, size);
    struct reply split = read_reply(api, framing, stream, size - 2, data[1] + 1);
    char *one = describe(&complete), *other = describe(&split);
    require(streq(one, other));
    if (complete.error)
        require(provider_error_classify(200, complete.error) != VERDICT_GOOD &&
                provider_error_message(complete.error));
    send_back(&complete);
    free(stream);
    free(one);
    free(other);
    reply_release(&complete);
    reply_release(&split);
    return 0;
}
