#include "overlay/git/subfolder_rules.h"

#include "base/path.h"
#include "base/strlist.h"
#include "base/wildcard.h"

struct rule {
    const char *before, *after; /* the text around the pattern */
    struct list parts;          /* the pattern, split at slashes */
    const struct list *folders; /* the path down to the project */
    bool folds_case;
    struct list *lines; /* the results */
};

static bool matches_name(const char *pattern, const char *name, bool folds_case)
{
    if (!folds_case)
        return wildcard_match(pattern, name);
    char *lower_pattern = path_fold_case(xstrdup(pattern)), *lower = path_fold_case(xstrdup(name));
    bool matches = wildcard_match(lower_pattern, lower);
    free(lower_pattern);
    free(lower);
    return matches;
}

/* Matches the pattern's leading parts against the folders, and adds a line with the parts that
 * remain. "**" can match in several ways, and each yields a line. */
static void strip_folders(const struct rule *rule, size_t part, size_t folder)
{
    if (part == rule->parts.count)
        return;
    if (folder == rule->folders->count) {
        struct buf line = {0};
        buf_puts(&line, rule->before);
        for (; part < rule->parts.count; part++)
            buf_printf(&line, "/%s", rule->parts.items[part]);
        buf_puts(&line, rule->after);
        list_add_once(rule->lines, line.data);
        buf_release(&line);
    } else if (streq(rule->parts.items[part], "**")) {
        strip_folders(rule, part + 1, folder);
        strip_folders(rule, part, folder + 1);
    } else if (matches_name(rule->parts.items[part], rule->folders->items[folder],
                            rule->folds_case)) {
        strip_folders(rule, part + 1, folder + 1);
    }
}

static size_t pattern_size(const char *pattern, enum rule_syntax syntax)
{
    size_t size = strcspn(pattern, syntax == RULES_IGNORE ? "\r" : " \t\r");
    while (size > 1 && pattern[size - 1] == ' ' && pattern[size - 2] != '\\')
        size--;
    return size - (size && pattern[size - 1] == '/');
}

static void add_line(struct buf *out, const char *line, const struct list *folders,
                     enum rule_syntax syntax, bool folds_case)
{
    size_t lead = syntax == RULES_IGNORE ? *line == '!' : strspn(line, " \t");
    char *pattern = xmemdup(line + lead, pattern_size(line + lead, syntax));
    struct list lines = {0};
    struct rule rule = {.before = *line == '!' ? "!" : "",
                        .after = line + lead + strlen(pattern),
                        .folders = folders,
                        .folds_case = folds_case,
                        .lines = &lines};
    list_split(&rule.parts, pattern, '/');
    if (folders->count && strchr(pattern, '/'))
        strip_folders(&rule, 0, 0);
    else
        list_add(&lines, line);
    for (size_t i = 0; i < lines.count; i++)
        buf_printf(out, "%s\n", lines.items[i]);
    list_release(&lines);
    list_release(&rule.parts);
    free(pattern);
}

void subfolder_rules_add(struct buf *out, const char *text, const char *below,
                         enum rule_syntax syntax, bool folds_case)
{
    struct list lines = {0}, folders = {0};
    list_split(&lines, text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0), '\n');
    list_split(&folders, below, '/');
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i] != '#')
            add_line(out, lines.items[i], &folders, syntax, folds_case);
    list_release(&lines);
    list_release(&folders);
}

void subfolder_rules_drop_catch_all(struct buf *rules)
{
    struct list lines = {0};
    list_split(&lines, buf_text(rules), '\n');
    buf_resize(rules, 0);
    for (size_t i = 0; i < lines.count; i++)
        if (lines.items[i][strspn(lines.items[i], "*/ \r")])
            buf_printf(rules, "%s\n", lines.items[i]);
    list_release(&lines);
}
