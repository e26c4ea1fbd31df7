#include "overlay/git/history_source.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"

static uint64_t add_stamp(uint64_t sum, const char *path, bool *is_recent)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return checksum(sum, "", 1);
    int64_t fields[] = {(int64_t)status.st_ino, status.st_size, nanoseconds(status.st_ctim)};
    /* Every `git status` changes a .git folder, so only its identity counts. */
    if (S_ISDIR(status.st_mode) && streq(path_name(path), ".git"))
        return checksum(sum, fields, sizeof fields[0]);
    *is_recent |= stamp_is_recent(fields[2], clock_nanoseconds(CLOCK_REALTIME));
    return checksum(sum, fields, sizeof fields);
}

uint64_t history_source_stamp(const struct list *watched)
{
    uint64_t sum = CHECKSUM_START;
    bool is_recent = false;
    for (size_t i = 0; i < watched->count; i++)
        sum = add_stamp(sum, watched->items[i], &is_recent);
    return is_recent ? 0 : sum;
}

static bool is_subfolder(DIR *folder, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_name[0] == '.')
        return false;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

/* Git writes a ref by renaming a file, so watching the folders is enough. */
static void watch_folders(struct list *watched, char *top)
{
    size_t next = watched->count;
    for (list_take(watched, top); next < watched->count; next++) {
        DIR *folder = opendir(watched->items[next]);
        for (const struct dirent *entry; folder && (entry = readdir(folder));)
            if (is_subfolder(folder, entry))
                list_take(watched, path_join(watched->items[next], entry->d_name));
        if (folder)
            closedir(folder);
    }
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

static void watch(struct history_source *source, const struct git *git, const char *git_dir)
{
    static const char *const files[] = {"packed-refs", "reftable", "shallow", "info/grafts"};
    bool is_recent = false;
    list_take(&source->watched, path_join(git->folder, ".git"));
    for (size_t i = 0; i < COUNT(files); i++)
        list_take(&source->watched, path_join(git_dir, files[i]));
    if (is_partial_clone(git)) {
        char *packs = path_join(git_dir, "objects/pack");
        source->packs_stamp = add_stamp(CHECKSUM_START, packs, &is_recent);
        list_take(&source->watched, packs);
    }
    watch_folders(&source->watched, path_join(git_dir, "refs/tags"));
    watch_folders(&source->watched, path_join(git_dir, "refs/replace"));
    source->stamp = history_source_stamp(&source->watched);
}

static void read_files(struct history_source *source, const char *git_dir)
{
    struct buf text = {0};
    char *shallow = path_join(git_dir, "shallow"), *grafts = path_join(git_dir, "info/grafts");
    if (file_read_at(AT_FDCWD, shallow, O_NONBLOCK, 64 * MIB, &text) == 0)
        source->shallow_sum = checksum(CHECKSUM_START, buf_text(&text), text.size);
    source->has_replacements = access(grafts, F_OK) == 0;
    buf_release(&text);
    free(shallow);
    free(grafts);
}

static int read_refs(struct history_source *source, const struct git *git, struct error *err)
{
    struct buf text = {0};
    int result = git_run(git, &text, err, "for-each-ref", "--format=%(objectname) %(refname)",
                         "refs/tags", "refs/replace", NULL);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        if (strstr(line, " refs/tags/"))
            list_add(&source->tags, line);
        else if (*line)
            source->has_replacements = true;
    }
    buf_release(&text);
    return result;
}

int history_source_read(struct history_source *source, const struct git *git, struct error *err)
{
    struct buf text = {0};
    int result =
        git_run(git, &text, err, "rev-parse", "--path-format=absolute", "--git-common-dir", NULL);
    if (result == 0) {
        buf_trim(&text);
        watch(source, git, buf_text(&text));
        read_files(source, buf_text(&text));
        result = read_refs(source, git, err);
    }
    buf_release(&text);
    return result;
}

int history_source_drop_later_tags(struct history_source *source, const struct git *git,
                                   const char *commit, struct error *err)
{
    struct buf time = {0}, text = {0};
    int result = git_run(git, &time, err, "log", "--no-show-signature", "--max-count=1",
                         "--format=%ct", commit, "--", NULL);
    if (result == 0)
        result =
            git_run(git, &text, err, "for-each-ref",
                    "--format=0%(taggerdate:unix) %(objectname) %(refname)", "refs/tags", NULL);
    long long committed = strtoll(buf_text(&time), NULL, 10);
    list_release(&source->tags);
    for (char *rest = text.data, *line, *tag; (line = strsep(&rest, "\n"));)
        if (strtoll(line, &tag, 10) <= committed && *tag == ' ')
            list_add(&source->tags, tag + 1);
    buf_release(&time);
    buf_release(&text);
    return result;
}

void history_source_release(struct history_source *source)
{
    list_release(&source->watched);
    list_release(&source->tags);
}
