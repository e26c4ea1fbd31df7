#include "overlay/history.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/ignore.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/git.h"

#define PACK_MOST GIB
#define PACKS_KEPT 16
#define READY "ready"

/* A partial clone would otherwise fetch what it lacks, by whatever means its config names. */
#define OFFLINE "-c", "protocol.allow=never"

static int has_held_hidden(const struct git *git, const char *commit, const char *hide,
                           struct error *err)
{
    struct ignore rules = {0};
    struct buf names = {0};
    if (!*hide)
        return 0;
    ignore_add(&rules, "", hide);
    int result =
        git_run(git, &names, err, OFFLINE, "log", "--format=", "--name-only", "-z", "-m", "--root",
                "--no-renames", "--no-ext-diff", "--no-show-signature", commit, "--", NULL);
    for (size_t at = 0; result == 0 && at < names.size; at += strlen(names.data + at) + 1)
        result = ignore_covers(&rules, names.data + at + strspn(names.data + at, "\n"));
    buf_release(&names);
    ignore_release(&rules);
    return result;
}

static int copy_shallow_marks(const struct git *git, int folder, struct error *err)
{
    struct buf path = {0}, marks = {0};
    int result = git_run(git, &path, err, "rev-parse", "--path-format=absolute", "--git-path",
                         "shallow", NULL);
    buf_trim(&path);
    if (result == 0 && file_read_at(AT_FDCWD, path.data, O_NONBLOCK, 64 * MIB, &marks) == 0)
        result = file_create_at(folder, "shallow", 0600, buf_text(&marks), marks.size);
    buf_release(&path);
    buf_release(&marks);
    return result;
}

/* Not by pack-objects' own naming, which works in the repository's folder. */
static int write_pack(struct git *git, const char *commit, const char *path, int folder,
                      struct error *err)
{
    char *wanted = xformat("%s\n", commit), *pack = path_join(path, "base.pack");
    struct git packing = *git;
    struct stat status;
    packing.input = wanted;
    packing.output_fd = openat(folder, "base.pack", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int result = packing.output_fd < 0
                     ? -1
                     : git_run(&packing, NULL, err, OFFLINE, "pack-objects", "-q", "--revs",
                               "--include-tag", "--delta-base-offset", "--stdout", NULL);
    if (result == 0 && (fstat(packing.output_fd, &status) < 0 || fsync(packing.output_fd) < 0))
        result = -1;
    if (result == 0)
        result = (size_t)status.st_size > PACK_MOST
                     ? 1
                     : git_run(git, NULL, err, OFFLINE, "-c", "pack.writeReverseIndex=false",
                               "index-pack", pack, NULL);
    close_fd(&packing.output_fd);
    free(wanted);
    free(pack);
    return result;
}

/* 1 if this history is never to be used, -1 if it could not be made this time. */
static int fill(struct git *git, const char *commit, const char *hide, const char *path, int folder,
                struct error *err)
{
    struct buf tags = {0};
    int result = has_held_hidden(git, commit, hide, err);
    if (result == 0)
        result = write_pack(git, commit, path, folder, err);
    if (result == 0)
        result = copy_shallow_marks(git, folder, err);
    if (result == 0)
        result =
            git_run(git, &tags, err, OFFLINE, "for-each-ref", "--format=%(objectname) %(refname)",
                    "--merged", commit, "refs/tags", NULL);
    buf_printf(&tags, "%s refs/heads/main\n", commit);
    if (result == 0)
        result = file_create_at(folder, "packed-refs", 0600, tags.data, tags.size);
    buf_release(&tags);
    return result;
}

static void empty(int folder)
{
    struct list names = {0};
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        folder_remove_at(folder, names.items[i]);
    list_release(&names);
}

static void drop_oldest(const char *cache)
{
    struct list names = {0};
    int all = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *oldest = NULL;
    int64_t oldest_time = INT64_MAX;
    folder_list(all, &names);
    for (size_t i = 0; names.count > PACKS_KEPT && i < names.count; i++) {
        struct stat status;
        if (fstatat(all, names.items[i], &status, 0) == 0 &&
            nanoseconds(status.st_mtim) < oldest_time) {
            oldest = names.items[i];
            oldest_time = nanoseconds(status.st_mtim);
        }
    }
    int folder = oldest ? openat(all, oldest, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
        folder_remove_at(all, oldest);
    close_fd(&folder);
    close_fd(&all);
    list_release(&names);
}

static void open_files(struct history *history, int folder)
{
    static const char *const names[][2] = {{"base.pack", "objects/pack/pack-base.pack"},
                                           {"base.idx", "objects/pack/pack-base.idx"},
                                           {"packed-refs", "packed-refs"},
                                           {"shallow", "shallow"}};
    for (size_t i = 0; i < COUNT(names); i++) {
        int fd = openat(folder, names[i][0], O_RDONLY | O_CLOEXEC);
        if (fd >= 0)
            *PUSH(history->files, history->count) = (struct history_file){xstrdup(names[i][1]), fd};
    }
    if (history->count < COUNT(names) - 1)
        history_release(history);
}

void history_open(struct history *history, const char *repository, const char *commit,
                  const char *hide, const char *cache, const atomic_bool *cancelled)
{
    struct error err;
    struct git git = {.folder = repository, .cancelled = cancelled};
    uint64_t variant =
        checksum(checksum(CHECKSUM_START, hide, strlen(hide) + 1), repository, strlen(repository));
    char *path = xformat("%s/%s-%016" PRIx64, cache, commit, variant);
    int folder = git_lock_folder(path, cancelled, &err);
    if (folder >= 0 && faccessat(folder, READY, F_OK, 0) < 0) {
        empty(folder);
        int result = fill(&git, commit, hide, path, folder, &err);
        if (result != 0)
            empty(folder);
        if (result >= 0)
            file_create_at(folder, READY, 0600, "", 0);
        drop_oldest(cache);
    }
    if (folder >= 0) {
        futimens(folder, NULL);
        open_files(history, folder);
    }
    close_fd(&folder);
    free(path);
}

void history_release(struct history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        free(history->files[i].name);
        close(history->files[i].fd);
    }
    free(history->files);
    *history = (struct history){0};
}
