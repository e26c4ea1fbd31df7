/* Tests the dialects against recorded provider replies. Those are not part of the project:
 * REINS_WIRE names their folder. */
#include <glob.h>
#include <unistd.h>

#include "actors/model/dialect.h"
#include "actors/model/errors.h"
#include "base/path.h"
#include "tests/unit/unit.h"

static const char *const apis[] = {"anthropic", "chat", "responses"};

static const struct dialect *dialect_named(const char *api)
{
    return dialect_for(model_api_parse(api));
}

static void each_recording(const char *pattern, void (*each)(const char *api, const char *path))
{
    const char *folder = getenv("REINS_WIRE");
    if (!folder || access(folder, F_OK) != 0) {
        print_message("REINS_WIRE names no folder of recorded provider replies.\n");
        skip();
    }
    for (size_t i = 0; i < COUNT(apis); i++) {
        char *wanted = xformat("%s/%s/%s", folder, apis[i], pattern);
        glob_t found;
        check(glob(wanted, 0, NULL, &found) == 0, "nothing matches %s", wanted);
        for (size_t f = 0; f < found.gl_pathc; f++)
            each(apis[i], found.gl_pathv[f]);
        globfree(&found);
        free(wanted);
    }
}

static struct buf load(const char *path)
{
    struct buf bytes = {0};
    struct error err;
    assert_ok(file_read(path, 64 * MIB, &bytes, &err));
    return bytes;
}

static cJSON *load_json(const char *path)
{
    struct buf bytes = load(path);
    cJSON *value = json_parse(bytes.data, bytes.size);
    check(value, "%s is not JSON", path);
    buf_release(&bytes);
    return value;
}

/* Returns the reply in the form of an .expect.json. */
static cJSON *outcome_of(const struct reply *reply)
{
    cJSON *turn = reply_to_json(reply), *outcome = cJSON_CreateObject(), *part;
    cJSON *calls = json_set(outcome, "tool_calls", cJSON_CreateArray());
    struct buf text = {0};
    cJSON_ArrayForEach(part, json_get(turn, "parts")) {
        if (part_is(part, "text"))
            buf_puts(&text, json_string(part, "text", ""));
        if (!part_is(part, "call"))
            continue;
        cJSON *call = json_push(calls);
        json_set_string(call, "id", json_string(part, "id", NULL));
        json_set_string(call, "name", json_string(part, "name", NULL));
        json_set(call, "arguments",
                 json_get(part, "broken") ? NULL
                                          : json_parse_text(json_string(part, "arguments", NULL)));
    }
    json_set_string(outcome, "text", buf_text(&text));
    json_set_string(outcome, "stop", json_string(turn, "stop", NULL));
    cJSON *usage = json_set(outcome, "usage", reply->has_usage ? cJSON_CreateObject() : NULL);
    if (reply->has_usage) {
        json_set_number(usage, "input", (double)reply->usage.input);
        json_set_number(usage, "cached", (double)reply->usage.cached);
        json_set_number(usage, "output", (double)reply->usage.output);
    }
    if (reply->error)
        json_set_string(outcome, "error", provider_error_message(reply->error));
    buf_release(&text);
    cJSON_Delete(turn);
    return outcome;
}

static void compare(const char *api, const char *path, struct buf stream, size_t step)
{
    struct reply reply = {.dialect = dialect_named(api)};
    for (size_t at = 0; at < stream.size; at += MIN(step, stream.size - at))
        reply_feed(&reply, stream.data + at, MIN(step, stream.size - at));
    reply_flush(&reply);
    char *beside = xformat("%.*s.expect.json", (int)(strlen(path) - strlen(".sse")), path);
    cJSON *expected = load_json(beside), *actual = outcome_of(&reply);
    check(cJSON_Compare(actual, expected, true), "%s\ngot    %s\nwanted %s", path,
          json_text(actual), json_text(expected));
    check(!reply.malformed && (reply.complete || reply.error), "%s does not count as whole", path);
    check(streq(buf_text(&reply.new_text), json_string(expected, "text", "")), "%s shows \"%s\"",
          path, buf_text(&reply.new_text));
    const char *stop = json_string(expected, "stop", "");
    bool cut = streq(stop, "max_tokens") || streq(stop, "length") || streq(stop, "incomplete");
    check(reply.cut == cut, "%s: cut is %d", path, reply.cut);
    check(reply.refused == (strstr(path_name(path), "refusal") != NULL), "%s: refused is %d", path,
          reply.refused);
    cJSON_Delete(expected);
    cJSON_Delete(actual);
    free(beside);
    reply_release(&reply);
    buf_release(&stream);
}

static struct buf with_crlf(const char *path)
{
    struct buf plain = load(path), out = {0};
    for (size_t i = 0; i < plain.size; i++) {
        if (plain.data[i] == '\n' && (!i || plain.data[i - 1] != '\r'))
            buf_putc(&out, '\r');
        buf_putc(&out, plain.data[i]);
    }
    buf_release(&plain);
    return out;
}

static void feed_whole(const char *api, const char *path)
{
    compare(api, path, load(path), SIZE_MAX);
}

static void feed_bytes(const char *api, const char *path)
{
    compare(api, path, load(path), 1);
}

static void feed_crlf(const char *api, const char *path)
{
    compare(api, path, with_crlf(path), SIZE_MAX);
    compare(api, path, with_crlf(path), 1);
}

static void feed_first_event(const char *api, const char *path)
{
    struct buf stream = with_crlf(path);
    struct reply reply = {.dialect = dialect_named(api)};
    const char *data = strstr(buf_text(&stream), "data:");
    check(data, "%s has no event", path);
    reply_feed(&reply, stream.data, (size_t)(data - stream.data) + strcspn(data, "\r"));
    reply_flush(&reply);
    /* A short reply may come in one event. */
    check(!reply.closed && reply.complete == (reply.stop != NULL), "%s ends too soon", path);
    reply_release(&reply);
    buf_release(&stream);
}

static void judge(const char *api, const char *path)
{
    (void)api;
    static const struct {
        const char *word;
        enum verdict verdict;
    } by_name[] = {{"context-too-long", VERDICT_TOO_LONG},
                   {"rate-limit", VERDICT_PAUSE},
                   {"quota", VERDICT_QUOTA},
                   {"bad-key", VERDICT_FATAL},
                   {"unknown-model", VERDICT_FATAL},
                   {"unsupported", VERDICT_REFUSED},
                   {"orphan-reasoning", VERDICT_REFUSED}};
    const char *name = path_name(path);
    long status = strtol(name + strlen(name) - strlen("400.json"), NULL, 10);
    size_t row = 0;
    while (row < COUNT(by_name) && !strstr(name, by_name[row].word))
        row++;
    check(row < COUNT(by_name), "%s needs a row in the table of verdicts", path);
    cJSON *body = load_json(path);
    enum verdict verdict = provider_error_classify(status, body);
    check(verdict == by_name[row].verdict, "%s has the verdict %d", path, verdict);
    check(*provider_error_message(body), "%s has no message", path);
    if (strstr(name, "bad-key"))
        assert_has(or_null(provider_error_remedy(status, body)), "The key was refused");
    cJSON_Delete(body);
}

TEST(replies_fed_whole)
{
    each_recording("*.sse", feed_whole);
}

TEST(replies_fed_a_byte_at_a_time)
{
    each_recording("*.sse", feed_bytes);
}

TEST(replies_with_crlf)
{
    each_recording("*.sse", feed_crlf);
}

TEST(a_reply_cut_after_its_first_event_is_not_over)
{
    each_recording("*.sse", feed_first_event);
}

TEST(error_bodies_get_their_verdicts)
{
    each_recording("*.[0-9][0-9][0-9].json", judge);
}

TEST(verdicts_that_no_recording_shows)
{
    static const struct {
        long status;
        const char *body;
        enum verdict verdict;
    } rows[] = {
        {402, "null", VERDICT_QUOTA},
        {408, "null", VERDICT_RETRY},
        {409, "null", VERDICT_RETRY},
        {413, "null", VERDICT_TOO_LONG},
        {500, "null", VERDICT_RETRY},
        {503, "null", VERDICT_OVERLOAD},
        {529, "null", VERDICT_OVERLOAD},
        {403, "null", VERDICT_REFUSED},
        {403, "{'message':'no identity-based policy allows the action'}", VERDICT_FATAL},
        {403, "{'error':{'code':'misalignment_policy_violation'}}", VERDICT_BLOCKED},
        {400, "{'error':{'innererror':{'code':'ResponsibleAIPolicyViolation'}}}", VERDICT_BLOCKED},
        {400, "{'error':{'message':'Output blocked by content filtering policy'}}",
         VERDICT_BLOCKED},
        {200, "{'error':{'code':'bio_policy'}}", VERDICT_BLOCKED},
        {429, "{'error':{'message':'Limit 30,000, Requested 900'}}", VERDICT_PAUSE},
        {503, "{'error':{'message':'The content filter is away'}}", VERDICT_OVERLOAD},
        {404, "{'error':{'message':'No endpoints match your data policy'}}", VERDICT_FATAL},
        {429, "{'error':{'message':'TPM: Limit 6000, Requested 9000'}}", VERDICT_TOO_LONG},
        {429, "{'error':{'message':'TPM: Limit 6000, Used 5000, Requested 2000'}}", VERDICT_PAUSE},
        {429, "{'error':{'message':'slow down, or use a smaller context window'}}", VERDICT_PAUSE},
        {400, "[{'error':{'message':'The input is too long'}}]", VERDICT_TOO_LONG},
        {200, "{'error':{'type':'overloaded_error'}}", VERDICT_OVERLOAD},
        {200, "{'error':{'code':429}}", VERDICT_PAUSE},
        {200, "{'error':{'code':400}}", VERDICT_DOUBTFUL},
        {200, "{'error':{'type':'api_error'}}", VERDICT_RETRY},
        {200, "{'type':'error','code':'context_length_exceeded'}", VERDICT_TOO_LONG},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        cJSON *body = json_of(rows[i].body);
        enum verdict verdict = provider_error_classify(rows[i].status, body);
        check(verdict == rows[i].verdict, "%ld %s: %d", rows[i].status, rows[i].body, verdict);
        cJSON_Delete(body);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_fed_whole),
        cmocka_unit_test(replies_fed_a_byte_at_a_time),
        cmocka_unit_test(replies_with_crlf),
        cmocka_unit_test(a_reply_cut_after_its_first_event_is_not_over),
        cmocka_unit_test(error_bodies_get_their_verdicts),
        cmocka_unit_test(verdicts_that_no_recording_shows),
    };
    return cmocka_run_group_tests_name("wire", tests, NULL, NULL);
}
