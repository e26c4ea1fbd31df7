/* Reads one file into a snapshot, unless the stat cache has it or it must be withheld. */
#include <fcntl.h>

#include "base/credential_files.h"
#include "base/file.h"
#include "base/text.h"
#include "overlay/blob_writer.h"
#include "overlay/dependencies.h"
#include "overlay/scan_internal.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/"
#define MAX_LFS_POINTER_BYTES 200

/* Whether a file that looks like a credential, or contains a secret, is let through anyway. */
static bool is_allowed(const struct walk *w, const struct hash *hash)
{
    const struct snapshot_request *request = w->request;
    const struct entry *seen = tree_find(request->seen, w->path.data);
    return request->keeps_credentials || withhold_is_lifted(request->include, w->path.data) ||
           (entry_exists(seen) && hash_equal(hash, &seen->hash));
}

/* Decides about a file that looks like a credential or, with `has_secret`, contains a known secret.
 * A committed credential is not withheld, but a known secret is. */
static bool is_withheld(struct walk *w, struct scope *scope, const struct buf *content,
                        bool has_secret)
{
    struct hash hash = hash_of(buf_text(content), content->size);
    if (is_allowed(w, &hash))
        return false;
    return has_secret || !worktree_is_committed(&scope->worktree, scan_path_in_scope(w, scope),
                                                content, w->request->cancelled);
}

static bool is_utf16(const struct buf *start)
{
    return starts_with(buf_text(start), "\xff\xfe") || starts_with(buf_text(start), "\xfe\xff");
}

/* What the first pass over a large file has found. */
struct findings {
    struct hash hash;
    bool has_secret, is_credential, is_utf16;
};

static int examine_large(const struct walk *w, const struct file_range *file,
                         struct findings *found)
{
    const struct secret_finder *secrets = &w->request->secrets;
    size_t overlap = MAX(secrets->max_length, CREDENTIAL_OVERLAP);
    struct blob_reader *reader = blob_reader_of_file(file);
    struct hasher hasher = {0};
    struct buf window = {0};
    int more;
    for (size_t kept = 0; (more = reader->read(reader, &window, w->err)) > 0; kept = window.size) {
        hasher_add(&hasher, window.data + kept, window.size - kept);
        found->is_utf16 |= !kept && is_utf16(&window);
        found->has_secret |= secret_finder_finds(secrets, window.data, window.size);
        found->is_credential |= credential_content(window.data, window.size);
        buf_drop_front(&window, window.size - MIN(window.size, overlap));
    }
    found->hash = hasher_finish(&hasher);
    buf_release(&window);
    blob_reader_close(reader);
    return more;
}

enum { NEEDS_WHOLE_FILE = 2 };

/* The file is read twice, so that none of it is stored before all of it has been searched. Returns
 * the same as read_file, or NEEDS_WHOLE_FILE. */
static int stream_open_file(struct walk *w, struct scope *scope, const struct file_range *file,
                            struct entry *entry)
{
    struct findings found = {.is_credential =
                                 w->is_credential_folder || credential_path(w->path.data)};
    if (examine_large(w, file, &found) < 0)
        return -1;
    if (found.is_utf16)
        return NEEDS_WHOLE_FILE;
    bool is_suspect = found.has_secret || found.is_credential;
    if (is_suspect)
        scan_add_input(w);
    if (is_suspect && !is_allowed(w, &found.hash)) {
        if (!found.has_secret &&
            worktree_kind(&scope->worktree, scan_path_in_scope(w, scope)) == LISTED_TRACKED)
            return NEEDS_WHOLE_FILE; /* to compare it with the commit */
        list_add(&w->snapshot->withheld, w->path.data);
        return 0;
    }
    struct file_range again = *file;
    again.hash = &found.hash;
    if (w->batch.blobs && blobs_put_stream(w->batch.blobs, &found.hash, file->size,
                                           blob_reader_of_file(&again), w->err) < 0)
        return -1;
    if (!is_suspect)
        stat_cache_note(&w->stat_cache, w->path.data, file->status);
    entry->hash = found.hash;
    entry->size = (uint32_t)file->size;
    return 1;
}

/* A file that is being written cannot be read twice, so it is read once into memory. */
static int stream_file(struct walk *w, struct scope *scope, int fd, const char *name,
                       const struct stat *status, struct entry *entry)
{
    struct file_range file = {.name = w->path.data,
                              .size = (size_t)status->st_size,
                              .status = status,
                              .fd =
                                  openat(fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    if (file.fd < 0)
        return scan_handle_read_error(w);
    int result = stream_open_file(w, scope, &file, entry);
    close_fd(&file.fd);
    return result < 0 && w->err->kind == ERR_CONFLICT ? NEEDS_WHOLE_FILE : result;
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
    if (is_utf16(&content)) {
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
        size_t size = (size_t)status->st_size;
        int is_added = NEEDS_WHOLE_FILE;
        if (size > LARGE_BLOB && size <= LIMIT_FILE)
            is_added = stream_file(w, scope, fd, name, status, &entry);
        if (is_added == NEEDS_WHOLE_FILE)
            is_added = read_file(w, scope, fd, name, status, &entry);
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
