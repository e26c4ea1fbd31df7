#include "overlay/git/scratch.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"

static const char config[] = "[core]\nrepositoryformatversion = 1\nsafecrlf = false\n"
                             "attributesFile = .git/info/global-attributes\n";

int scratch_append(const struct scratch *scratch, const char *name, const char *text,
                   struct error *err)
{
    char *path = path_join(".git", name);
    int parent = folder_open_parent(scratch->fd, path, true);
    int fd = openat(parent, path_name(path), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int result = 0;
    if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0)
        result = error_errno(err, "cannot write %s/%s", scratch->folder, path);
    close_fd(&fd);
    close_fd(&parent);
    free(path);
    return result;
}

int scratch_open(struct scratch *scratch, const char *folder, const char *objects,
                 const char *commit, const atomic_bool *cancelled, struct error *err)
{
    *scratch = (struct scratch){.folder = xstrdup(folder), .fd = -1};
    scratch->git = (struct git){
        .folder = scratch->folder, .offline = true, .isolated = true, .cancelled = cancelled};
    folder_remove_at(AT_FDCWD, folder);
    if (folder_make(folder, 0700, err) < 0)
        return -1;
    scratch->fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (scratch->fd < 0)
        return error_errno(err, "cannot open %s", folder);
    const char *files[][2] = {
        {"HEAD", "ref: refs/heads/main\n"},
        {"refs/.keep", ""},
        {"objects/info/alternates", objects},
        {"config", config},
        {"config", git_is_sha256(commit) ? "[extensions]\nobjectformat = sha256\n" : ""}};
    for (size_t i = 0; i < COUNT(files); i++)
        if (scratch_append(scratch, files[i][0], files[i][1], err) < 0)
            return -1;
    return 0;
}

int scratch_attributes(const struct scratch *scratch, const struct buf *paths, struct list *values,
                       struct error *err)
{
    struct git git = scratch->git;
    struct buf output = {0};
    size_t expected = values->count;
    git.input = paths->data;
    git.input_size = paths->size;
    int result = git_run(&git, &output, err, "check-attr", "--cached", "--stdin", "-z", "filter",
                         "eol", "ident", "working-tree-encoding", NULL);
    /* The output repeats three fields: a path, an attribute's name and its value. */
    for (size_t at = 0, field = 0; at < output.size; at += strlen(output.data + at) + 1)
        if (field++ % 3 == 2)
            list_add(values, output.data + at);
    for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1)
        expected += ATTRIBUTES;
    buf_release(&output);
    if (result == 0 && values->count != expected)
        return error_set(err, ERR_FAILED, NULL, "git listed the attributes of only some files");
    return result;
}

bool attribute_has_text(const char *value)
{
    return !streq(value, "unspecified") && !streq(value, "unset") && !streq(value, "set");
}

void scratch_close(struct scratch *scratch)
{
    close_fd(&scratch->fd);
    if (scratch->folder)
        folder_remove_at(AT_FDCWD, scratch->folder);
    string_set(&scratch->folder, NULL);
}
