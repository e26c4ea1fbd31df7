/* Parses TOML 1.0 with toml++. */
#pragma once
#include <cjson/cJSON.h>

struct toml_error {
    int line;
    char text[256];
};

/* Returns the document as JSON, or NULL. Dates and times become null. */
cJSON *toml_parse(const char *text, size_t size, struct toml_error *error);

/* Returns the line on which a value of the document starts. */
static inline int toml_line(const cJSON *value)
{
    return value->valueint;
}
