/* Checks each platform's real URL, which the end-to-end tests must never contact. */
#include "actors/model/endpoint.h"
#include "tests/unit/unit.h"

TEST(each_platform_has_its_default_address)
{
    struct error err;
    struct buf text = {0};
    assert_ok(file_read("tests/unit/endpoints.json", MIB, &text, &err));
    cJSON *rows = json_parse(text.data, text.size), *row;
    assert_true(cJSON_GetArraySize(rows) > 10);
    setenv("ENDPOINT_TOKEN", "token", true);
    cJSON_ArrayForEach(row, rows) {
        struct endpoint endpoint;
        cJSON *model = json_get(row, "model");
        json_set(model, "token", json_of("{'env': 'ENDPOINT_TOKEN'}"));
        assert_ok(endpoint_open(&endpoint, model, &err));
        assert_text(endpoint.url, json_string(row, "url", ""));
        endpoint_release(&endpoint);
    }
    cJSON_Delete(rows);
    buf_release(&text);
}

TEST(a_gemini_model_gets_its_publisher)
{
    cJSON *model = json_of("{'platform': 'vertex', 'api': 'chat'}");
    cJSON *body = json_of("{'model': 'gemini-2.5-pro'}");
    struct model_config config = model_config_parse(model);
    for (int i = 0; i < 2; i++) {
        platform_adapt_body(body, &config);
        assert_json(body, "{'model':'google/gemini-2.5-pro'}");
    }
    cJSON_Delete(body);
    cJSON_Delete(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_platform_has_its_default_address),
        cmocka_unit_test(a_gemini_model_gets_its_publisher),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
