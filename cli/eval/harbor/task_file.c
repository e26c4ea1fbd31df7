#include "cli/eval/harbor/task_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_TEXT_BYTES (16 * MIB)

int task_file_find(const struct harbor_task *task, const char *name, char **real, struct error *err)
{
    char *path = path_join(task->real, name);
    *real = realpath(path, NULL);
    int result = 0;
    if (!*real && errno != ENOENT)
        result = error_errno(err, "cannot open %s/%s", task->shown, name);
    free(path);
    if (*real && !*or_empty(path_inside(*real, task->real))) {
        string_set(real, NULL);
        return error_set(err, ERR_USAGE, "Put a copy in its place.",
                         "%s/%s is a link to something outside the task", task->shown, name);
    }
    return result;
}

bool task_file_exists(const struct harbor_task *task, const char *name)
{
    struct stat status;
    char *path = path_join(task->real, name);
    bool exists = lstat(path, &status) == 0;
    free(path);
    return exists;
}

/* If the first line has none, the others are data. */
static void drop_carriage_returns(struct buf *text)
{
    size_t kept = 0;
    if (!starts_with(buf_text(text) + strcspn(buf_text(text), "\r\n"), "\r\n"))
        return;
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i];
    buf_resize(text, kept);
}

int task_file_read(const struct harbor_task *task, const char *name, struct buf *text,
                   struct error *err)
{
    char *real;
    if (task_file_find(task, name, &real, err) < 0)
        return -1;
    if (!real)
        return error_set(err, ERR_USAGE, "Add it.", "%s/%s is missing", task->shown, name);
    int result = file_read_at(AT_FDCWD, real, O_NONBLOCK, MAX_TEXT_BYTES, text);
    if (result < 0)
        error_fill(err, ERR_USAGE, NULL, "cannot read %s/%s: %s", task->shown, name,
                   errno == EFBIG ? "it is larger than 16 MiB" : strerror(errno));
    free(real);
    if (result < 0)
        return -1;
    size_t saved = text->size;
    text_from_saved(text);
    drop_carriage_returns(text);
    return text->size != saved;
}

int task_file_blame(const struct harbor_task *task, const char *name, int line, struct error *err)
{
    error_context(err, "%s/%s: line %d", task->shown, name, line);
    err->kind = ERR_USAGE;
    return -1;
}
