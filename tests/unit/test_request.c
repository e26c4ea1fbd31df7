#include "actors/model/dialect.h"
#include "tests/unit/strict_json.h"
#include "tests/unit/unit.h"

#define MARKER ",\"cache_control\":{\"type\":\"ephemeral\",\"ttl\":\"1h\"}"
#define CALL                                                                                       \
    "{'type':'call','id':'c1','name':'read','arguments':'{\\'n\\':1}','result':{'text':'R'}}"
#define IMAGE_CALL                                                                                 \
    "{'type':'call','id':'c2','name':'read','arguments':'{}',"                                     \
    "'result':{'text':'I','image':{'type':'image/png','data':'QUJD'}}}"

static const char *const apis[] = {"anthropic", "chat", "responses"};
static cJSON *model, *prompt;
static struct conversation conversation;
static struct request request;

static int tear_down(void **state)
{
    (void)state;
    request_release(&request);
    while (conversation.count)
        cJSON_Delete(conversation.entries[--conversation.count]);
    free(conversation.entries);
    cJSON_Delete(model);
    cJSON_Delete(prompt);
    conversation.entries = NULL;
    model = NULL;
    prompt = NULL;
    return 0;
}

static void begin(const char *api, const char *settings)
{
    tear_down(NULL);
    model = json_of(settings);
    json_set_string(model, "api", api);
    json_set_string(model, "model", "m");
    prompt = json_of("{'system':'S','cache_key':'K','tools':[{'name':'read','description':'D',"
                     "'parameters':{'type':'object'}}]}");
    request_begin(&request, model, prompt);
}

/* Adds an entry. A turn counts as the model's own, unless it names another model. */
static void add(const char *text)
{
    cJSON *entry = json_of(text);
    if (!json_get(entry, "model"))
        json_set_string(entry, "model", "m");
    bool is_own = streq(json_string(entry, "model", ""), "m");
    if (is_own && json_get(entry, "parts"))
        request_stamp(&request, entry);
    *PUSH(conversation.entries, conversation.count) = entry;
    request_update(&request, &conversation);
}

static char *body_in_steps(size_t step)
{
    struct buf body = {0};
    for (size_t got; (got = request_read(&request, body.size, buf_reserve(&body, step), step));)
        buf_resize(&body, body.size + got);
    assert_int_equal(body.size, request_size(&request));
    check(is_strict_json(body.data, body.size), "not JSON: %s", body.data);
    return buf_detach(&body);
}

static char *body_text(void)
{
    return body_in_steps(4096);
}

static void assert_body(const char *expected)
{
    char *text = body_text();
    cJSON *body = json_parse_text(text);
    assert_json(body, expected);
    cJSON_Delete(body);
    free(text);
}

static bool body_has(const char *part)
{
    char *text = body_text();
    bool found = strstr(text, part);
    free(text);
    return found;
}

static char *without_markers(char *text)
{
    for (char *at; (at = strstr(text, MARKER));)
        memmove(at, at + strlen(MARKER), strlen(at + strlen(MARKER)) + 1);
    return text;
}

/* Returns "message.block" for each block that has a cache marker. */
static char *marked_blocks(void)
{
    char *text = body_text();
    cJSON *body = json_parse_text(text), *message;
    struct buf out = {0};
    int number = 0;
    cJSON_ArrayForEach(message, json_get(body, "messages")) {
        const cJSON *content = json_get(message, "content");
        for (int i = 0; i < cJSON_GetArraySize(content); i++)
            if (json_get(cJSON_GetArrayItem(content, i), "cache_control"))
                buf_printf(&out, "%s%d.%d", out.size ? " " : "", number, i);
        number++;
    }
    cJSON_Delete(body);
    free(text);
    return buf_detach(&out);
}

TEST(the_body_only_grows_and_is_json_at_every_step)
{
    static const char *const entries[] = {
        "{'text':'quotes \\' and \\\\, a NUL \\u0000, a line \\n and ['}",
        "{'parts':[{'type':'reasoning','text':'T','extra':{'signature':'s'}}," CALL "]}",
        "{'parts':[]}",
        "{'text':' '}",
        "{'parts':[{'type':'text','text':'A'}," IMAGE_CALL "," CALL "]}",
        "{'parts':[{'type':'call','id':'','name':'a b\\'','result':{'text':'','error':true}}]}",
        "{'model':'other','parts':[{'type':'text','text':'done'}]}"};
    for (size_t api = 0; api < COUNT(apis); api++) {
        begin(apis[api], "{}");
        for (size_t i = 0; i < COUNT(entries); i++) {
            char *before = without_markers(body_text());
            add(entries[i]);
            char *after = body_text();
            assert_owned(body_in_steps(1), after);
            assert_memory_equal(before, without_markers(after), strlen(before) - strlen("]}"));
            free(before);
            free(after);
        }
        /* A resumed job writes it all at once, and must hit the same cache. */
        char *grown = body_text();
        request_begin(&request, model, prompt);
        request_update(&request, &conversation);
        assert_owned(body_text(), grown);
        free(grown);
    }
}

TEST(an_anthropic_body)
{
    begin("anthropic", "{'max_output':100}");
    add("{'text':'U'}");
    add("{'parts':[{'type':'text','text':'A'}," CALL "]}");
    assert_body("{'model':'m','max_tokens':100,"
                "'tools':[{'name':'read','description':'D','input_schema':{'type':'object'}}],"
                "'system':[{'type':'text','text':'S'" MARKER "}],'stream':true,'messages':["
                "{'role':'user','content':[{'type':'text','text':'U'" MARKER "}]},"
                "{'role':'assistant','content':[{'type':'text','text':'A'},"
                "{'type':'tool_use','id':'c1','name':'read','input':{'n':1}}]},"
                "{'role':'user','content':["
                "{'type':'tool_result','tool_use_id':'c1','content':'R'" MARKER "}]}]}");
}

TEST(a_chat_body)
{
    begin("chat", "{'max_output':100}");
    add("{'text':'U'}");
    add("{'parts':[" CALL "]}");
    assert_body("{'model':'m','stream_options':{'include_usage':true},'max_completion_tokens':100,"
                "'tools':[{'type':'function','function':{'name':'read','description':'D',"
                "'parameters':{'type':'object'}}}],'stream':true,'messages':["
                "{'role':'system','content':'S'},{'role':'user','content':'U'},"
                "{'role':'assistant','content':null,'tool_calls':[{'id':'c1','type':'function',"
                "'function':{'name':'read','arguments':'{\\'n\\':1}'}}]},"
                "{'role':'tool','tool_call_id':'c1','content':'R'}]}");
}

TEST(a_responses_body)
{
    begin("responses", "{'max_output':100}");
    add("{'text':'U'}");
    add("{'parts':[" CALL "]}");
    assert_body("{'prompt_cache_key':'K','model':'m','store':false,"
                "'reasoning':{'summary':'auto'},'include':['reasoning.encrypted_content'],"
                "'max_output_tokens':100,'tools':[{'type':'function',"
                "'name':'read','description':'D','parameters':{'type':'object'},'strict':false}],"
                "'instructions':'S','stream':true,'input':[{'role':'user','content':'U'},"
                "{'type':'function_call','call_id':'c1','name':'read','arguments':'{\\'n\\':1}'},"
                "{'type':'function_call_output','call_id':'c1','output':'R'}]}");
}

TEST(jobs_with_one_prompt_share_its_bytes_and_outlive_each_other)
{
    struct request other = {0}, third = {0};
    begin("responses", "{}");
    char *alone = body_text();
    json_set_string(prompt, "cache_key", "another job's");
    request_begin(&other, model, prompt);
    json_set_string(prompt, "system", "another prompt");
    request_begin(&third, model, prompt);
    assert_ptr_equal(other.head, request.head);
    assert_ptr_not_equal(third.head, request.head);
    request_release(&other);
    request_release(&third);
    assert_owned(body_text(), alone);
    free(alone);
}

TEST(cache_markers_end_this_request_and_the_one_before)
{
    begin("anthropic", "{}");
    add("{'text':'task'}");
    assert_owned(marked_blocks(), "0.0");
    add("{'parts':[" CALL "," IMAGE_CALL "]}");
    assert_owned(marked_blocks(), "0.0 2.1");
    add("{'parts':[" CALL "]}");
    assert_owned(marked_blocks(), "2.1 4.0");
    add("{'text':'and also'}");
    assert_owned(marked_blocks(), "2.1 5.0");
    add("{'parts':[{'type':'text','text':'done'}]}");
    assert_owned(marked_blocks(), "5.0");
    add("{'text':'go on'}");
    assert_owned(marked_blocks(), "5.0 7.0");
}

TEST(reasoning_is_sent_back_only_to_its_own_model)
{
    static const char *const extras[] = {"{'type':'thinking','signature':'SEALED'}",
                                         "{'reasoning_details':[{'data':'SEALED'}]}",
                                         "{'type':'reasoning','encrypted_content':'SEALED'}"};
    for (size_t i = 0; i < 2 * COUNT(apis); i++) {
        bool own = i % 2;
        char *turn =
            xformat("{'model':'%s','parts':[{'type':'reasoning','text':'T','extra':%s},%s]}",
                    own ? "m" : "other", extras[i / 2], CALL);
        begin(apis[i / 2], "{}");
        add(turn);
        assert_int_equal(body_has("SEALED"), own);
        free(turn);
    }
}

TEST(a_reply_with_nothing_to_show_is_left_out)
{
    for (size_t api = 0; api < COUNT(apis); api++) {
        begin(apis[api], "{}");
        add("{'text':'U'}");
        char *before = body_text();
        add("{'parts':[{'type':'reasoning','text':'T','extra':{'signature':'s',"
            "'encrypted_content':'e'}},{'type':'text','text':' \\n'}]}");
        assert_owned(body_text(), before);
        free(before);
    }
}

TEST(images_go_only_to_models_that_accept_them)
{
    for (size_t api = 0; api < COUNT(apis); api++) {
        begin(apis[api], "{}");
        add("{'parts':[" IMAGE_CALL "]}");
        assert_true(body_has("QUJD"));
        assert_true(request_estimated_size(&request) > request_size(&request) + 1000);
        begin(apis[api], "{'images':false}");
        add("{'parts':[" IMAGE_CALL "]}");
        assert_false(body_has("QUJD"));
        assert_true(request_estimated_size(&request) < request_size(&request));
    }
}

TEST(the_operators_fields_override_all_but_the_stream_and_the_messages)
{
    begin("chat", "{'body':{'top_k':5,'tools':null,'stream_options':null,'model':'x',"
                  "'stream':false,'messages':[1]}}");
    assert_body("{'model':'x','top_k':5,'stream':true,"
                "'messages':[{'role':'system','content':'S'}]}");
}

TEST(arguments_that_a_provider_would_refuse_are_not_sent_back)
{
    static const char *const rows[][2] = {{"{'n': 1.50}", "{'n': 1.50}"},
                                          {" ", "{}"},
                                          {"{'n':", "{}"},
                                          {"[1]", "{}"},
                                          {"{'n':-.5}", "{}"},
                                          {"{'n':01}", "{}"},
                                          {"{'s':'\\ud83d'}", "{'s':'\xef\xbf\xbd'}"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct reply reply = {.dialect = &anthropic_dialect};
        char *given = requoted(rows[i][0]), *kept = requoted(rows[i][1]);
        reply_append(&reply, reply_add(&reply, PART_CALL, 0), given);
        cJSON *turn = reply_to_json(&reply);
        assert_text(json_string(cJSON_GetArrayItem(json_get(turn, "parts"), 0), "arguments", NULL),
                    kept);
        cJSON_Delete(turn);
        reply_release(&reply);
        free(given);
        free(kept);
    }
}

static void add_random_turn(unsigned *seed)
{
    struct buf output = {0};
    for (int words = rand_r(seed) % 5000; words; words--)
        buf_printf(&output, "%d ", rand_r(seed) % 1000);
    char *turn = xformat("{'parts':[{'type':'text','text':'T'},{'type':'call','id':'c%zu',"
                         "'name':'read','arguments':'{}','result':{'text':'%s.'}}]}",
                         conversation.count, buf_text(&output));
    add(turn);
    free(turn);
    buf_release(&output);
}

static void assert_same_as_unpacked(size_t step)
{
    struct request plain = {0};
    request_begin(&plain, model, prompt);
    request_update(&plain, &conversation);
    char *text = body_in_steps(step), *expected = xcalloc(1, request_size(&plain) + 1);
    request_read(&plain, 0, expected, request_size(&plain));
    assert_string_equal(text, expected);
    assert_int_equal(request.prefix_checksum, plain.prefix_checksum);
    assert_int_equal(request_estimated_size(&request), request_estimated_size(&plain));
    assert_int_equal(request_count_characters(&request), request_count_characters(&plain));
    request_release(&plain);
    free(text);
    free(expected);
}

TEST(packing_changes_nothing_that_is_sent)
{
    static const char *const apis[] = {"anthropic", "chat", "responses"};
    unsigned seed = 3;
    for (size_t i = 0; i < COUNT(apis); i++) {
        begin(apis[i], "{}");
        add("{'from':'person','text':'Go.'}");
        for (int turn = 0; turn < 25; turn++) {
            add_random_turn(&seed);
            if (turn > 10 && rand_r(&seed) % 2)
                request_pack(&request);
            assert_same_as_unpacked(3000 + (size_t)rand_r(&seed) % 30000);
        }
        assert_true(request.packed.count > 10);
    }
}

#define CASE(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_body_only_grows_and_is_json_at_every_step),
        CASE(packing_changes_nothing_that_is_sent),
        CASE(an_anthropic_body),
        CASE(a_chat_body),
        CASE(a_responses_body),
        CASE(jobs_with_one_prompt_share_its_bytes_and_outlive_each_other),
        CASE(cache_markers_end_this_request_and_the_one_before),
        CASE(reasoning_is_sent_back_only_to_its_own_model),
        CASE(a_reply_with_nothing_to_show_is_left_out),
        CASE(images_go_only_to_models_that_accept_them),
        CASE(the_operators_fields_override_all_but_the_stream_and_the_messages),
        CASE(arguments_that_a_provider_would_refuse_are_not_sent_back),
    };
    return cmocka_run_group_tests_name("request", tests, NULL, NULL);
}
