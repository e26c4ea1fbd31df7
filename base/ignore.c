#include "base/ignore.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/wildcard.h"

const char ignore_defaults[] = "__pycache__/\n*.pyc\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n"
                               "*.egg-info/\n.venv/\nnode_modules/\n.DS_Store\n";

static bool is_escaped(const char *line, size_t at)
{
    size_t backslashes = 0;
    while (backslashes < at && line[at - backslashes - 1] == '\\')
        backslashes++;
    return backslashes % 2;
}

static void add_line(struct ignore *ignore, const char *folder, const char *line, size_t size)
{
    if (size && line[size - 1] == '\r')
        size--;
    while (size && line[size - 1] == ' ' && !is_escaped(line, size - 1))
        size--;
    if (!size || *line == '#')
        return;
    struct ignore_rule rule = {.negated = *line == '!', .folders_only = line[size - 1] == '/'};
    const char *end = line + size - rule.folders_only;
    line += rule.negated;
    if (line >= end)
        return;
    rule.anchored = memchr(line, '/', (size_t)(end - line)) != NULL;
    line += *line == '/';
    rule.pattern = xmemdup(line, (size_t)(end - line));
    rule.folder = xstrdup(folder);
    if (ignore->folds_case) {
        path_fold_case(rule.pattern);
        path_fold_case(rule.folder);
    }
    *PUSH(ignore->rules, ignore->count) = rule;
}

void ignore_add(struct ignore *ignore, const char *folder, const char *text)
{
    if (starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    while (*text) {
        size_t size = strcspn(text, "\n");
        add_line(ignore, folder, text, size);
        text += size + (text[size] != '\0');
    }
}

void ignore_add_folder(struct ignore *ignore, int fd, const char *folder)
{
    struct buf text = {0};
    if (file_read_at(fd, ".gitignore", O_NOFOLLOW | O_NONBLOCK, 4 * MIB, &text) == 0)
        ignore_add(ignore, folder, buf_text(&text));
    buf_release(&text);
}

void ignore_truncate(struct ignore *ignore, size_t count)
{
    for (; ignore->count > count; ignore->count--) {
        free(ignore->rules[ignore->count - 1].folder);
        free(ignore->rules[ignore->count - 1].pattern);
    }
}

static enum ignore_verdict find_verdict(const struct ignore *ignore, const char *path,
                                        bool is_folder)
{
    const char *name = path_name(path);
    for (size_t i = ignore->count; i--;) {
        const struct ignore_rule *rule = &ignore->rules[i];
        const char *below = path_inside(path, rule->folder);
        if (below && *below && (is_folder || !rule->folders_only) &&
            wildcard_match(rule->pattern, rule->anchored ? below : name))
            return rule->negated ? IGNORE_NO : IGNORE_YES;
    }
    return IGNORE_UNMATCHED;
}

enum ignore_verdict ignore_lookup(const struct ignore *ignore, const char *path, bool is_folder)
{
    if (!ignore->folds_case)
        return find_verdict(ignore, path, is_folder);
    char *lower = xstrdup(path);
    path_fold_case(lower);
    enum ignore_verdict verdict = find_verdict(ignore, lower, is_folder);
    free(lower);
    return verdict;
}

bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder)
{
    return ignore_lookup(ignore, path, is_folder) == IGNORE_YES;
}

bool ignore_covers(const struct ignore *ignore, const char *path)
{
    if (!ignore->count)
        return false;
    char *part = xstrdup(path);
    bool covered = false;
    for (char *slash = part; !covered && (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        covered = ignore_matches(ignore, part, true);
    }
    free(part);
    return covered || ignore_matches(ignore, path, false);
}

void ignore_release(struct ignore *ignore)
{
    ignore_truncate(ignore, 0);
    free(ignore->rules);
    ignore->rules = NULL;
}
