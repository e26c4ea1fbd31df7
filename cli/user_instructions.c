#include "cli/user_instructions.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/job/prompt/instructions.h"
#include "base/file.h"
#include "base/markdown.h"
#include "base/path.h"
#include "cli/command.h"

struct user_instructions {
    struct buf all;
    struct list seen; /* real paths */
    struct error *err;
};

static int add_file(struct user_instructions *r, const char *path, int depth);

/* The user wrote this file, so unlike a project's it may import any file of this machine. */
static int add_import(struct user_instructions *r, const char *from, const char *import, int depth)
{
    struct stat status;
    struct error warning;
    char *folder = path_parent(from), *path = path_absolute(folder, import);
    bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int result = exists && depth <= MAX_IMPORT_DEPTH ? add_file(r, path, depth) : 0;
    if (exists ? depth > MAX_IMPORT_DEPTH : markdown_import_is_certain(import)) {
        error_fill(&warning, ERR_NONE, NULL, "warning: %s imports %s, which %s", from, import,
                   exists ? "is more than 5 imports deep" : "is not a file");
        print_error(&warning);
    }
    free(folder);
    free(path);
    return result;
}

static int add_text(struct user_instructions *r, const char *real, const struct buf *text,
                    int depth)
{
    struct list imports = {0};
    int result = 0;
    if (text->size)
        buf_printf(&r->all, "%s%s", r->all.size ? "\n\n" : "", text->data);
    if (r->all.size > MAX_INSTRUCTION_BYTES)
        return error_set(r->err, ERR_USAGE, "Shorten them.",
                         "with %s, your own instructions are longer than 64 KiB", real);
    markdown_imports(buf_text(text), &imports);
    for (size_t i = 0; result == 0 && i < imports.count; i++)
        result = add_import(r, real, imports.items[i], depth + 1);
    list_release(&imports);
    return result;
}

static int add_file(struct user_instructions *r, const char *path, int depth)
{
    struct buf text = {0};
    char *real = realpath(path, NULL);
    int result = 0;
    if (!real || file_read_at(AT_FDCWD, real, O_NONBLOCK, 16 * MIB, &text) < 0) {
        result = error_set(r->err, ERR_USAGE, "Fix the file, or remove it.",
                           "cannot read your instructions in %s: %s", path, strerror(errno));
    } else if (!markdown_clean(&text)) {
        result = error_set(r->err, ERR_USAGE, "Save it as UTF-8.",
                           "your instructions in %s are not text", path);
    } else if (!list_has(&r->seen, real)) {
        list_add(&r->seen, real);
        result = add_text(r, real, &text, depth);
    }
    buf_release(&text);
    free(real);
    return result;
}

/* The file is never looked for beside a config that --config names, because that folder may be a
 * project's or the machine's. */
int user_instructions_add(cJSON *params, struct error *err)
{
    struct user_instructions r = {.err = err};
    char *path = path_in_home("XDG_CONFIG_HOME", ".config", "reins/AGENTS.md");
    int result =
        faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0 ? add_file(&r, path, 0) : 0;
    if (result == 0 && r.all.size)
        json_set_string(params, "instructions", r.all.data);
    buf_release(&r.all);
    list_release(&r.seen);
    free(path);
    return result;
}
