#include "actors/publish/escape_markdown.h"

#include <ctype.h>
#include <strings.h>

#include "base/visible.h"

#define FULLWIDTH_AT "\xef\xbc\xa0"
#define SPACES " \t\r\n"

/* Recognizes the words that close or reopen an issue on GitHub, GitLab or Gitea. */
static bool is_keyword(const char *word, size_t size)
{
    static const char *const stems[] = {"clos", "fix", "resolv", "implement", "reopen"};
    static const char *const endings[] = {"", "e", "s", "es", "ed", "ing"};
    for (size_t s = 0; s < COUNT(stems); s++) {
        size_t stem = strlen(stems[s]);
        for (size_t e = 0; e < COUNT(endings); e++)
            if (size == stem + strlen(endings[e]) && !strncasecmp(word, stems[s], stem) &&
                !strncasecmp(word + stem, endings[e], size - stem))
                return true;
    }
    return false;
}

/* A reference is #1, !1, owner/name#1, GH-1 or an issue's URL. It may follow the word "issue". */
static bool starts_with_reference(const char *at)
{
    if (!strncasecmp(at, "issue ", 6) || !strncasecmp(at, "issues ", 7)) {
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
    char *word = xmemdup(at, strcspn(at, SPACES));
    const char *sign = strpbrk(word, "#!");
    bool found = (sign && isdigit((uint8_t)sign[1])) || strcasestr(word, "gh-") ||
                 strstr(word, "/issues/") || strstr(word, "/pull") || strstr(word, "/work_items/");
    free(word);
    return found;
}

/* Copies one word, and inserts "ref" after it if it would close an issue. Returns the rest of the
 * text. */
static const char *add_word(struct buf *out, const char *word)
{
    size_t size = 0;
    while (isalnum((uint8_t)word[size]))
        size++;
    const char *next = word + size + strspn(word + size, ":" SPACES);
    if (!is_keyword(word, size) || !starts_with_reference(next)) {
        buf_add(out, word, size);
        return word + size;
    }
    buf_add(out, word, (size_t)(next - word));
    buf_puts(out, next == word + size ? " ref " : "ref ");
    return next;
}

void escape_markdown_text(struct buf *out, const char *text)
{
    for (const char *at = text; *at;) {
        if (isalnum((uint8_t)*at)) {
            at = add_word(out, at);
            continue;
        }
        if (*at == '@' && (isalnum((uint8_t)at[1]) || at[1] == '_') &&
            (at == text || !isalnum((uint8_t)at[-1])))
            buf_puts(out, FULLWIDTH_AT);
        else
            buf_putc(out, *at);
        at++;
    }
}

/* Some parsers limit the length of a fence, so a long run of backticks is broken up. */
void escape_markdown_block(struct buf *out, const char *text)
{
    enum { MAX_RUN = 16 };
    struct buf shown = {0}, content = {0};
    size_t run = 0, longest = 2;
    visible_text(&shown, text);
    for (const char *at = buf_text(&shown); *at; at++) {
        run = *at == '`' ? run + 1 : 0;
        if (run > MAX_RUN) {
            buf_putc(&content, ' ');
            run = 1;
        }
        longest = MAX(longest, run);
        buf_putc(&content, *at);
    }
    char fence[MAX_RUN + 2] = "";
    memset(fence, '`', longest + 1);
    buf_end_line(&content);
    buf_printf(out, "\n%stext\n%s%s\n\n", fence, buf_text(&content), fence);
    buf_release(&shown);
    buf_release(&content);
}
