#include "cli/eval/make/message.h"

#include <fnmatch.h>

#include "base/text.h"

/* Lines about how the change was handled. Some of them name the commit that has the answer. */
static bool is_bookkeeping(const char *line)
{
    static const char *const patterns[] = {"Signed-off-by: *",
                                           "Co-authored-by: *",
                                           "Reviewed-by: *",
                                           "Reviewed-on: *",
                                           "Acked-by: *",
                                           "Tested-by: *",
                                           "Change-Id: *",
                                           "(cherry picked from commit *",
                                           "Merge pull request #* from *",
                                           "Merge branch '*",
                                           "Merge remote-tracking branch '*",
                                           "See merge request *"};
    for (size_t i = 0; i < COUNT(patterns); i++)
        if (fnmatch(patterns[i], line, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static void add_message(struct buf *text, const char *message)
{
    struct buf kept = {0};
    char *copy = xstrdup(message);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        if (is_bookkeeping(line))
            continue;
        text_escape(&kept, line, strlen(line) - ends_with(line, "\r"));
        buf_putc(&kept, '\n');
    }
    buf_trim(&kept);
    const char *start = buf_text(&kept) + strspn(buf_text(&kept), "\n");
    /* A merge often repeats the message of its only commit. */
    if (*start && !strstr(buf_text(text), start))
        buf_printf(text, "%s%s", text->size ? "\n\n" : "", start);
    buf_release(&kept);
    free(copy);
}

char *message_task_text(const struct commit *commit, const struct commits *merged)
{
    struct buf text = {0};
    add_message(&text, commit->message);
    for (size_t i = merged->count; i > 0; i--)
        add_message(&text, merged->items[i - 1].message);
    return buf_detach(&text);
}
