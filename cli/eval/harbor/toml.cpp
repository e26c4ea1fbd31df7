/* This is C++, since Debian has no TOML parser for C. */
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_FLOAT_CHARCONV 1 /* streams would depend on the locale */
#include <cstdio>
#include <toml++/toml.h>

extern "C" {
#include "cli/eval/harbor/toml.h"
}

static cJSON *convert_scalar(const toml::node &node)
{
    if (const auto *text = node.as_string())
        return cJSON_CreateString(text->get().c_str());
    if (const auto *flag = node.as_boolean())
        return cJSON_CreateBool(flag->get());
    if (const auto *integer = node.as_integer())
        return cJSON_CreateNumber(static_cast<double>(integer->get()));
    if (const auto *number = node.as_floating_point())
        return cJSON_CreateNumber(number->get());
    return cJSON_CreateNull();
}

static cJSON *convert(const toml::node &node)
{
    cJSON *json;
    if (const auto *table = node.as_table()) {
        json = cJSON_CreateObject();
        for (const auto &[key, value] : *table)
            cJSON_AddItemToObject(json, key.data(), convert(value));
    } else if (const auto *array = node.as_array()) {
        json = cJSON_CreateArray();
        for (const auto &value : *array)
            cJSON_AddItemToArray(json, convert(value));
    } else {
        json = convert_scalar(node);
    }
    json->valueint = static_cast<int>(node.source().begin.line);
    return json;
}

cJSON *toml_parse(const char *text, size_t size, struct toml_error *error)
{
    const toml::parse_result result = toml::parse(std::string_view(text, size));
    if (result)
        return convert(result.table());
    const std::string_view cause = result.error().description();
    error->line = static_cast<int>(result.error().source().begin.line);
    snprintf(error->text, sizeof error->text, "%.*s", static_cast<int>(cause.size()), cause.data());
    return nullptr;
}
