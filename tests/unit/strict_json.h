/* The grammar of RFC 8259, written independently of the product's parser in order to check it. Each
 * function returns the end of the part that it matched, or NULL. */
#pragma once
#include <ctype.h>

#include "base/text.h"

static inline const char *strict_space(const char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n')
        at++;
    return at;
}

static inline const char *strict_digits(const char *at)
{
    const char *start = at;
    while (isdigit((uint8_t)*at))
        at++;
    return at > start ? at : NULL;
}

static inline const char *strict_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : strict_digits(at);
    if (at && *at == '.')
        at = strict_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = strict_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static inline const char *strict_string(const char *at)
{
    if (*at++ != '"')
        return NULL;
    for (; *at != '"'; at++) {
        if ((uint8_t)*at < ' ')
            return NULL;
        if (*at != '\\')
            continue;
        if (!*++at || !strchr("\"\\/bfnrtu", *at))
            return NULL;
        for (int digits = *at == 'u' ? 4 : 0; digits; digits--)
            if (!isxdigit((uint8_t) * ++at))
                return NULL;
    }
    return at + 1;
}

static inline const char *strict_value(const char *at);

static inline const char *strict_members(const char *at, char close)
{
    if (*strict_space(at + 1) == close)
        return strict_space(at + 1) + 1;
    do {
        at = strict_space(at + 1);
        if (close == '}' && (!(at = strict_string(at)) || *(at = strict_space(at)) != ':'))
            return NULL;
        if (!(at = strict_value(at + (close == '}'))))
            return NULL;
    } while (*(at = strict_space(at)) == ',');
    return *at == close ? at + 1 : NULL;
}

static inline const char *strict_value(const char *at)
{
    static const char *const words[] = {"true", "false", "null"};
    at = strict_space(at);
    for (size_t i = 0; i < COUNT(words); i++)
        if (!strncmp(at, words[i], strlen(words[i])))
            return at + strlen(words[i]);
    if (*at == '{' || *at == '[')
        return strict_members(at, *at == '{' ? '}' : ']');
    return *at == '"' ? strict_string(at) : strict_number(at);
}

/* The `size` bytes must be followed by a NUL. */
static inline bool is_strict_json(const char *text, size_t size)
{
    const char *end = strict_value(text);
    return end && strict_space(end) == text + size && utf8_valid(text, size);
}
