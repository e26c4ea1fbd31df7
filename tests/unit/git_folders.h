/* Helpers for the tests that compare with git itself. They work in a scratch folder, in which the
 * project is "project". */
#pragma once
#include <unistd.h>

#include "base/path.h"
#include "base/spawner.h"
#include "overlay/git/history.h"
#include "tests/unit/unit.h"

#define SECRET "the-known-secret"

/* Runs a script with bash, and returns its output without the white space at the end. */
PRINTF(1) static inline char *output_of(const char *format, ...)
{
    struct buf script = {0}, output = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_puts(&script, "set -e; ");
    buf_vprintf(&script, format, arguments);
    va_end(arguments);
    setenv("TEST_SCRIPT", script.data, 1);
    FILE *pipe = popen("exec bash -c \"$TEST_SCRIPT\"", "r"); // NOLINT(cert-env33-c)
    check(pipe, "cannot start bash");
    file_read_fd(fileno(pipe), GIB, &output);
    check(pclose(pipe) == 0, "failed: %.2000s\n%s", script.data, buf_text(&output));
    buf_release(&script);
    buf_trim(&output);
    return buf_detach(&output);
}

#define sh(...) free(output_of(__VA_ARGS__))

static inline unsigned pick(unsigned *seed, unsigned count)
{
    return (unsigned)rand_r(seed) / 7 % count;
}

static inline bool has_secret(const char *bytes, size_t size)
{
    return memmem(bytes, size, SECRET, strlen(SECRET));
}

/* Returns the scratch folder. Each git that reins starts adds a line to the file "started". */
static inline char *enter_scratch(void)
{
    static const char *const variables[][2] = {
        {"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"},
        {"GIT_AUTHOR_NAME", "t"},           {"GIT_AUTHOR_EMAIL", "t@example.invalid"},
        {"GIT_COMMITTER_NAME", "t"},        {"GIT_COMMITTER_EMAIL", "t@example.invalid"}};
    struct error err;
    char *folder = scratch_make(), *path = xstrdup(getenv("PATH"));
    char *logging_path = xformat("%s/bin:%s", folder, path);
    assert_int_equal(chdir(folder), 0);
    for (size_t i = 0; i < COUNT(variables); i++)
        setenv(variables[i][0], variables[i][1], 1);
    setenv("HOME", folder, 1);
    sh("mkdir bin project; : >started; printf '#!/bin/sh\\necho \"$*\" >>%s/started\\n"
       "exec %%s \"$@\"\\n' $(command -v git) >bin/git; chmod +x bin/git",
       folder);
    setenv("PATH", logging_path, 1);
    assert_ok(spawner_start(&err));
    setenv("PATH", or_empty(path), 1);
    free(logging_path);
    free(path);
    return folder;
}

static inline void leave_scratch(char *folder)
{
    spawner_stop();
    assert_int_equal(chdir("/"), 0);
    scratch_remove(folder);
}

/* Returns the files of a folder, apart from .git. */
static inline struct tree *tree_of_folder(const char *folder)
{
    struct tree_builder builder = {0};
    struct list lines = {0};
    char *text =
        output_of("cd %s; find . -name .git -prune -o -type f -printf '%%m %%P\\n'", folder);
    list_split(&lines, text, '\n');
    for (size_t i = 0; i < lines.count; i++) {
        struct buf content = {0};
        char *path = path_join(folder, lines.items[i] + 4);
        assert_int_equal(file_read_at(AT_FDCWD, path, 0, GIB, &content), 0);
        struct entry entry = {.mode = *lines.items[i] == '7' ? MODE_EXEC : MODE_FILE,
                              .size = (uint32_t)content.size,
                              .hash = hash_of(buf_text(&content), content.size)};
        tree_add(&builder, lines.items[i] + 4, &entry);
        buf_release(&content);
        free(path);
    }
    list_release(&lines);
    free(text);
    return tree_build(&builder);
}

/* Describes the repository at `path` in the project, as a snapshot does. */
static inline cJSON *repository_at(const char *path)
{
    cJSON *repository = cJSON_CreateObject();
    char *text = output_of("cd project/%s; git rev-parse --show-toplevel HEAD", path);
    char *commit = text;
    json_set_string(repository, "path", path);
    json_set_string(repository, "source", strsep(&commit, "\n"));
    json_set_string(repository, "commit", commit);
    json_set_string(repository, "branch", "main");
    if (strlen(or_empty(commit)) == 64)
        json_set_string(repository, "object_format", "sha256");
    free(text);
    return repository;
}

static inline void write_file_at(const char *folder, const char *name, const struct buf *content)
{
    struct error err;
    char *path = path_join(folder, name), *parent = path_parent(path);
    assert_ok(folder_make(parent, 0755, &err));
    check(file_create_at(AT_FDCWD, path, 0644, buf_text(content), content->size) == 0,
          "cannot create %s", path);
    free(parent);
    free(path);
}

/* Writes the history's files into a folder, except for those that `kept` names. */
static inline void upload_history(const struct history *history, const char *folder,
                                  const char *kept)
{
    for (size_t i = 0; i < history->count; i++) {
        const struct history_file *file = &history->files[i];
        struct buf content = {0};
        if (strstr(kept, file->name))
            continue;
        lseek(file->fd, 0, SEEK_SET);
        file_read_fd(file->fd, GIB, &content);
        struct hash hash = hash_of(buf_text(&content), content.size);
        assert_true(content.size == file->size && hash_equal(&hash, &file->hash));
        write_file_at(folder, file->name, &content);
        buf_release(&content);
    }
}
