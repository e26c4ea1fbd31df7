#include "base/markdown.h"

#include <cmark.h>
#include <ctype.h>
#include <strings.h>

#include "base/text.h"

bool markdown_clean(struct buf *text)
{
    struct buf lines = {0};
    text_from_saved(text);
    bool is_text = !text_is_binary(buf_text(text), text->size);
    for (size_t i = 0; is_text && i < text->size; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            buf_putc(&lines, text->data[i] == '\r' ? '\n' : text->data[i]);
    buf_trim(&lines);
    buf_drop_front(&lines, strspn(buf_text(&lines), "\n"));
    buf_resize(text, 0);
    text_escape(text, buf_text(&lines), lines.size);
    buf_release(&lines);
    return is_text;
}

/* A backslash escapes a space in the path. A #fragment and trailing punctuation are dropped. */
static void add_import(struct list *paths, const char *at)
{
    struct buf path = {0};
    for (; *at && !strchr(" \t#", *at); at++) {
        at += starts_with(at, "\\ ");
        buf_putc(&path, *at);
    }
    while (path.size && strchr(".,;:!?)]\"'", path.data[path.size - 1]))
        buf_resize(&path, path.size - 1);
    if (path.size)
        list_add_once(paths, path.data);
    buf_release(&path);
}

static void add_imports(struct list *paths, const char *text)
{
    for (const char *at = text; (at = strchr(at, '@')); at++)
        if (at == text || strchr(" \t(", at[-1]))
            add_import(paths, at + 1);
}

void markdown_imports(const char *text, struct list *paths)
{
    if (!strchr(text, '@'))
        return;
    cmark_node *document = cmark_parse_document(text, strlen(text), CMARK_OPT_DEFAULT);
    cmark_iter *walk = cmark_iter_new(document);
    while (cmark_iter_next(walk) != CMARK_EVENT_DONE) {
        cmark_node *node = cmark_iter_get_node(walk);
        if (cmark_node_get_type(node) == CMARK_NODE_TEXT)
            add_imports(paths, cmark_node_get_literal(node));
    }
    cmark_iter_free(walk);
    cmark_node_free(document);
}

static bool is_in_name(char byte)
{
    return isalnum((uint8_t)byte) || byte == '_' || byte == '-';
}

/* A longer name, a team and an email address do not count. */
static bool has_mention(const char *text, const char *name)
{
    for (const char *at = text; (at = strchr(at, '@')); at++) {
        if ((at > text && (is_in_name(at[-1]) || at[-1] == '/')) ||
            strncasecmp(at + 1, name, strlen(name)) != 0)
            continue;
        const char *end = at + 1 + strlen(name);
        if (!is_in_name(end[*end == '.' || *end == '/']))
            return true;
    }
    return false;
}

bool markdown_mentions(const char *text, const char *name)
{
    bool is_found = false;
    if (!strchr(text, '@'))
        return false;
    cmark_node *document = cmark_parse_document(text, strlen(text), CMARK_OPT_DEFAULT);
    cmark_iter *walk = cmark_iter_new(document);
    while (!is_found && cmark_iter_next(walk) != CMARK_EVENT_DONE) {
        cmark_node *node = cmark_iter_get_node(walk);
        if (cmark_node_get_type(node) == CMARK_NODE_BLOCK_QUOTE)
            cmark_iter_reset(walk, node, CMARK_EVENT_EXIT);
        else if (cmark_node_get_type(node) == CMARK_NODE_TEXT)
            is_found = has_mention(cmark_node_get_literal(node), name);
    }
    cmark_iter_free(walk);
    cmark_node_free(document);
    return is_found;
}

bool markdown_is_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (!strcasecmp(dot, ".md") || !strcasecmp(dot, ".mdc"));
}

bool markdown_import_is_certain(const char *path)
{
    return markdown_is_name(path) || starts_with(path, "./") || starts_with(path, "../") ||
           starts_with(path, "~/");
}

static char *plain_text(cmark_node *block)
{
    struct buf text = {0};
    cmark_iter *walk = cmark_iter_new(block);
    while (cmark_iter_next(walk) != CMARK_EVENT_DONE) {
        cmark_node *node = cmark_iter_get_node(walk);
        cmark_node_type type = cmark_node_get_type(node);
        if (type == CMARK_NODE_TEXT || type == CMARK_NODE_CODE)
            buf_puts(&text, cmark_node_get_literal(node));
        else if (type == CMARK_NODE_SOFTBREAK || type == CMARK_NODE_LINEBREAK)
            buf_putc(&text, ' ');
    }
    cmark_iter_free(walk);
    return buf_detach(&text);
}

static cmark_node *first_of_type(cmark_node *document, cmark_node_type type)
{
    cmark_node *node = cmark_node_first_child(document);
    while (node && cmark_node_get_type(node) != type)
        node = cmark_node_next(node);
    return node;
}

char *markdown_first_paragraph(const char *text)
{
    cmark_node *document = cmark_parse_document(text, strlen(text), CMARK_OPT_DEFAULT);
    cmark_node *block = first_of_type(document, CMARK_NODE_PARAGRAPH);
    if (!block)
        block = first_of_type(document, CMARK_NODE_HEADING);
    char *plain = block ? plain_text(block) : NULL;
    cmark_node_free(document);
    return plain;
}
