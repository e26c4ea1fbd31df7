/* Gets the content of Git LFS files. It comes from a local repository's own LFS store if possible,
 * and otherwise git-lfs downloads it into the cache. git-lfs is given a tree with only the missing
 * pointers, so it never sees the repository's .lfsconfig and downloads nothing that is hidden. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "overlay/git/read_commit.h"

struct lfs {
    struct commit_reader *reader;
    cJSON *config;           /* .lfsconfig */
    char *own_store, *cache; /* LFS stores; `own_store` may be NULL */
    struct commit_file **missing;
    size_t missing_count;
};

bool lfs_parse_pointer(const char *bytes, size_t size, struct hash *id, uint64_t *content_size)
{
    char hex[65], digits[20];
    int end = 0;
    if (size >= LFS_POINTER_MAX)
        return false;
    char *text = xmemdup(bytes, size);
    bool is_pointer = sscanf(text, LFS_VERSION "oid sha256:%64[0-9a-f]\nsize %19[0-9]\n%n", hex,
                             digits, &end) == 2 &&
                      (size_t)end == size && hash_parse(hex, id);
    if (is_pointer)
        *content_size = strtoull(digits, NULL, 10);
    free(text);
    return is_pointer;
}

static bool has_hash(int fd, const struct hash *expected)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size > LIMIT_FILE)
        return false;
    struct hash actual = hash_of_file(fd);
    return hash_equal(&actual, expected);
}

/* Returns the open content, or -1 unless the store has it and its hash is right. */
static int open_object(const char *store, bool is_cache, const struct commit_file *file)
{
    struct hash_text id = hash_hex(&file->lfs_id);
    char *path = xformat("%s/objects/%.2s/%.2s/%s", store, id.text, id.text + 2, id.text);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && !has_hash(fd, &file->lfs_id)) {
        if (is_cache) /* so that git-lfs downloads it again */
            unlink(path);
        close_fd(&fd);
    }
    free(path);
    return fd;
}

/* Returns 1 if the content is on this machine and was added, 0 if it is missing, or -1. */
static int add_stored(const struct lfs *lfs, const struct commit_file *file, struct error *err)
{
    struct hash of_nothing = hash_of("", 0);
    int result;
    if (hash_equal(&file->lfs_id, &of_nothing)) {
        result = commit_add_file(lfs->reader->base, file, &(struct buf){0}, err);
    } else {
        int fd = lfs->own_store ? open_object(lfs->own_store, false, file) : -1;
        if (fd < 0)
            fd = open_object(lfs->cache, true, file);
        if (fd < 0)
            return 0;
        result = commit_add_open_file(lfs->reader->base, file, fd, err);
        close(fd);
    }
    lfs->reader->has_lfs_content |= result == 0;
    return result < 0 ? -1 : 1;
}

static bool matches_list(const char *patterns, const char *path)
{
    struct ignore rules = {0};
    struct list items = {0};
    list_split(&items, patterns, ',');
    for (size_t i = 0; i < items.count; i++)
        ignore_add(&rules, "", items.items[i] + strspn(items.items[i], " "));
    bool matches = ignore_covers(&rules, path);
    ignore_release(&rules);
    list_release(&items);
    return matches;
}

/* Returns true if .lfsconfig excludes the file from fetching. `git clone` leaves such a file as a
 * pointer too. */
static bool is_excluded(const struct lfs *lfs, const struct commit_file *file)
{
    const char *included = json_string(lfs->config, "lfs.fetchinclude", "");
    char *path = xformat("%s%s", lfs->reader->repo->prefix, file->name);
    bool excluded = (*included && !matches_list(included, path)) ||
                    matches_list(json_string(lfs->config, "lfs.fetchexclude", ""), path);
    free(path);
    return excluded;
}

static int add_pointer(const struct lfs *lfs, const struct commit_file *file, const char *why,
                       struct error *err)
{
    struct buf pointer = {0};
    struct commit_reader *reader = lfs->reader;
    commit_warn(reader->base, xformat("%s is a Git LFS pointer; its content is not in the "
                                      "workspace, since %s",
                                      file->path, why));
    int result = git_run(&reader->scratch.git, &pointer, err, "cat-file", "blob", file->id, NULL);
    if (result == 0)
        result = commit_add_file(reader->base, file, &pointer, err);
    buf_release(&pointer);
    return result;
}

static const char *endpoint_in(const cJSON *config)
{
    return json_string(config, "lfs.url", json_string(config, "remote.origin.lfsurl", NULL));
}

static bool may_download(const struct lfs *lfs)
{
    const struct untrusted_source *source = lfs->reader->base->rules->source->untrusted;
    const char *url = or_default(endpoint_in(lfs->config), lfs->reader->repo->url);
    return !source || source->allows_lfs(source->context, url);
}

static int add_or_queue_download(struct lfs *lfs, struct commit_file *file, struct error *err)
{
    if (file->size > LIMIT_FILE)
        return add_pointer(lfs, file, "it is larger than 256 MiB", err);
    int added = add_stored(lfs, file, err);
    if (added)
        return MIN(added, 0);
    if (is_excluded(lfs, file))
        return add_pointer(lfs, file, ".lfsconfig excludes it from fetching", err);
    if (!may_download(lfs)) {
        lfs->reader->base->is_incomplete = true;
        return add_pointer(lfs, file, "its host is not under \"git\" in the server's config", err);
    }
    *PUSH(lfs->missing, lfs->missing_count) = file;
    return 0;
}

static int write_tree_of_missing(const struct lfs *lfs, struct buf *tree, struct error *err)
{
    struct buf entries = {0};
    struct git git = lfs->reader->scratch.git;
    uint64_t bytes = lfs->reader->base->bytes;
    for (size_t i = 0; i < lfs->missing_count; i++) {
        buf_printf(&entries, "100644 blob %s\t%zu\n", lfs->missing[i]->id, i);
        bytes += lfs->missing[i]->size;
    }
    git.input = entries.data;
    int result;
    if (bytes > LIMIT_PROJECT_BYTES)
        result = error_set(err, ERR_USAGE, NULL, "the project would exceed its limit of %zu GiB",
                           LIMIT_PROJECT_BYTES / GIB);
    else
        result = git_run(&git, tree, err, "mktree", NULL);
    buf_trim(tree);
    buf_release(&entries);
    return result;
}

static int prepare_scratch(const struct lfs *lfs, struct error *err)
{
    const struct scratch *scratch = &lfs->reader->scratch;
    unlinkat(scratch->fd, ".git/index", 0); /* git-lfs would read .lfsconfig from it */
    if (folder_make(lfs->cache, 0700, err) < 0)
        return -1;
    if (symlinkat(lfs->cache, scratch->fd, ".git/lfs") < 0)
        return error_errno(err, "cannot write in %s", scratch->folder);
    /* These override the user's own settings. */
    return scratch_append(scratch, "config", "[lfs]\nstorage = lfs\nfetchrecentalways = false\n",
                          err);
}

static int run_git_lfs(const struct lfs *lfs, const struct fetch *fetch, const char *setting,
                       const char *tree, struct error *err)
{
    const char *url = lfs->reader->repo->url;
    char *origin = xformat("remote.origin.url=%s%s", *url == '/' ? "file://" : "", url);
    int result = git_run(&fetch->git, NULL, err, "-c", origin, "-c", setting ? setting : origin,
                         "lfs", "fetch", "--include=", "--exclude=", "origin", tree, NULL);
    free(origin);
    if (result < 0 && strstr(err->cause, "'lfs' is not a git command"))
        return error_set(err, ERR_USAGE, "Install git-lfs.", "git-lfs is not installed");
    return result < 0 ? fetch_explain(fetch, err) : 0;
}

static int download(const struct lfs *lfs, struct error *err)
{
    const struct repo *repo = lfs->reader->repo;
    const struct fetch_rules *rules = lfs->reader->base->rules;
    const char *endpoint = endpoint_in(repo->config);
    if (!endpoint) {
        endpoint = endpoint_in(lfs->config);
        if (endpoint && fetch_check_url(rules, endpoint, false, err) < 0) {
            error_context(err, ".lfsconfig");
            return -1;
        }
    }
    struct fetch fetch;
    struct buf tree = {0};
    char *setting = endpoint ? xformat("lfs.url=%s", endpoint) : NULL;
    int result = fetch_open(&fetch, rules, endpoint ? endpoint : repo->url,
                            lfs->reader->scratch.folder, err);
    fetch.git.borrows_from = lfs->reader->scratch.git.borrows_from;
    if (result == 0)
        result = prepare_scratch(lfs, err);
    if (result == 0)
        result = write_tree_of_missing(lfs, &tree, err);
    if (result == 0)
        result = run_git_lfs(lfs, &fetch, setting, tree.data, err);
    free(setting);
    buf_release(&tree);
    fetch_release(&fetch);
    return result;
}

static int report_missing(const struct list *paths, struct error *err)
{
    struct buf names = {0};
    list_join(&names, paths, 5);
    error_context(err, "cannot get the Git LFS content of %.600s", names.data);
    buf_release(&names);
    if (err->kind == ERR_USAGE && strstr(err->cause, "cannot fetch"))
        error_remedy(err, "Upload it with `git lfs push --all`, or check the host's \"token\" "
                          "under \"git\" in the config.");
    return commit_suggest_hiding(paths->items[0], err);
}

/* Downloads the missing files and adds them. The store is checked even after a failed download, so
 * that the error names only the files that are still missing. */
static int add_downloaded(const struct lfs *lfs, struct error *err)
{
    struct error failure;
    struct list paths = {0};
    int result = 0;
    if (download(lfs, &failure) == 0)
        error_fill(&failure, ERR_USAGE, "Run `git lfs fsck` in a checkout.",
                   "git-lfs did not download it");
    else
        log_failure(LOG_DEBUG, &failure, "git-lfs failed");
    for (size_t i = 0; result >= 0 && i < lfs->missing_count; i++) {
        result = add_stored(lfs, lfs->missing[i], err);
        if (result == 0)
            list_add(&paths, lfs->missing[i]->path);
    }
    if (result >= 0 && paths.count) {
        *err = failure;
        result = report_missing(&paths, err);
    }
    list_release(&paths);
    return MIN(result, 0);
}

int lfs_add_files(struct commit_reader *reader, struct error *err)
{
    const struct repo *repo = reader->repo;
    struct lfs lfs = {.reader = reader, .cache = path_join(repo->cache, "lfs")};
    int result = 0;
    if (repo->is_local)
        lfs.own_store =
            path_join(repo->common_dir, json_string(repo->config, "lfs.storage", "lfs"));
    for (size_t i = 0; result == 0 && i < reader->count; i++) {
        if (!reader->files[i].is_lfs_pointer)
            continue;
        if (!lfs.config)
            lfs.config = commit_read_config(reader, ".lfsconfig", err);
        result = lfs.config ? add_or_queue_download(&lfs, &reader->files[i], err) : -1;
    }
    if (result == 0 && lfs.missing_count)
        result = add_downloaded(&lfs, err);
    cJSON_Delete(lfs.config);
    free(lfs.missing);
    free(lfs.own_store);
    free(lfs.cache);
    return result;
}
