#include "base/schema.h"

#include <float.h>
#include <math.h>

#include "base/text.h"

struct walk {
    const cJSON *definitions;
    double max_number; /* the largest magnitude allowed where the schema sets no limit */
    struct buf path;   /* of the value being checked, such as models.a.key */
    struct error *err;
};

static int check(struct walk *walk, const cJSON *schema, const cJSON *value);

void schema_keys(const cJSON *object, struct list *keys)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, object)
        list_add(keys, member->string);
}

int schema_unknown(struct error *err, const char *what, const char *name, const struct list *known)
{
    struct buf all = {0};
    list_join(&all, known, 30);
    error_fill(err, ERR_USAGE, NULL, "unknown %s \"%.100s\"", what, name);
    if (known->count > 1)
        error_remedy(err, "Did you mean \"%s\"? The choices are: %s.", text_nearest(name, known),
                     all.data);
    else if (known->count)
        error_remedy(err, "Did you mean \"%s\"?", all.data);
    else
        error_remedy(err, "Add it to the config, which has none.");
    buf_release(&all);
    return -1;
}

static const char *type_of(const cJSON *value)
{
    if (cJSON_IsString(value))
        return "string";
    if (cJSON_IsNumber(value))
        return "number";
    if (cJSON_IsBool(value))
        return "boolean";
    if (cJSON_IsArray(value))
        return "array";
    return cJSON_IsObject(value) ? "object" : "null";
}

static const cJSON *resolve(struct walk *walk, const cJSON *schema)
{
    const char *reference = json_string(schema, "$ref", NULL);
    if (!reference || !starts_with(reference, "#/$defs/"))
        return schema;
    return json_get(walk->definitions, reference + strlen("#/$defs/"));
}

static bool has_type(const cJSON *schema, const cJSON *value)
{
    const char *type = json_string(schema, "type", NULL);
    if (streq(type, "integer"))
        return cJSON_IsNumber(value) && value->valuedouble == floor(value->valuedouble);
    return !type || streq(type, type_of(value));
}

static int wrong_type(struct walk *walk, const char *wanted, const cJSON *value)
{
    error_fill(walk->err, ERR_USAGE, NULL, "expected %s, found %s", wanted, type_of(value));
    error_remedy(walk->err, "Give a value of type %s.", wanted);
    return -1;
}

/* Returns the one value that a choice allows for an object's "type", or NULL. */
static const char *tag_of(const cJSON *schema)
{
    const cJSON *values = json_get(json_get(json_get(schema, "properties"), "type"), "enum");
    return cJSON_GetArraySize(values) == 1 ? cJSON_GetStringValue(values->child) : NULL;
}

static int check_tagged(struct walk *walk, const cJSON *choices, const cJSON *value)
{
    struct list tags = {0};
    const char *tag = json_string(value, "type", NULL);
    const cJSON *choice, *untagged = NULL;
    cJSON_ArrayForEach(choice, choices) {
        const char *own = tag_of(resolve(walk, choice));
        if (own && streq(own, tag))
            break;
        if (own)
            list_add(&tags, own);
        else if (!untagged && has_type(resolve(walk, choice), value))
            untagged = choice;
    }
    int result;
    if (choice || untagged)
        result = check(walk, choice ? choice : untagged, value);
    else if (tag)
        result = schema_unknown(walk->err, "type", tag, &tags);
    else
        result = error_set(walk->err, ERR_USAGE, "Add it.", "\"type\" is missing");
    list_release(&tags);
    return result;
}

static int check_any_of(struct walk *walk, const cJSON *choices, const cJSON *value)
{
    struct buf wanted = {0};
    const cJSON *choice;
    cJSON_ArrayForEach(choice, choices) {
        if (has_type(resolve(walk, choice), value))
            break;
        buf_printf(&wanted, "%s%s", wanted.size ? " or " : "",
                   json_string(resolve(walk, choice), "type", ""));
    }
    int result;
    if (!choice)
        result = wrong_type(walk, buf_text(&wanted), value);
    else if (cJSON_IsObject(value) && tag_of(resolve(walk, choice)))
        result = check_tagged(walk, choices, value);
    else
        result = check(walk, choice, value);
    buf_release(&wanted);
    return result;
}

static int check_member(struct walk *walk, const cJSON *schema, const cJSON *object,
                        const cJSON *member)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *rule = json_get(properties, member->string);
    size_t mark = walk->path.size;
    buf_printf(&walk->path, "%s%.100s", mark ? "." : "", member->string);
    if (cJSON_GetObjectItemCaseSensitive(object, member->string) != member)
        return error_set(walk->err, ERR_USAGE, "Keep one of them.", "the key is given twice");
    rule = rule ? rule : json_get(schema, "additionalProperties");
    if (cJSON_IsFalse(rule)) {
        struct list known = {0};
        schema_keys(properties, &known);
        schema_unknown(walk->err, "key", member->string, &known);
        list_release(&known);
        return -1;
    }
    /* Null counts as absent, except in an object whose keys are arbitrary names, such as "models".
     * There it would be an empty entry, so it is checked and refused. */
    if ((!properties || !cJSON_IsNull(member)) && check(walk, rule, member) < 0)
        return -1;
    buf_resize(&walk->path, mark);
    return 0;
}

static int check_object(struct walk *walk, const cJSON *schema, const cJSON *value)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, value)
        if (check_member(walk, schema, value, item) < 0)
            return -1;
    cJSON_ArrayForEach(item, json_get(schema, "required"))
        if (!json_get(value, item->valuestring))
            return error_set(walk->err, ERR_USAGE, "Add it.", "\"%s\" is missing",
                             item->valuestring);
    return 0;
}

static int check_array(struct walk *walk, const cJSON *schema, const cJSON *value)
{
    if (cJSON_GetArraySize(value) < json_count(schema, "minItems", 0))
        return error_set(walk->err, ERR_USAGE, "Add an item.", "the list is empty");
    if (cJSON_GetArraySize(value) > json_count(schema, "maxItems", INT32_MAX))
        return error_set(walk->err, ERR_USAGE, "Leave some out.", "it has more than %lld items",
                         (long long)json_count(schema, "maxItems", 0));
    size_t mark = walk->path.size, index = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, value) {
        buf_printf(&walk->path, "[%zu]", index++);
        if (check(walk, json_get(schema, "items"), item) < 0)
            return -1;
        buf_resize(&walk->path, mark);
    }
    return 0;
}

static int check_string(struct walk *walk, const cJSON *schema, const char *text)
{
    if ((int64_t)strlen(text) < json_count(schema, "minLength", 0))
        return error_set(walk->err, ERR_USAGE, "Give it a value.", "it is empty");
    if (json_get(schema, "maxLength") &&
        (int64_t)utf8_length(text) > json_count(schema, "maxLength", 0))
        return error_set(walk->err, ERR_USAGE, "Shorten it.", "it is longer than %lld characters",
                         (long long)json_count(schema, "maxLength", 0));
    struct list choices = {0};
    json_strings(json_get(schema, "enum"), &choices);
    int result = 0;
    if (choices.count && !list_has(&choices, text))
        result = schema_unknown(walk->err, "value", text, &choices);
    list_release(&choices);
    return result;
}

static int check_number(struct walk *walk, const cJSON *schema, double number)
{
    double min = json_number(schema, "minimum", -walk->max_number),
           max = json_number(schema, "maximum", walk->max_number);
    double above = json_number(schema, "exclusiveMinimum", -INFINITY);
    if (number >= min && number <= max && number > above)
        return 0;
    error_fill(walk->err, ERR_USAGE, NULL, "%g is out of range", number);
    if (number <= above)
        error_remedy(walk->err, "Give more than %.15g.", above);
    else if (number < min)
        error_remedy(walk->err, "Give at least %.15g.", min);
    else
        error_remedy(walk->err, "Give at most %.15g.", max);
    return -1;
}

static int check(struct walk *walk, const cJSON *schema, const cJSON *value)
{
    schema = resolve(walk, schema);
    if (!cJSON_IsObject(schema))
        return 0;
    if (json_string(schema, "unsupported", NULL))
        return error_set(walk->err, ERR_USAGE, json_string(schema, "unsupported", NULL),
                         "%s is not supported", or_default(tag_of(schema), "this"));
    if (json_get(schema, "anyOf"))
        return check_any_of(walk, json_get(schema, "anyOf"), value);
    if (!has_type(schema, value))
        return wrong_type(walk, json_string(schema, "type", ""), value);
    if (cJSON_IsObject(value))
        return check_object(walk, schema, value);
    if (cJSON_IsArray(value))
        return check_array(walk, schema, value);
    if (cJSON_IsString(value))
        return check_string(walk, schema, value->valuestring);
    return cJSON_IsNumber(value) ? check_number(walk, schema, value->valuedouble) : 0;
}

static int check_root(const cJSON *definitions, const cJSON *schema, const cJSON *value,
                      double max_number, struct error *err)
{
    struct walk walk = {.definitions = definitions, .max_number = max_number, .err = err};
    int result = check(&walk, schema, value);
    if (result < 0 && walk.path.size)
        error_context(err, "%s", walk.path.data);
    buf_release(&walk.path);
    return result;
}

int schema_check(const cJSON *schema, const cJSON *value, struct error *err)
{
    return check_root(json_get(schema, "$defs"), schema, value, 1e18, err);
}

int schema_check_arguments(const cJSON *schema, const cJSON *value, struct error *err)
{
    return check_root(json_get(schema, "$defs"), schema, value, DBL_MAX, err);
}

int schema_check_named(const cJSON *definitions, const char *name, const cJSON *value,
                       struct error *err)
{
    return check_root(definitions, json_get(definitions, name), value, 1e18, err);
}
