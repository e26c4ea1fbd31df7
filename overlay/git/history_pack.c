#include "overlay/git/history_pack.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "overlay/git/history_filter.h"
#include "overlay/git/history_trees.h"

#define MAX_PACK_BYTES GIB

int history_write_file(const struct history_pack *pack, const char *name, const struct buf *text,
                       struct error *err)
{
    if (file_create_at(pack->folder_fd, name, 0600, buf_text(text), text->size) < 0)
        return error_errno(err, "cannot write %s/%s", pack->folder, name);
    return 0;
}

static bool is_partial_clone(const struct git *git)
{
    struct error err;
    cJSON *config = git_config_read(git, NULL, &err);
    if (!config)
        log_failure(LOG_DEBUG, &err, "cannot read the git config of %s", git->folder);
    bool is_partial = git_promisor_url(config);
    cJSON_Delete(config);
    return is_partial;
}

/* Fills `refs` in the format of packed-refs, and adds the tags' ids to `tips`. */
static int list_tags(const struct history_pack *pack, struct buf *refs, struct buf *tips,
                     struct error *err)
{
    int result = git_run(&pack->git, refs, err, "for-each-ref", "--format=%(objectname) %(refname)",
                         "--merged", pack->commit, "refs/tags", NULL);
    history_add_ids(tips, refs);
    return result;
}

/* The repository's own "shallow" file is not copied, because it also lists commits of other
 * branches. */
static int write_shallow(const struct history_pack *pack, struct error *err)
{
    struct buf roots = {0};
    int result =
        git_run(&pack->git, &roots, err, "rev-list", "--max-parents=0", pack->commit, "--", NULL);
    if (result == 0)
        result = history_write_file(pack, "shallow", &roots, err);
    buf_release(&roots);
    return result;
}

/* Missing objects set objects->is_partial in a partial clone. In any other repository they are an
 * error. */
static int list_objects(const struct history_pack *pack, struct history_objects *objects,
                        struct error *err)
{
    struct git git = pack->git;
    struct buf *listing = &objects->listing;
    git.input = objects->tips.data;
    if (git_run(&git, listing, err, "rev-list", "--objects", "--stdin",
                is_partial_clone(&pack->git) ? "--missing=print" : NULL, NULL) < 0)
        return -1;
    const char *missing = strstr(buf_text(listing), "\n?"); /* git lists missing objects last */
    if (!missing)
        return 0;
    objects->is_partial = true;
    buf_resize(listing, (size_t)(missing + 1 - listing->data));
    return history_write_file(pack, HISTORY_PARTIAL, &(struct buf){0}, err);
}

void history_add_ids(struct buf *ids, const struct buf *listing)
{
    for (const char *line = buf_text(listing); *line; line += *line == '\n') {
        buf_add(ids, line, strcspn(line, " \n"));
        buf_putc(ids, '\n');
        line = strchrnul(line, '\n');
    }
}

static void add_unless_omitted(struct buf *out, const struct buf *listing,
                               const struct map *omitted)
{
    for (const char *line = buf_text(listing), *end; *line; line = end + (*end != '\0')) {
        char *id = xmemdup(line, strcspn(line, " \n"));
        end = strchrnul(line, '\n');
        if (!map_get(omitted, id))
            buf_printf(out, "%.*s\n", (int)(end - line), line);
        free(id);
    }
}

static int write_index(const struct history_pack *pack, const char *name, struct error *err)
{
    char *path = path_join(pack->folder, name);
    int result = git_run(&pack->git, NULL, err, "-c", "pack.writeReverseIndex=false", "index-pack",
                         path, NULL);
    free(path);
    return result;
}

static int index_pack(const struct history_pack *pack, int fd, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || fsync(fd) < 0)
        return error_errno(err, "cannot write %s/" HISTORY_PACK, pack->folder);
    if ((size_t)status.st_size > MAX_PACK_BYTES)
        return HISTORY_TOO_LARGE;
    return write_index(pack, HISTORY_PACK, err);
}

/* The pack comes through stdout, because pack-objects would otherwise write temporary files in the
 * user's repository. */
static int write_pack(const struct history_pack *pack, const char *input, bool input_is_revisions,
                      struct error *err)
{
    struct git git = pack->git;
    git.input = input;
    git.output_fd =
        openat(pack->folder_fd, HISTORY_PACK, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (git.output_fd < 0)
        return error_errno(err, "cannot write %s/" HISTORY_PACK, pack->folder);
    int result = git_run(&git, NULL, err, "pack-objects", "-q", "--delta-base-offset", "--stdout",
                         input_is_revisions ? "--revs" : NULL, NULL);
    if (result == 0)
        result = index_pack(pack, git.output_fd, err);
    close(git.output_fd);
    return result;
}

/* A promisor file makes git accept that objects are missing from the pack. */
static int write_objects(const struct history_pack *pack, const struct history_objects *objects,
                         const struct map *omitted, struct buf *refs, struct error *err)
{
    struct buf kept = {0};
    if (!objects->is_partial && !omitted->count)
        return write_pack(pack, objects->tips.data, true, err);
    if (history_write_file(pack, HISTORY_PROMISOR, &(struct buf){0}, err) < 0)
        return -1;
    if (omitted->count && (history_trees_write(pack, objects, omitted, refs, err) < 0 ||
                           write_index(pack, HISTORY_TREES_PACK, err) < 0))
        return -1;
    add_unless_omitted(&kept, &objects->listing, omitted);
    int result = write_pack(pack, buf_text(&kept), false, err);
    buf_release(&kept);
    return result;
}

int history_pack_write(const struct history_pack *pack, struct error *err)
{
    struct history_objects objects = {0};
    struct map omitted = {0};
    struct buf refs = {0};
    buf_printf(&objects.tips, "%s\n", pack->commit);
    int result = list_tags(pack, &refs, &objects.tips, err);
    if (result == 0)
        result = list_objects(pack, &objects, err);
    if (result == 0)
        result = history_filter(pack, &objects, &omitted, err);
    if (result == 0 && pack->is_shallow)
        result = write_shallow(pack, err);
    if (result == 0)
        result = write_objects(pack, &objects, &omitted, &refs, err);
    if (result == 0)
        result = history_write_file(pack, "packed-refs", &refs, err);
    buf_release(&objects.tips);
    buf_release(&objects.listing);
    buf_release(&refs);
    map_release(&omitted, NULL);
    return result;
}
