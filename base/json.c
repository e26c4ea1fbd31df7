#include "base/json.h"

#include "base/text.h"

#define ENCODED_NUL "\xc0\x80"
#define REPLACEMENT "\xef\xbf\xbd"

/* Like cJSON's own search, but it calls strcmp only if the first bytes agree. */
static cJSON *find_member(const cJSON *object, const char *key)
{
    if (!object || (object->type & 0xff) != cJSON_Object || !key)
        return NULL;
    for (cJSON *member = object->child; member && member->string; member = member->next)
        if (*member->string == *key && strcmp(member->string, key) == 0)
            return member;
    return NULL;
}

cJSON *json_get(const cJSON *object, const char *key)
{
    cJSON *value = find_member(object, key);
    return value && (value->type & 0xff) != cJSON_NULL ? value : NULL;
}

const char *json_string(const cJSON *object, const char *key, const char *fallback)
{
    const cJSON *value = json_get(object, key);
    return value && cJSON_IsString(value) ? value->valuestring : fallback;
}

double json_number(const cJSON *object, const char *key, double fallback)
{
    const cJSON *value = json_get(object, key);
    return value && cJSON_IsNumber(value) ? value->valuedouble : fallback;
}

int64_t json_count(const cJSON *object, const char *key, int64_t fallback)
{
    const cJSON *value = json_get(object, key);
    if (!value || !cJSON_IsNumber(value))
        return fallback;
    return (int64_t)MIN(MAX(value->valuedouble, 0), 0x1p53);
}

bool json_bool(const cJSON *object, const char *key, bool fallback)
{
    const cJSON *value = json_get(object, key);
    return cJSON_IsBool(value) ? cJSON_IsTrue(value) : fallback;
}

void json_strings(const cJSON *array, struct list *out)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, array)
        if (cJSON_IsString(item))
            list_add(out, item->valuestring);
}

void json_bytes(struct buf *out, const char *string)
{
    for (const char *nul; (nul = strstr(string, ENCODED_NUL)); string = nul + 2) {
        buf_add(out, string, (size_t)(nul - string));
        buf_putc(out, '\0');
    }
    buf_puts(out, string);
}

bool json_has_nul(const char *string)
{
    return strstr(string, ENCODED_NUL) != NULL;
}

cJSON *json_set(cJSON *object, const char *key, cJSON *value)
{
    value = value ? value : cJSON_CreateNull();
    if (find_member(object, key))
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
    else
        cJSON_AddItemToObject(object, key, value);
    return value;
}

void json_set_string(cJSON *object, const char *key, const char *text)
{
    json_set(object, key, text ? cJSON_CreateString(text) : NULL);
}

void json_set_number(cJSON *object, const char *key, double number)
{
    json_set(object, key, cJSON_CreateNumber(number));
}

void json_set_bool(cJSON *object, const char *key, bool flag)
{
    json_set(object, key, cJSON_CreateBool(flag));
}

void json_set_strings(cJSON *object, const char *key, const struct list *list)
{
    cJSON *array = json_set(object, key, cJSON_CreateArray());
    for (size_t i = 0; i < list->count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateString(list->items[i]));
}

void json_merge(cJSON *object, const cJSON *from)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, from)
        if (member->string)
            json_set(object, member->string, cJSON_Duplicate(member, true));
}

cJSON *json_push(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_set_path(cJSON *object, const char *path)
{
    if (utf8_valid(path, strlen(path))) {
        json_set_string(object, "path", path);
        return;
    }
    struct buf hex = {0};
    buf_hex(&hex, path, strlen(path));
    json_set_string(object, "path_hex", hex.data);
    buf_release(&hex);
}

char *json_path(const cJSON *object)
{
    struct buf path = {0};
    const char *plain = json_string(object, "path", NULL);
    if (plain)
        json_bytes(&path, plain);
    else if (!buf_unhex(&path, json_string(object, "path_hex", "")))
        buf_resize(&path, 0);
    if (path.size && strlen(path.data) == path.size)
        return buf_detach(&path);
    buf_release(&path);
    return NULL;
}

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

size_t json_plain_size(const char *text, size_t size)
{
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        /* A subtraction sets the high bit of a byte that is below the subtrahend. */
        uint64_t controls = word - ones * ' ', quotes = (word ^ ones * '"') - ones;
        uint64_t backslashes = (word ^ ones * '\\') - ones;
        if ((word | controls | quotes | backslashes) & ones * 0x80)
            break;
    }
    while (at < size && is_plain((uint8_t)text[at]))
        at++;
    return at;
}

void json_quote(struct buf *out, const char *text)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *end = text + strlen(text), *clean = text;
    buf_putc(out, '"');
    while (text < end) {
        text += json_plain_size(text, (size_t)(end - text));
        if (text == end)
            break;
        uint8_t byte = (uint8_t)*text;
        size_t step = byte < 0x80 ? 1 : utf8_size(text, (size_t)(end - text));
        if (step && byte >= ' ' && byte != '"' && byte != '\\') {
            text += step;
            continue;
        }
        buf_add(out, clean, (size_t)(text - clean));
        const char *known = strchr(special, byte);
        if (known) {
            buf_add(out, (char[]){'\\', letters[known - special]}, 2);
        } else if (step) {
            buf_printf(out, "\\u%04x", byte);
        } else if (starts_with(text, ENCODED_NUL)) {
            buf_puts(out, "\\u0000");
            text++;
        } else {
            buf_puts(out, REPLACEMENT);
        }
        clean = ++text;
    }
    buf_add(out, clean, (size_t)(end - clean));
    buf_putc(out, '"');
}

static void new_line(struct buf *out, int depth)
{
    if (depth >= 0)
        buf_printf(out, "\n%*s", depth * 2, "");
}

/* Most numbers are counts, for which printf's "%g" is many times slower. */
static void print_number(struct buf *out, double number)
{
    bool is_small = __builtin_fabs(number) < 1e15;
    if (!is_small || __builtin_signbit(number) || number != (double)(int64_t)number) {
        buf_printf(out, is_small ? "%.15g" : "%.17g", number);
        return;
    }
    char digits[16];
    size_t at = sizeof digits;
    for (int64_t left = (int64_t)number; left || at == sizeof digits; left /= 10)
        digits[--at] = (char)('0' + left % 10);
    buf_add(out, digits + at, sizeof digits - at);
}

/* A negative depth prints on one line. */
static void print(struct buf *out, const cJSON *value, int depth)
{
    if (cJSON_IsString(value)) {
        json_quote(out, value->valuestring);
    } else if (cJSON_IsRaw(value) || (cJSON_IsNumber(value) && value->valuestring)) {
        buf_puts(out, value->valuestring);
    } else if (cJSON_IsNumber(value) && __builtin_isfinite(value->valuedouble)) {
        print_number(out, value->valuedouble);
    } else if (cJSON_IsBool(value)) {
        buf_puts(out, cJSON_IsTrue(value) ? "true" : "false");
    } else if (cJSON_IsArray(value) || cJSON_IsObject(value)) {
        bool object = cJSON_IsObject(value);
        int inner = depth < 0 ? depth : depth + 1;
        buf_putc(out, object ? '{' : '[');
        for (const cJSON *item = value->child; item; item = item->next) {
            new_line(out, inner);
            if (object) {
                json_quote(out, item->string);
                buf_puts(out, depth < 0 ? ":" : ": ");
            }
            print(out, item, inner);
            if (item->next)
                buf_putc(out, ',');
            else
                new_line(out, depth);
        }
        buf_putc(out, object ? '}' : ']');
    } else {
        buf_puts(out, "null");
    }
}

void json_print(struct buf *out, const cJSON *value)
{
    print(out, value, -1);
}

void json_print_pretty(struct buf *out, const cJSON *value)
{
    print(out, value, 0);
    buf_putc(out, '\n');
}

char *json_text(const cJSON *value)
{
    struct buf text = {0};
    json_print(&text, value);
    return buf_detach(&text);
}

bool json_equal(const cJSON *a, const cJSON *b)
{
    char *first = json_text(a), *second = json_text(b);
    bool are_equal = streq(first, second);
    free(first);
    free(second);
    return are_equal;
}
