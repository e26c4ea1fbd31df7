#include "base/html_text.h"

#include <ctype.h>
#include <strings.h>

#define SPACES " \t\r\n\f"

struct page {
    struct buf *out;
    struct buf link; /* the target of the open link */
    bool is_preformatted;
};

static void add_character(struct buf *out, unsigned long code)
{
    static const uint8_t first_bytes[] = {0, 0xc0, 0xe0, 0xf0};
    if (!code || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        code = 0xfffd;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_putc(out, (int)(first_bytes[more] | code >> 6 * more));
    while (more--)
        buf_putc(out, (int)(0x80 | (code >> 6 * more & 0x3f)));
}

/* Adds one byte or character reference, and returns what follows it. */
static const char *add_decoded(struct buf *out, const char *at)
{
    static const struct {
        const char *name;
        unsigned code;
    } names[] = {{"&amp;", '&'},      {"&lt;", '<'},       {"&gt;", '>'},       {"&quot;", '"'},
                 {"&apos;", '\''},    {"&nbsp;", ' '},     {"&copy;", 0xa9},    {"&ndash;", 0x2013},
                 {"&mdash;", 0x2014}, {"&lsquo;", 0x2018}, {"&rsquo;", 0x2019}, {"&ldquo;", 0x201c},
                 {"&rdquo;", 0x201d}, {"&hellip;", 0x2026}};
    for (size_t i = 0; *at == '&' && i < COUNT(names); i++) {
        if (starts_with(at, names[i].name)) {
            add_character(out, names[i].code);
            return at + strlen(names[i].name);
        }
    }
    bool is_number = at[0] == '&' && at[1] == '#';
    bool is_hex = is_number && tolower((uint8_t)at[2]) == 'x' && isxdigit((uint8_t)at[3]);
    if (!is_hex && !(is_number && isdigit((uint8_t)at[2]))) {
        buf_putc(out, *at);
        return at + 1;
    }
    char *end;
    add_character(out, strtoul(at + 2 + is_hex, &end, is_hex ? 16 : 10));
    return end + (*end == ';');
}

static void add_space(struct buf *out)
{
    if (out->size && !isspace((uint8_t)out->data[out->size - 1]))
        buf_putc(out, ' ');
}

static void break_line(struct buf *out, bool leaves_gap)
{
    while (out->size && out->data[out->size - 1] == ' ')
        buf_resize(out, out->size - 1);
    buf_end_line(out);
    if (leaves_gap && out->size > 1 && out->data[out->size - 2] != '\n')
        buf_putc(out, '\n');
}

/* Reads a tag's attributes, and returns what follows the tag. */
static const char *read_attributes(const char *at, struct buf *href)
{
    while (*at && *at != '>') {
        at += strspn(at, SPACES "/");
        bool is_href = !strncasecmp(at, "href", 4) && strcspn(at, SPACES "/=>") == 4;
        at += strcspn(at, SPACES "/=>");
        at += strspn(at, SPACES);
        if (*at != '=')
            continue;
        at += 1 + strspn(at + 1, SPACES);
        bool is_quoted = *at == '"' || *at == '\'';
        const char *end = is_quoted ? strchrnul(at + 1, *at) : at + strcspn(at, SPACES ">");
        for (at += is_quoted; is_href && at < end;)
            at = add_decoded(href, at);
        at = end + (is_quoted && *end);
    }
    return at + (*at == '>');
}

static bool is_among(const char *name, const char *names)
{
    size_t size = strlen(name);
    for (const char *at = names; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length == size && !strncasecmp(at, name, size))
            return true;
        at += length;
    }
    return false;
}

static void mark_link(struct page *page, const struct buf *href)
{
    if (page->link.size)
        buf_printf(page->out, "](%s)", page->link.data);
    buf_resize(&page->link, 0);
    if (href->size && *href->data != '#' && !page->is_preformatted) {
        buf_putc(page->out, '[');
        buf_puts(&page->link, href->data);
    }
}

static void mark_block(struct page *page, const char *name, bool closes)
{
    struct buf *out = page->out;
    if (is_among(name, "h1 h2 h3 h4 h5 h6")) {
        break_line(out, true);
        if (!closes)
            buf_printf(out, "%.*s ", name[1] - '0', "######");
    } else if (is_among(name, "pre")) {
        break_line(out, !closes);
        buf_puts(out, "```\n");
        page->is_preformatted = !closes;
    } else if (is_among(name, "li")) {
        break_line(out, false);
        buf_puts(out, closes ? "" : "- ");
    } else if (is_among(name, "td th")) {
        add_space(out);
        buf_puts(out, closes ? "" : "| ");
    } else if (is_among(name, "p title table ul ol blockquote hr")) {
        break_line(out, true);
    } else if (is_among(name, "br div tr dt dd section article header footer nav main option")) {
        break_line(out, false);
    }
}

static const char *skip_to_end_tag(const char *at, const char *name)
{
    while ((at = strstr(at, "</")) && strncasecmp(at + 2, name, strlen(name)) != 0)
        at += 2;
    return or_empty(at);
}

static const char *read_tag(struct page *page, const char *at)
{
    struct buf href = {0};
    bool closes = at[1] == '/';
    at += 1 + closes;
    size_t size = strcspn(at, SPACES "/>");
    char *name = xmemdup(at, size);
    const char *rest = read_attributes(at + size, &href);
    if (!closes && is_among(name, "script style template"))
        rest = skip_to_end_tag(rest, name);
    else if (is_among(name, "a"))
        mark_link(page, &href);
    else
        mark_block(page, name, closes);
    free(name);
    buf_release(&href);
    return rest;
}

void html_text(struct buf *out, const char *html)
{
    struct page page = {.out = out};
    for (const char *at = html; *at;) {
        if (starts_with(at, "<!--")) {
            const char *end = strstr(at + 2, "-->");
            at = end ? end + strlen("-->") : "";
        } else if (*at == '<' && at[1] && (isalpha((uint8_t)at[1]) || strchr("/!?", at[1]))) {
            at = read_tag(&page, at);
        } else if (strchr(SPACES, *at) && !page.is_preformatted) {
            add_space(out);
            at++;
        } else {
            at = add_decoded(out, at);
        }
    }
    buf_trim(out);
    buf_release(&page.link);
}
