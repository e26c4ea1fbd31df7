/* Reads one file into a snapshot, unless the stat cache has it or it must be withheld. */
#include "base/credential_files.h"
#include "base/file.h"
#include "base/text.h"
#include "overlay/dependencies.h"
#include "overlay/scan_internal.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/"
#define MAX_LFS_POINTER_BYTES 200

/* Decides about a file that looks like a credential or, with `has_secret`, contains a known secret.
 * A committed credential is not withheld, but a known secret is. */
static bool is_withheld(struct walk *w, struct scope *scope, const struct buf *content,
                        bool has_secret)
{
    const struct snapshot_request *request = w->request;
    const struct entry *seen = tree_find(request->seen, w->path.data);
    if (request->keeps_credentials || withhold_is_lifted(request->include, w->path.data))
        return false;
    if (entry_exists(seen)) {
        struct hash hash = hash_of(buf_text(content), content->size);
        if (hash_equal(&hash, &seen->hash))
            return false;
    }
    return has_secret || !worktree_is_committed(&scope->worktree, scan_path_in_scope(w, scope),
                                                content, request->cancelled);
}

/* Returns 1 if the file is to be added, 0 if it is left out, or -1. A credential that is added
 * stays out of the stat cache, so that the next scan checks it again. */
static int read_file(struct walk *w, struct scope *scope, int fd, const char *name,
                     const struct stat *status, struct entry *entry)
{
    struct buf content = {0};
    int result = 1;
    if (file_read_content(fd, name, entry->mode, &content) < 0) {
        result = scan_handle_read_error(w);
        buf_release(&content);
        return result;
    }
    /* A UTF-16 file is searched for secrets as UTF-8. */
    struct buf decoded = {0};
    if (starts_with(buf_text(&content), "\xff\xfe") ||
        starts_with(buf_text(&content), "\xfe\xff")) {
        buf_add(&decoded, content.data, content.size);
        text_from_saved(&decoded);
    }
    const struct buf *text = decoded.size ? &decoded : &content;
    bool has_secret = secret_finder_finds(&w->request->secrets, buf_text(text), text->size);
    bool is_credential = w->is_credential_folder || credential_path(w->path.data) ||
                         credential_content(buf_text(text), text->size);
    buf_release(&decoded);
    if (has_secret || is_credential)
        scan_add_input(w);
    if (!has_secret && !is_credential) {
        stat_cache_note(&w->stat_cache, w->path.data, status);
    } else if (is_withheld(w, scope, &content, has_secret)) {
        list_add(&w->snapshot->withheld, w->path.data);
        buf_release(&content);
        return 0;
    }
    entry->size = (uint32_t)content.size;
    return blob_batch_add(&w->batch, &content, &entry->hash, w->err) < 0 ? -1 : 1;
}

static int add_file(struct walk *w, struct scope *scope, int fd, const char *name,
                    const struct stat *status)
{
    struct entry entry = {.mode = mode_from_stat(status->st_mode)};
    const struct entry *cached = stat_cache_find(&w->stat_cache, w->path.data, status);
    if (!entry.mode)
        return 0;
    if (cached) {
        entry = *cached;
        stat_cache_note(&w->stat_cache, w->path.data, status);
    } else {
        int is_added = read_file(w, scope, fd, name, status, &entry);
        if (is_added <= 0)
            return is_added;
    }
    tree_add(&w->files, w->path.data, &entry);
    w->bytes += entry.size;
    if (w->bytes > LIMIT_PROJECT_BYTES || w->files.count > LIMIT_PROJECT_FILES)
        return error_set(w->err, ERR_FAILED,
                         "Check the folder; keep data out with .gitignore or the agent's \"hide\".",
                         "%s exceeds the limit of %zu files or %zu GiB for a project",
                         w->request->folder, LIMIT_PROJECT_FILES, LIMIT_PROJECT_BYTES / GIB);
    return 0;
}

static void record_lfs_pointer(struct walk *w, int fd, const char *name, const struct stat *status)
{
    struct buf content = {0};
    if (S_ISREG(status->st_mode) && status->st_size <= MAX_LFS_POINTER_BYTES &&
        file_read_content(fd, name, MODE_FILE, &content) == 0 &&
        starts_with(buf_text(&content), LFS_POINTER)) {
        list_add(&w->lfs_pointers, w->path.data);
        scan_add_input(w);
    }
    buf_release(&content);
}

int scan_file(struct walk *w, struct scope *scope, int fd, const char *name,
              const struct stat *status, enum listed_kind kind)
{
    const struct ignore *include = w->request->include;
    bool is_included = kind == LISTED_NOT && include && ignore_covers(include, w->path.data);
    if (kind == LISTED_NOT && !is_included && S_ISLNK(status->st_mode) &&
        dependencies_is_folder(fd, name, true))
        scan_warn_missing(w,
                          "it is a link to installed packages; make it a folder, or use `setup`");
    if (kind == LISTED_NOT ? !is_included : w->request->only_included)
        return 0;
    if (scope->uses_lfs)
        record_lfs_pointer(w, fd, name, status);
    return add_file(w, scope, fd, name, status);
}
