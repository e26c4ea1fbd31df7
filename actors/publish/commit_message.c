#include "actors/publish/commit_message.h"

#include <strings.h>

#include "actors/publish/escape_markdown.h"
#include "actors/publish/internal.h"
#include "base/visible.h"

/* Such lines would speak for a person or for reins. Git reads no trailers below a scissors line. */
static bool is_dropped(const char *line)
{
    static const char *const keys[] = {JOB_TRAILER, "Co-authored-by", "skip-checks"};
    const char *key = line + strspn(line, " \t");
    size_t size = strcspn(key, ": \t");
    const char *value = key + size + strspn(key + size, " \t");
    if (*value != ':')
        return strstr(line, "-- >8 --") != NULL;
    for (size_t i = 0; i < COUNT(keys); i++)
        if (size == strlen(keys[i]) && !strncasecmp(key, keys[i], size))
            return true;
    return size > 3 && !strncasecmp(key + size - 3, "-by", 3) && strchr(value, '@');
}

void commit_message_keep_ci_running(char *line)
{
    for (char *open = line; (open = strchr(open, '[')); open++) {
        char *close = open + 1 + strcspn(open + 1, "[]");
        char *words = xmemdup(open + 1, (size_t)(close - open - 1));
        bool is_about_ci = strcasestr(words, "ci") || strcasestr(words, "actions");
        if (*close == ']' && is_about_ci &&
            (strcasestr(words, "skip") || !strncasecmp(words, "no ", 3))) {
            *open = '(';
            *close = ')';
        }
        free(words);
    }
}

void commit_message_add(struct buf *out, const char *message)
{
    struct buf shown = {0}, kept = {0};
    visible_text(&shown, message);
    for (char *rest = shown.data, *line; (line = strsep(&rest, "\n"));) {
        if (is_dropped(line) || (!kept.size && !*line))
            continue;
        commit_message_keep_ci_running(line);
        buf_printf(&kept, "%s\n", line);
    }
    buf_trim(&kept);
    escape_markdown_text(out, buf_text(&kept));
    buf_release(&shown);
    buf_release(&kept);
}
