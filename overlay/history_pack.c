#include "overlay/history_pack.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/ignore.h"
#include "base/path.h"

#define PACK_MAX GIB

static int write_file(const struct history_pack *pack, const char *name, const struct buf *text,
                      struct error *err)
{
    if (file_create_at(pack->folder_fd, name, 0600, buf_text(text), text->size) < 0)
        return error_errno(err, "cannot write %s/%s", pack->folder, name);
    return 0;
}

static bool is_partial_clone(const struct git *git)
{
    struct error ignored;
    cJSON *config = git_config_read(git, NULL, &ignored);
    bool is_partial = git_promisor_url(config);
    cJSON_Delete(config);
    return is_partial;
}

/* Writes packed-refs, and adds the tags' objects to `tips`. */
static int write_tags(const struct history_pack *pack, struct buf *tips, struct error *err)
{
    struct buf tags = {0};
    struct list lines = {0};
    int result =
        git_run(&pack->git, &tags, err, "for-each-ref", "--format=%(objectname) %(refname)",
                "--merged", pack->commit, "refs/tags", NULL);
    list_split(&lines, buf_text(&tags), '\n');
    for (size_t i = 0; i < lines.count; i++)
        buf_printf(tips, "%.*s\n", (int)strcspn(lines.items[i], " "), lines.items[i]);
    if (result == 0)
        result = write_file(pack, "packed-refs", &tags, err);
    list_release(&lines);
    buf_release(&tags);
    return result;
}

/* Not a copy of the repository's own file, which also lists commits of other branches. */
static int write_shallow(const struct history_pack *pack, struct error *err)
{
    struct buf roots = {0};
    int result =
        git_run(&pack->git, &roots, err, "rev-list", "--max-parents=0", pack->commit, "--", NULL);
    if (result == 0)
        result = write_file(pack, "shallow", &roots, err);
    buf_release(&roots);
    return result;
}

/* Lists the objects that a partial clone has, as "id name" lines, since pack-objects' own walk
 * stops at a missing tree. Writes the promisor file if some are missing. */
static int list_present(const struct history_pack *pack, const char *tips, struct buf *objects,
                        struct error *err)
{
    struct git git = pack->git;
    git.input = tips;
    if (git_run(&git, objects, err, "rev-list", "--objects", "--missing=print", "--stdin", NULL) <
        0)
        return -1;
    const char *missing = strstr(buf_text(objects), "\n?"); /* these come last */
    if (!missing)
        return 0;
    buf_resize(objects, (size_t)(missing + 1 - objects->data));
    return write_file(pack, HISTORY_PROMISOR, &(struct buf){0}, err);
}

static void add_object_names(struct buf *names, const struct buf *objects)
{
    for (const char *line = buf_text(objects); *line;) {
        const char *end = strchrnul(line, '\n'), *space = memchr(line, ' ', (size_t)(end - line));
        if (space) {
            buf_add(names, space + 1, (size_t)(end - space - 1));
            buf_putc(names, '\0');
        }
        line = end + (*end != '\0');
    }
}

static bool has_hidden_name(const struct history_pack *pack, const struct buf *names)
{
    struct ignore rules = {0};
    bool found = false;
    ignore_add(&rules, "", pack->hide);
    for (size_t at = 0; !found && at < names->size; at += strlen(names->data + at) + 1) {
        const char *name = names->data + at + strspn(names->data + at, "\n");
        char *path = path_join(pack->path, name);
        found = *name && ignore_covers(&rules, path);
        free(path);
    }
    ignore_release(&rules);
    return found;
}

/* `present` is empty unless this is a partial clone. */
static int check_hidden(const struct history_pack *pack, const struct buf *present,
                        struct error *err)
{
    struct buf names = {0};
    int result = git_run(&pack->git, &names, err, "log", "--format=", "--name-only", "-z", "--root",
                         "--diff-merges=separate", "--ignore-submodules=all", "--no-renames",
                         "--no-ext-diff", "--no-show-signature", pack->commit, "--", NULL);
    /* Without old trees there is no log. What is packed then has a name in the list. */
    if (result < 0 && err->kind == ERR_FAILED && present->size) {
        buf_putc(&names, '\0');
        add_object_names(&names, present);
        result = 0;
    }
    if (result == 0 && has_hidden_name(pack, &names))
        result = HISTORY_HIDDEN;
    buf_release(&names);
    return result;
}

static int index_pack(const struct history_pack *pack, int fd, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || fsync(fd) < 0)
        return error_errno(err, "cannot write %s/" HISTORY_PACK, pack->folder);
    if ((size_t)status.st_size > PACK_MAX)
        return HISTORY_TOO_LARGE;
    char *path = path_join(pack->folder, HISTORY_PACK);
    int result = git_run(&pack->git, NULL, err, "-c", "pack.writeReverseIndex=false", "index-pack",
                         path, NULL);
    free(path);
    return result;
}

/* Through stdout, since pack-objects' own naming works in the repository's folder. */
static int write_pack(const struct history_pack *pack, const char *input, bool walk,
                      struct error *err)
{
    struct git git = pack->git;
    git.input = input;
    git.output_fd =
        openat(pack->folder_fd, HISTORY_PACK, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (git.output_fd < 0)
        return error_errno(err, "cannot write %s/" HISTORY_PACK, pack->folder);
    int result = git_run(&git, NULL, err, "pack-objects", "-q", "--delta-base-offset", "--stdout",
                         walk ? "--revs" : NULL, NULL);
    if (result == 0)
        result = index_pack(pack, git.output_fd, err);
    close(git.output_fd);
    return result;
}

int history_pack_write(const struct history_pack *pack, struct error *err)
{
    struct buf tips = {0}, present = {0};
    bool is_partial = is_partial_clone(&pack->git);
    buf_printf(&tips, "%s\n", pack->commit);
    int result = write_tags(pack, &tips, err);
    if (result == 0 && is_partial)
        result = list_present(pack, tips.data, &present, err);
    if (result == 0 && *pack->hide)
        result = check_hidden(pack, &present, err);
    if (result == 0 && pack->is_shallow)
        result = write_shallow(pack, err);
    if (result == 0)
        result = write_pack(pack, buf_text(is_partial ? &present : &tips), !is_partial, err);
    buf_release(&tips);
    buf_release(&present);
    return result;
}
