#include "cli/eval/make/scripts.h"

#include "base/path.h"

#define TESTS "{tests}"
#define TEST_DIRS "{test_dirs}"

/* With --intent-to-add, the files that the job has added count as modified too. */
static const char restore_tests[] = "git add --intent-to-add --ignore-errors .\n"
                                    "other_tests --modified | xargs -0r rm -rf --\n"
                                    "git reset -q\n"
                                    "other_tests --deleted | xargs -0r git checkout-index -f --\n"
                                    "unset -f other_tests\n";

static void add_word(struct buf *script, const char *prefix, const char *text)
{
    char *word = xformat("%s%s", prefix, text);
    buf_putc(script, ' ');
    buf_shell_word(script, word);
    free(word);
}

static bool is_hidden(const struct change *change, const struct file_kinds *kinds)
{
    return file_kind_is_hidden(file_kind_of(kinds, change->path));
}

/* If a folder has taken a deleted file's place, copying the files has dealt with it. */
static bool is_replaced_by_folder(const struct changes *changes, const char *path)
{
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].new_mode && path_inside(changes->items[i].path, path))
            return true;
    return false;
}

static void add_deletions(struct buf *script, const struct changes *changes,
                          const struct file_kinds *kinds, bool of_hidden)
{
    struct buf paths = {0};
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        if (!change->new_mode && is_hidden(change, kinds) == of_hidden &&
            !is_replaced_by_folder(changes, change->path))
            add_word(&paths, "./", change->path);
    }
    if (paths.size)
        buf_printf(script, "rm -rf%s\n", paths.data);
    buf_release(&paths);
}

/* The hidden files are only those that the commit changed. A job could edit any other test. */
static void add_restoring(struct buf *script, const struct changes *changes,
                          const struct file_kinds *kinds)
{
    buf_puts(script, "other_tests() {\n    git ls-files -z \"$1\" -- .");
    for (size_t i = 0; i < changes->count; i++)
        if (is_hidden(&changes->items[i], kinds))
            add_word(script, ":(exclude,literal)", changes->items[i].path);
    buf_puts(script, " |\n    xargs -0r git --literal-pathspecs ls-files -z --cached --ignored");
    for (size_t i = 0; i < kinds->hidden_patterns.count; i++)
        add_word(script, "-x", kinds->hidden_patterns.items[i]);
    buf_printf(script, " --\n}\n%s", restore_tests);
}

static void add_tests(struct buf *script, const struct changes *changes,
                      const struct file_kinds *kinds, bool as_folders)
{
    struct list paths = {0};
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        if (!change->new_mode || file_kind_of(kinds, change->path) != FILE_TEST)
            continue;
        char *path = xformat("./%s", change->path), *folder = path_parent(path);
        list_add_once(&paths, as_folders ? folder : path);
        free(folder);
        free(path);
    }
    for (size_t i = 0; i < paths.count; i++) {
        buf_puts(script, i ? " " : "");
        buf_shell_word(script, paths.items[i]);
    }
    list_release(&paths);
}

bool scripts_check_names_tests(const char *check)
{
    return strstr(check, TESTS) || strstr(check, TEST_DIRS);
}

char *scripts_grader(const struct changes *changes, const struct file_kinds *kinds,
                     const char *check)
{
    struct buf script = {0};
    add_restoring(&script, changes, kinds);
    add_deletions(&script, changes, kinds, true);
    for (const char *at = check; *at;) {
        bool as_folders = starts_with(at, TEST_DIRS);
        if (as_folders || starts_with(at, TESTS)) {
            add_tests(&script, changes, kinds, as_folders);
            at = strchr(at, '}') + 1;
        } else {
            buf_putc(&script, *at++);
        }
    }
    return buf_detach(&script);
}

char *scripts_solution(const struct changes *changes, const struct file_kinds *kinds)
{
    struct buf script = {0};
    add_deletions(&script, changes, kinds, false);
    return script.size ? buf_detach(&script) : NULL;
}
