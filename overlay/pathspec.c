#include "overlay/pathspec.h"

#include <fnmatch.h>

#include "base/path.h"

/* The starting folder is separate from the rest, because its name must not be treated as a glob. */
struct pattern {
    char *folder, *rest;
};

static void strip_last_name(char **path)
{
    char *parent = path_parent(*path);
    free(*path);
    *path = parent;
}

static struct pattern make_pattern(const char *start, const char *word)
{
    struct pattern pattern = {xstrdup(*word == '/' ? "/" : start), xstrdup("")};
    struct list names = {0};
    list_split(&names, word, '/');
    for (size_t i = 0; i < names.count; i++) {
        if (streq(names.items[i], "..")) {
            strip_last_name(*pattern.rest ? &pattern.rest : &pattern.folder);
        } else if (!streq(names.items[i], ".")) {
            char *longer = path_join(pattern.rest, names.items[i]);
            free(pattern.rest);
            pattern.rest = longer;
        }
    }
    list_release(&names);
    return pattern;
}

/* Sets the marks of the entries that match to `value`, and returns whether there were any. */
static bool mark_from(const struct pathspec *spec, const struct tree *changes, const char *start,
                      const char *word, bool *marks, bool value)
{
    struct pattern pattern = make_pattern(start, word);
    bool found = false;
    for (size_t i = 0; i < tree_count(changes); i++) {
        char *absolute = path_join(spec->folder, tree_at(changes, i)->path);
        const char *path = path_inside(absolute, pattern.folder);
        if (path && (path_inside(path, pattern.rest) || fnmatch(pattern.rest, path, 0) == 0)) {
            marks[i] = value;
            found = true;
        }
        free(absolute);
    }
    free(pattern.folder);
    free(pattern.rest);
    return found;
}

static bool mark(const struct pathspec *spec, const struct tree *changes, const char *word,
                 bool *marks, bool value)
{
    if (starts_with(word, ":/"))
        return mark_from(spec, changes, spec->top, word + 2, marks, value);
    for (size_t i = 0; *word && i < spec->starts.count; i++)
        if (mark_from(spec, changes, spec->starts.items[i], word, marks, value))
            return true;
    return false;
}

static bool excludes(const char *word)
{
    return starts_with(word, ":!") || starts_with(word, ":^");
}

int pathspec_select(const struct pathspec *spec, struct tree *changes, struct tree **chosen,
                    struct error *err)
{
    const struct list *words = &spec->words;
    bool *marks = xcalloc(tree_count(changes) + 1, sizeof *marks), only_excludes = true;
    int result = 0;
    for (size_t i = 0; result == 0 && i < words->count; i++) {
        only_excludes &= excludes(words->items[i]);
        if (!excludes(words->items[i]) && !mark(spec, changes, words->items[i], marks, true))
            result = error_set(err, ERR_USAGE,
                               "`reins diff --stat` lists the changed files, and `reins ls` the "
                               "jobs. A path starts at the current folder.",
                               "\"%.300s\" matches no file that the job changed", words->items[i]);
    }
    for (size_t i = 0; only_excludes && i < tree_count(changes); i++)
        marks[i] = true;
    for (size_t i = 0; i < words->count; i++)
        if (excludes(words->items[i]))
            mark(spec, changes, words->items[i] + 2, marks, false);
    struct tree_builder builder = {0};
    for (size_t i = 0; result == 0 && i < tree_count(changes); i++)
        if (marks[i])
            tree_add(&builder, tree_at(changes, i)->path, tree_at(changes, i));
    tree_set(chosen, tree_build(&builder));
    free(marks);
    return result;
}

void pathspec_release(struct pathspec *spec)
{
    list_release(&spec->words);
    list_release(&spec->starts);
}
