#include "base/front_matter.h"

#include <ctype.h>
#include <strings.h>
#include <yaml.h>

/* YAML beyond these limits is treated as invalid. libyaml's time is quadratic in the depth and in
 * the number of anchors, and each alias can repeat a long string. */
#define MAX_YAML_BYTES (64 * KIB)
#define MAX_YAML_DEPTH 32
#define MAX_YAML_REFERENCES 64 /* anchors and aliases together */

/* A part of the file's text. `start` is NULL if the part does not exist. */
struct span {
    const char *start, *end;
};

enum value_kind { VALUE_STRING, VALUE_LIST };

static const char *next_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at != '\0');
}

static bool is_fence(const char *line)
{
    return starts_with(line, "---") && strchr("\n", line[3 + strspn(line + 3, " \t\r")]);
}

/* Returns the lines between the two fences. */
static struct span find_block(const char *text)
{
    if (starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    text += strspn(text, " \t\r\n");
    if (is_fence(text))
        for (const char *line = next_line(text); *line; line = next_line(line))
            if (is_fence(line))
                return (struct span){next_line(text), line};
    return (struct span){0};
}

const char *front_matter_body(const char *text)
{
    struct span block = find_block(text);
    return block.start ? next_line(block.end) : text;
}

static void start_parser(yaml_parser_t *parser, struct span yaml)
{
    if (!yaml_parser_initialize(parser))
        abort();
    yaml_parser_set_input_string(parser, (const uint8_t *)yaml.start,
                                 (size_t)(yaml.end - yaml.start));
}

/* Checks the syntax and the limits, one event at a time, before a document is built. */
static bool is_acceptable_yaml(struct span yaml)
{
    if ((size_t)(yaml.end - yaml.start) > MAX_YAML_BYTES)
        return false;
    yaml_parser_t parser;
    yaml_event_t event;
    int depth = 0, references = 0;
    bool ended = false, has_local_tag = false;
    start_parser(&parser, yaml);
    while (!ended && depth <= MAX_YAML_DEPTH && references <= MAX_YAML_REFERENCES &&
           yaml_parser_parse(&parser, &event)) {
        if (event.type == YAML_SEQUENCE_START_EVENT) {
            depth++;
            references += event.data.sequence_start.anchor != NULL;
        } else if (event.type == YAML_MAPPING_START_EVENT) {
            depth++;
            references += event.data.mapping_start.anchor != NULL;
        } else if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) {
            depth--;
        } else if (event.type == YAML_ALIAS_EVENT) {
            references++;
        } else if (event.type == YAML_SCALAR_EVENT) {
            references += event.data.scalar.anchor != NULL;
            /* YAML reads "!vendor/x" as a tag, but its author meant a negated pattern. */
            has_local_tag |= event.data.scalar.tag && *event.data.scalar.tag == '!';
        }
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return ended && !has_local_tag;
}

/* Adds the text with each run of white space replaced by one space, unless nothing is left. */
static void add_one_line(struct list *values, const char *text, size_t size)
{
    struct buf line = {0};
    for (size_t i = 0; i < size; i++) {
        if (text[i] && !isspace((uint8_t)text[i]))
            buf_putc(&line, text[i]);
        else if (line.size && line.data[line.size - 1] != ' ')
            buf_putc(&line, ' ');
    }
    buf_trim(&line);
    if (line.size)
        list_add(values, line.data);
    buf_release(&line);
}

/* Returns false if the node is not a scalar. A null adds nothing. */
static bool add_scalar(struct list *values, const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    bool is_null = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (streq(text, "~") || !strcasecmp(text, "null"));
    if (!is_null)
        add_one_line(values, text, node->data.scalar.length);
    return true;
}

static bool add_node(struct list *values, yaml_document_t *document, const yaml_node_t *node,
                     enum value_kind kind)
{
    if (kind == VALUE_STRING || node->type != YAML_SEQUENCE_NODE)
        return add_scalar(values, node);
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++)
        if (!add_scalar(values, yaml_document_get_node(document, *item)))
            return false;
    return true;
}

static const yaml_node_t *find_node(yaml_document_t *document, const char *key)
{
    const yaml_node_t *root = yaml_document_get_root_node(document), *found = NULL;
    if (!root || root->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = yaml_document_get_node(document, pair->key);
        if (name->type == YAML_SCALAR_NODE && !strcasecmp((char *)name->data.scalar.value, key))
            found = yaml_document_get_node(document, pair->value);
    }
    return found;
}

/* Fills the empty list `values`. Returns false, and leaves it empty, if the YAML is invalid or does
 * not have the key with a value of that kind. */
static bool read_yaml(struct span yaml, const char *key, enum value_kind kind, struct list *values)
{
    if (!is_acceptable_yaml(yaml))
        return false;
    yaml_parser_t parser;
    yaml_document_t document;
    bool found = false;
    start_parser(&parser, yaml);
    if (yaml_parser_load(&parser, &document)) {
        const yaml_node_t *node = find_node(&document, key);
        found = node && add_node(values, &document, node, kind);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    if (!found)
        list_release(values);
    return found;
}

/* Returns the line that starts with "key:" and the lines that continue it. */
static struct span find_entry(struct span block, const char *key)
{
    struct span entry = {0};
    for (const char *line = block.start; line < block.end; line = next_line(line)) {
        const char *at = line + (*line == '"' || *line == '\'');
        if (strncasecmp(at, key, strlen(key)) != 0)
            continue;
        at += strlen(key);
        if (at[strspn(at, "\"' \t")] == ':')
            entry.start = line;
    }
    if (!entry.start)
        return entry;
    /* A list's items and its closing bracket need not be indented. */
    entry.end = next_line(entry.start);
    while (entry.end < block.end && strchr(" \t\r\n-#]", *entry.end))
        entry.end = next_line(entry.end);
    return entry;
}

static void strip_enclosing(struct buf *text, char open, char close)
{
    if (text->size < 2 || text->data[0] != open || text->data[text->size - 1] != close)
        return;
    buf_resize(text, text->size - 1);
    buf_drop_front(text, 1);
}

/* Reads an entry that is not valid YAML: everything after the colon, without comments. The lines of
 * a list are joined with commas. */
static void read_plain_text(struct span entry, enum value_kind kind, struct list *values)
{
    struct buf text = {0};
    const char *at = strchr(entry.start, ':') + 1;
    at += strspn(at, " \t");
    if (*at == '|' || *at == '>')
        at += strspn(at, "|>+-");
    for (; at < entry.end && text.size < MAX_YAML_BYTES; at = next_line(at)) {
        at += strspn(at, " \t");
        if (kind == VALUE_LIST && starts_with(at, "- "))
            at += 2;
        size_t size = strcspn(at, "\r\n");
        const char *comment = *at == '#' ? at : memmem(at, size, " #", 2);
        if (comment)
            size = (size_t)(comment - at);
        if (size && text.size)
            buf_putc(&text, kind == VALUE_LIST ? ',' : ' ');
        buf_add(&text, at, MIN(size, MAX_YAML_BYTES));
        buf_trim(&text);
    }
    if (kind == VALUE_LIST)
        strip_enclosing(&text, '[', ']');
    strip_enclosing(&text, '"', '"');
    strip_enclosing(&text, '\'', '\'');
    add_one_line(values, buf_text(&text), text.size);
    buf_release(&text);
}

static struct list read_values(const char *text, const char *key, enum value_kind kind)
{
    struct list values = {0};
    struct span block = find_block(text);
    if (!block.start || read_yaml(block, key, kind, &values))
        return values;
    struct span entry = find_entry(block, key);
    if (entry.start && !read_yaml(entry, key, kind, &values))
        read_plain_text(entry, kind, &values);
    return values;
}

char *front_matter_field(const char *text, const char *key)
{
    struct list values = read_values(text, key, VALUE_STRING);
    char *field = values.count ? xstrdup(values.items[0]) : NULL;
    list_release(&values);
    return field;
}

/* Returns the size of the first item. A comma inside {a,b} belongs to the item. */
static size_t item_size(const char *at)
{
    size_t size = 0;
    for (int depth = 0; at[size] && (depth > 0 || at[size] != ','); size++)
        depth += (at[size] == '{') - (at[size] == '}');
    return size;
}

static void split_at_commas(struct list *items, const char *at)
{
    for (;;) {
        at += strspn(at, " ,\"'");
        if (!*at)
            return;
        size_t untrimmed = item_size(at), size = untrimmed;
        while (strchr(" \"'", at[size - 1]))
            size--;
        list_take(items, xmemdup(at, size));
        at += untrimmed;
    }
}

void front_matter_list(const char *text, const char *key, struct list *items)
{
    struct list values = read_values(text, key, VALUE_LIST);
    for (size_t i = 0; i < values.count; i++)
        split_at_commas(items, values.items[i]);
    list_release(&values);
}
