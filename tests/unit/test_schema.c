#include "base/schema.h"
#include "tests/unit/unit.h"

static const char schema_text[] =
    "{'type':'object','additionalProperties':false,'required':['name'],'properties':{"
    " 'name':{'type':'string','minLength':1},"
    " 'api':{'type':'string','enum':['chat','responses']},"
    " 'count':{'type':'integer','minimum':1,'maximum':10},"
    " 'timeout_s':{'type':'number','exclusiveMinimum':0},"
    " 'key':{'anyOf':[{'type':'string'},{'$ref':'#/$defs/file'}]},"
    " 'files':{'type':'array','minItems':1,'items':{'$ref':'#/$defs/file'}},"
    " 'named':{'type':'object','additionalProperties':{'$ref':'#/$defs/file'}}},"
    " '$defs':{'file':{'type':'object','required':['path'],"
    "  'properties':{'path':{'type':'string'}}}}}";

/* Returns the error's text, or NULL if the value is valid. */
static char *error_for(const char *text)
{
    cJSON *schema = json_of(schema_text), *value = json_of(text);
    struct error err;
    int result = schema_check(schema, value, &err);
    cJSON_Delete(schema);
    cJSON_Delete(value);
    check(result == 0 || err.kind == ERR_USAGE, "%s has the wrong kind", err.cause);
    return result < 0 ? error_text(&err) : NULL;
}

TEST(valid_values_pass)
{
    assert_owned(error_for("{'name':'n','api':'chat','count':10,'timeout_s':0.001,'key':'k',"
                           "'files':[{'path':'p','more':1}],'named':{'any':{'path':'p'}}}"),
                 NULL);
    assert_owned(error_for("{'name':'n','count':1.0,'key':{'path':'p'},'api':null}"), NULL);
}

TEST(a_wrong_type_is_named_with_its_path)
{
    assert_owned(error_for("[]"), "expected object, found array. Give a value of type object.");
    assert_owned(error_for("{'name':'n','count':1.5}"),
                 "count: expected integer, found number. Give a value of type integer.");
    assert_owned(error_for("{'name':'n','files':[{'path':'p'},{'path':true}]}"),
                 "files[1].path: expected string, found boolean. Give a value of type string.");
    assert_owned(error_for("{'name':'n','named':{'x':null}}"),
                 "named.x: expected object, found null. Give a value of type object.");
}

TEST(choices_are_told_apart_by_type)
{
    assert_owned(error_for("{'name':'n','key':{}}"), "key: \"path\" is missing. Add it.");
    assert_owned(
        error_for("{'name':'n','key':1}"),
        "key: expected string or object, found number. Give a value of type string or object.");
}

TEST(missing_empty_and_repeated_values_are_refused)
{
    assert_owned(error_for("{'name':null}"), "\"name\" is missing. Add it.");
    assert_owned(error_for("{'name':''}"), "name: it is empty. Give it a value.");
    assert_owned(error_for("{'name':'n','files':[]}"), "files: the list is empty. Add an item.");
    assert_owned(error_for("{'name':'n','name':'m'}"),
                 "name: the key is given twice. Keep one of them.");
}

TEST(numbers_must_be_within_their_bounds)
{
    assert_owned(error_for("{'name':'n','count':0}"), "count: 0 is out of range. Give at least 1.");
    assert_owned(error_for("{'name':'n','count':11}"),
                 "count: 11 is out of range. Give at most 10.");
    assert_owned(error_for("{'name':'n','timeout_s':0}"),
                 "timeout_s: 0 is out of range. Give more than 0.");
    assert_owned(error_for("{'name':'n','timeout_s':1e999}"),
                 "timeout_s: inf is out of range. Give at most 1e+18.");
}

TEST(an_unknown_name_gets_the_nearest_known_one)
{
    assert_owned(error_for("{'name':'n','api':'respones'}"),
                 "api: unknown value \"respones\". Did you mean \"responses\"? "
                 "The choices are: chat, responses.");
    assert_owned(error_for("{'Name':'n'}"),
                 "Name: unknown key \"Name\". Did you mean \"name\"? "
                 "The choices are: name, api, count, timeout_s, key, files, named.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_values_pass),
        cmocka_unit_test(a_wrong_type_is_named_with_its_path),
        cmocka_unit_test(choices_are_told_apart_by_type),
        cmocka_unit_test(missing_empty_and_repeated_values_are_refused),
        cmocka_unit_test(numbers_must_be_within_their_bounds),
        cmocka_unit_test(an_unknown_name_gets_the_nearest_known_one),
    };
    return cmocka_run_group_tests_name("schema", tests, NULL, NULL);
}
