#include "store/db/postgres_values.h"

#include <endian.h>
#include <math.h>

#include "base/text.h"

enum { BOOL = 16, BYTEA = 17, INT8 = 20, INT4 = 23, TEXT_TYPE = 25, FLOAT8 = 701, NUMERIC = 1700 };

/* PostgreSQL's text must be UTF-8, but a path need not be. So each invalid byte is escaped as one
 * of Unicode's last 128 code points, which are for private use. If the text has one of those code
 * points already, each of its bytes is escaped too. */
#define ESCAPE_PREFIX "\xf4\x8f"

static bool is_escape(const char *text, size_t size)
{
    return size >= 4 && memcmp(text, ESCAPE_PREFIX, 2) == 0 && ((uint8_t)text[2] & 0xfe) == 0xbe;
}

static void escape_text(struct buf *out, const char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t count = is_escape(text + at, size - at) ? 0 : utf8_size(text + at, size - at);
        uint8_t byte = (uint8_t)text[at];
        const uint8_t escape[] = {0xf4, 0x8f, 0xbe | (byte >> 6 & 1), 0x80 | (byte & 0x3f)};
        if (count)
            buf_add(out, text + at, count);
        else
            buf_add(out, escape, sizeof escape);
        at += count ? count : 1;
    }
}

void postgres_restore_text(struct buf *out, const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        char byte = text[at];
        if (is_escape(text + at, size - at)) {
            byte = (char)(0x80 | (text[at + 2] & 1) << 6 | (text[at + 3] & 0x3f));
            at += 3;
        }
        buf_add(out, &byte, 1);
    }
}

static void set_text(struct parameters *out, int i, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    if (text && (!utf8_valid(text, size) || strstr(text, ESCAPE_PREFIX))) {
        escape_text(&out->texts[i], text, size);
        text = out->texts[i].data;
        size = out->texts[i].size;
    }
    out->values[i] = text;
    out->sizes[i] = (int)size;
}

static void set_number(struct parameters *out, int i, const struct value *value)
{
    uint64_t bits = (uint64_t)value->integer;
    if (value->type == VALUE_REAL)
        memcpy(&bits, &value->real, sizeof bits);
    out->numbers[i] = htobe64(bits);
    out->values[i] = isnan(value->real) ? NULL : (const char *)&out->numbers[i];
    out->sizes[i] = sizeof bits;
}

void parameters_make(struct parameters *out, const struct value *values)
{
    static const Oid types[] = {[VALUE_TEXT] = TEXT_TYPE,
                                [VALUE_BYTES] = BYTEA,
                                [VALUE_INTEGER] = INT8,
                                [VALUE_REAL] = FLOAT8};
    *out = (struct parameters){0};
    for (int i = 0; values && i < MAX_PARAMETERS && values[i].type; out->count = ++i) {
        out->types[i] = types[values[i].type];
        out->formats[i] = 1;
        out->values[i] = values[i].bytes;
        out->sizes[i] = (int)values[i].size;
        if (values[i].type == VALUE_TEXT)
            set_text(out, i, values[i].bytes);
        else if (values[i].type != VALUE_BYTES)
            set_number(out, i, &values[i]);
    }
}

void parameters_release(struct parameters *parameters)
{
    for (int i = 0; i < parameters->count; i++)
        buf_release(&parameters->texts[i]);
}

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Decodes NUMERIC: the number of digits, the first one's weight, a sign, a scale, and then digits
 * in base 10,000. */
static double numeric(const uint8_t *bytes)
{
    double sum = 0;
    int weight = (int16_t)big_endian(bytes + 2, 2);
    for (size_t i = 0; i < big_endian(bytes, 2); i++)
        sum += (double)big_endian(bytes + 8 + 2 * i, 2) * pow(10000, weight--);
    return big_endian(bytes + 4, 2) ? -sum : sum;
}

static struct value value_of(Oid type, const uint8_t *bytes, size_t size, struct buf *storage)
{
    if (type == BOOL || type == INT4 || type == INT8) {
        uint64_t bits = big_endian(bytes, size);
        int64_t integer = type == INT4 ? (int32_t)bits : (int64_t)bits;
        return (struct value){.integer = integer, .real = (double)integer};
    }
    if (type == FLOAT8 || type == NUMERIC) {
        double real = type == NUMERIC ? numeric(bytes) : 0;
        if (type == FLOAT8)
            memcpy(&real, &(uint64_t){big_endian(bytes, size)}, sizeof real);
        return (struct value){.integer = fabs(real) < 9e18 ? (int64_t)real : 0, .real = real};
    }
    if (type == BYTEA || !memmem(bytes, size, ESCAPE_PREFIX, 2))
        return (struct value){.bytes = bytes, .size = size};
    postgres_restore_text(storage, (const char *)bytes, size);
    return (struct value){.bytes = storage->data, .size = storage->size};
}

void postgres_read_rows(const PGresult *result, row_function *each, void *context)
{
    int columns = PQnfields(result);
    for (int r = 0; r < PQntuples(result); r++) {
        struct value row[MAX_COLUMNS] = {0};
        struct buf storage[MAX_COLUMNS] = {0};
        for (int c = 0; c < columns; c++)
            if (!PQgetisnull(result, r, c))
                row[c] = value_of(PQftype(result, c), (const uint8_t *)PQgetvalue(result, r, c),
                                  (size_t)PQgetlength(result, r, c), &storage[c]);
        each(context, row);
        for (int c = 0; c < columns; c++)
            buf_release(&storage[c]);
    }
}
