/* Most files are read as git stores them. Those for which .gitattributes asks for a conversion are
 * checked out by git, in a scratch repository. */
#include "overlay/git/read_commit.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/blob_writer.h"

#define BATCH_BYTES (16 * MIB)
#define MAX_LOADED_BYTES (8 * MIB)
#define MAX_WARNINGS 20
#define SIZE_UNKNOWN UINT64_MAX

void commit_warn(struct base_builder *base, char *warning)
{
    if (base->warnings.count < MAX_WARNINGS)
        list_add(&base->warnings, warning);
    else if (base->warnings.count == MAX_WARNINGS)
        list_add(&base->warnings, "there are more warnings about the repository than are shown");
    free(warning);
}

int commit_suggest_hiding(const char *path, struct error *err)
{
    char *remedy = xformat("%s%s add \"/%s\" to the agent's \"hide\" to continue without it.",
                           err->remedy, *err->remedy ? " Or" : "You can", path);
    if (err->kind != ERR_CANCELLED)
        error_remedy(err, "%s", remedy);
    free(remedy);
    return -1;
}

static int add_entry(struct base_builder *base, const char *path, const struct entry *entry,
                     struct error *err)
{
    tree_add(&base->files, path, entry);
    base->bytes += entry->size;
    if (base->bytes > LIMIT_PROJECT_BYTES || base->files.count > LIMIT_PROJECT_FILES)
        return error_set(err, ERR_FAILED, "Keep data out with the agent's \"hide\".",
                         "the commit exceeds the limit of %zu files or %zu GiB for a project",
                         LIMIT_PROJECT_FILES, LIMIT_PROJECT_BYTES / GIB);
    return 0;
}

int commit_add_file(struct base_builder *base, const struct commit_file *file, struct buf *content,
                    struct error *err)
{
    struct entry entry = {.mode = file->mode, .size = (uint32_t)content->size};
    if (secret_finder_finds(&base->request->secrets, buf_text(content), content->size) &&
        !withhold_is_lifted(base->request->include, file->path)) {
        list_add(&base->withheld, file->path);
        buf_release(content);
        return 0;
    }
    if (blob_batch_add(&base->batch, content, &entry.hash, err) < 0)
        return -1;
    return add_entry(base, file->path, &entry, err);
}

int commit_add_open_file(struct base_builder *base, const struct commit_file *file, int fd,
                         struct error *err)
{
    const struct secret_finder *secrets = &base->request->secrets;
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot read %s", file->path);
    if ((size_t)status.st_size > LIMIT_FILE)
        return error_set(err, ERR_FAILED, NULL, "%s is larger than 256 MiB", file->path);
    struct file_range range = {.name = file->path, .size = (size_t)status.st_size, .fd = fd};
    int has_secret = 0;
    if (secrets->found && !withhold_is_lifted(base->request->include, file->path))
        has_secret = blob_reader_search(blob_reader_of_file(&range), secrets->max_length,
                                        secrets->found, err);
    if (has_secret > 0)
        list_add(&base->withheld, file->path);
    if (has_secret)
        return MIN(has_secret, 0);
    struct entry entry = {.mode = file->mode, .size = (uint32_t)range.size};
    if (blob_batch_add_file(&base->batch, &range, &entry.hash, err) < 0)
        return -1;
    return add_entry(base, file->path, &entry, err);
}

cJSON *commit_read_config(const struct commit_reader *reader, const char *name, struct error *err)
{
    struct buf listed = {0};
    const struct git *git = &reader->scratch.git;
    char *blob = xformat("%s:%s", reader->repo->commit, name);
    cJSON *config = NULL;
    if (git_run(git, &listed, err, "ls-tree", reader->repo->commit, "--", name, NULL) == 0)
        config = listed.size ? git_config_read(git, blob, err) : cJSON_CreateObject();
    if (!config && err->kind == ERR_FAILED)
        error_fill(err, ERR_USAGE, "Correct that file, or name another commit.",
                   "cannot read %s: %s", name, err->cause);
    free(blob);
    buf_release(&listed);
    return config;
}

static bool is_wanted(struct base_builder *base, const struct commit_file *file)
{
    const struct ignore *hide = base->request->hide;
    if (hide && (ignore_covers(hide, file->path) ||
                 (file->mode == MODE_SUBMODULE && ignore_matches(hide, file->path, true))))
        return false;
    const char *problem = path_problem(file->path);
    if (!problem && file->size != SIZE_UNKNOWN && file->size > LIMIT_FILE)
        problem = "is larger than 256 MiB";
    if (problem)
        commit_warn(base, xformat("%.300s is not in the workspace: it %s", file->path, problem));
    return !problem;
}

/* An entry is "MODE TYPE ID SIZE\tNAME". The size is "-" for a submodule, and "BAD" for a missing
 * blob. */
static void add_listed_file(struct commit_reader *reader, const char *entry)
{
    struct commit_file file = {.mode = (uint32_t)strtoul(entry, NULL, 8)};
    const char *tab = strchr(entry, '\t');
    char size[24];
    if (!tab || sscanf(entry, "%*s %*s %64s %23s", file.id, size) != 2)
        return;
    file.size = streq(size, "BAD") ? SIZE_UNKNOWN : strtoull(size, NULL, 10);
    file.path = xformat("%s%s%s", reader->repo->path, *reader->repo->path ? "/" : "", tab + 1);
    file.name = file.path + strlen(file.path) - strlen(tab + 1);
    reader->has_attributes |= streq(path_name(file.name), ".gitattributes");
    if (is_wanted(reader->base, &file))
        *PUSH(reader->files, reader->count) = file;
    else
        free(file.path);
}

static void free_files(struct commit_reader *reader)
{
    while (reader->count)
        free(reader->files[--reader->count].path);
    free(reader->files);
    reader->files = NULL;
}

static int list_files(struct commit_reader *reader, struct error *err)
{
    struct buf listing = {0};
    char *tree = xformat("%s:%s", reader->repo->commit, reader->repo->prefix);
    int result =
        git_run(&reader->scratch.git, &listing, err, "ls-tree", "-r", "-z", "--long", tree, NULL);
    for (size_t at = 0; result == 0 && at < listing.size; at += strlen(listing.data + at) + 1)
        add_listed_file(reader, listing.data + at);
    for (size_t i = 0; result == 0 && i < reader->count; i++)
        if (reader->files[i].size == SIZE_UNKNOWN)
            result = error_set(err, ERR_FAILED, NULL, "the content of %s is missing",
                               reader->files[i].path);
    buf_release(&listing);
    free(tree);
    return result;
}

static int explain_unreadable(const struct repo *repo, struct error *err)
{
    if (err->kind != ERR_FAILED)
        return -1;
    if (*repo->prefix && strstr(err->cause, "Not a valid object name"))
        return error_set(err, ERR_USAGE, "Name a commit that has it, or leave out --ref.",
                         "commit %.12s has no folder %s", repo->commit, repo->prefix);
    return error_set(
        err, ERR_USAGE,
        repo->is_local ? "Run `git fsck` there, and restore what is missing or corrupt."
                       : "Remove that cached clone, and try again.",
        "cannot read commit %.12s from %s: %s", repo->commit, repo->folder, err->cause);
}

/* If the listing fails in a partial clone, this fetches the missing objects and lists the files
 * again. */
static int list_or_backfill(struct commit_reader *reader, struct error *err)
{
    size_t warning_count = reader->base->warnings.count;
    if (list_files(reader, err) == 0)
        return 0;
    int fetched =
        err->kind == ERR_FAILED ? repo_backfill(reader->repo, reader->base->rules, err) : 0;
    if (fetched <= 0)
        return explain_unreadable(reader->repo, err);
    free_files(reader);
    for (struct list *warnings = &reader->base->warnings; warnings->count > warning_count;)
        string_set(&warnings->items[--warnings->count], NULL);
    reader->scratch.git.borrows_from = reader->repo->cache;
    return list_files(reader, err) < 0 ? explain_unreadable(reader->repo, err) : 0;
}

static void add_index_path(struct buf *paths, const struct commit_reader *reader,
                           const struct commit_file *file)
{
    buf_printf(paths, "%s%s", reader->repo->prefix, file->name);
    buf_putc(paths, '\0');
}

static void apply_attributes(struct commit_file *file, char **values, struct list *filtered)
{
    if (file->mode != MODE_FILE && file->mode != MODE_EXEC)
        return;
    file->has_lfs_filter = streq(values[ATTRIBUTE_FILTER], "lfs");
    file->is_converted = streq(values[ATTRIBUTE_EOL], "crlf") ||
                         streq(values[ATTRIBUTE_IDENT], "set") ||
                         attribute_has_text(values[ATTRIBUTE_ENCODING]);
    if (!file->has_lfs_filter && attribute_has_text(values[ATTRIBUTE_FILTER]))
        list_take(filtered, xformat("%.200s (filter %.50s)", file->path, values[ATTRIBUTE_FILTER]));
}

static void warn_of_filters(struct base_builder *base, const struct list *filtered)
{
    struct buf text = {0};
    buf_puts(&text, "these files are as git stores them, since no filter but Git LFS is run: ");
    list_join(&text, filtered, 5);
    buf_puts(&text, ". To get them filtered, run on a checkout without --ref.");
    commit_warn(base, buf_detach(&text));
}

static int read_attributes(struct commit_reader *reader, struct error *err)
{
    struct buf paths = {0};
    struct list values = {0}, filtered = {0};
    for (size_t i = 0; i < reader->count; i++)
        add_index_path(&paths, reader, &reader->files[i]);
    int result = git_run(&reader->scratch.git, NULL, err, "read-tree", reader->repo->commit, NULL);
    if (result == 0)
        result = scratch_attributes(&reader->scratch, &paths, &values, err);
    for (size_t i = 0; result == 0 && i < reader->count; i++)
        apply_attributes(&reader->files[i], values.items + i * ATTRIBUTES, &filtered);
    if (filtered.count)
        warn_of_filters(reader->base, &filtered);
    list_release(&filtered);
    list_release(&values);
    buf_release(&paths);
    return result < 0 ? explain_unreadable(reader->repo, err) : 0;
}

/* Such a file is too large to be an LFS pointer. It goes through a file, and not through memory. */
static bool is_large_blob(const struct commit_file *file)
{
    return file->size > MAX_LOADED_BYTES && !file->is_converted && !file->is_lfs_pointer;
}

static bool needs_blob(const struct commit_file *file)
{
    return file->mode != MODE_SUBMODULE && file->size <= MAX_LOADED_BYTES &&
           (!file->is_converted || file->has_lfs_filter);
}

static int add_blob(struct commit_reader *reader, struct commit_file *file, const char *bytes,
                    struct error *err)
{
    struct buf content = {0};
    if (file->has_lfs_filter) {
        file->is_lfs_pointer = lfs_parse_pointer(bytes, file->size, &file->lfs_id, &file->size);
        if (!file->is_lfs_pointer && file->size < LFS_POINTER_MAX &&
            starts_with(bytes, LFS_VERSION))
            commit_warn(reader->base,
                        xformat("%s is a Git LFS pointer that is malformed or needs an extension; "
                                "its content is not in the workspace",
                                file->path));
    }
    if (file->is_lfs_pointer || file->is_converted)
        return 0;
    buf_add(&content, bytes, file->size);
    return commit_add_file(reader->base, file, &content, err);
}

/* Each blob comes as "ID blob SIZE\n", its bytes and a newline. */
static int add_blobs(struct commit_reader *reader, size_t from, size_t to, const struct buf *output,
                     struct error *err)
{
    for (size_t i = from, at = 0; i < to; i++) {
        struct commit_file *file = &reader->files[i];
        char header[128];
        if (!needs_blob(file))
            continue;
        size_t size = file->size;
        size_t start =
            at + (size_t)snprintf(header, sizeof header, "%s blob %zu\n", file->id, size);
        if (start + size >= output->size || !starts_with(output->data + at, header)) {
            error_fill(err, ERR_FAILED, NULL, "the content of %s is corrupt", file->path);
            return explain_unreadable(reader->repo, err);
        }
        if (add_blob(reader, file, output->data + start, err) < 0)
            return -1;
        at = start + size + 1;
    }
    return 0;
}

static int read_blobs(struct commit_reader *reader, struct error *err)
{
    struct git git = reader->scratch.git;
    struct buf ids = {0}, output = {0};
    int result = 0;
    for (size_t from = 0, to = 0; result == 0 && from < reader->count; from = to) {
        buf_resize(&ids, 0);
        for (size_t bytes = 0; to < reader->count && bytes < BATCH_BYTES; to++) {
            if (needs_blob(&reader->files[to])) {
                buf_printf(&ids, "%s\n", reader->files[to].id);
                bytes += reader->files[to].size + sizeof reader->files[to].id;
            }
        }
        git.input = buf_text(&ids);
        if (git_run(&git, &output, err, "cat-file", "--batch", "--buffer", NULL) < 0)
            result = explain_unreadable(reader->repo, err);
        else
            result = add_blobs(reader, from, to, &output, err);
    }
    buf_release(&ids);
    buf_release(&output);
    return result;
}

static int read_large_blob(struct commit_reader *reader, const struct commit_file *file,
                           struct error *err)
{
    struct git git = reader->scratch.git;
    git.output_fd =
        openat(reader->scratch.fd, ".git/large-blob", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (git.output_fd < 0)
        return error_errno(err, "cannot check out %s", file->path);
    int result = git_run(&git, NULL, err, "cat-file", "blob", file->id, NULL) < 0
                     ? explain_unreadable(reader->repo, err)
                     : commit_add_open_file(reader->base, file, git.output_fd, err);
    close(git.output_fd);
    return result;
}

static int read_large_blobs(struct commit_reader *reader, struct error *err)
{
    for (size_t i = 0; i < reader->count; i++)
        if (is_large_blob(&reader->files[i]) && read_large_blob(reader, &reader->files[i], err) < 0)
            return -1;
    return 0;
}

static bool needs_checkout(const struct commit_file *file)
{
    return file->is_converted && !file->is_lfs_pointer;
}

/* `entry` is a line of output from checkout-index: "TEMPORARY_FILE\tPATH". */
static int add_checked_out(struct commit_reader *reader, const struct commit_file *file,
                           const char *entry, struct error *err)
{
    char *name = xmemdup(entry, strcspn(entry, "\t"));
    int fd = openat(reader->scratch.fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    int result = fd < 0 ? error_errno(err, "cannot check out %s", file->path)
                        : commit_add_open_file(reader->base, file, fd, err);
    close_fd(&fd);
    free(name);
    return result;
}

static int read_converted(struct commit_reader *reader, struct error *err)
{
    struct git git = reader->scratch.git;
    struct buf paths = {0}, output = {0};
    int result = 0;
    for (size_t i = 0; i < reader->count; i++)
        if (needs_checkout(&reader->files[i]))
            add_index_path(&paths, reader, &reader->files[i]);
    git.input = paths.data;
    git.input_size = paths.size;
    if (paths.size &&
        git_run(&git, &output, err, "checkout-index", "--temp", "--stdin", "-z", NULL) < 0)
        result = explain_unreadable(reader->repo, err);
    for (size_t i = 0, at = 0; result == 0 && i < reader->count; i++) {
        if (needs_checkout(&reader->files[i])) {
            const char *entry = buf_text(&output) + MIN(at, output.size);
            result = add_checked_out(reader, &reader->files[i], entry, err);
            at += strlen(entry) + 1;
        }
    }
    buf_release(&paths);
    buf_release(&output);
    return result;
}

static int read_files(struct commit_reader *reader, struct error *err)
{
    if (list_or_backfill(reader, err) < 0)
        return -1;
    if ((reader->has_attributes || *reader->repo->prefix) && read_attributes(reader, err) < 0)
        return -1;
    if (read_blobs(reader, err) < 0 || read_large_blobs(reader, err) < 0 ||
        read_converted(reader, err) < 0 || lfs_add_files(reader, err) < 0)
        return -1;
    return submodules_open(reader, err);
}

int commit_read(struct base_builder *base, struct repo *repo, struct error *err)
{
    struct commit_reader reader = {.base = base, .repo = repo};
    char *objects = path_join(repo->is_local ? repo->common_dir : repo->folder, "objects");
    int result = scratch_open(&reader.scratch, base->scratch_folder, objects, repo->commit,
                              base->rules->cancelled, err);
    if (result == 0)
        result = read_files(&reader, err);
    if (result == 0) {
        cJSON *element = repo_describe(repo);
        if (reader.has_lfs_content)
            json_set(element, "filters", cJSON_CreateStringArray((const char *[]){"lfs"}, 1));
        cJSON_AddItemToArray(base->repositories, element);
    }
    free_files(&reader);
    scratch_close(&reader.scratch);
    free(objects);
    return result;
}
