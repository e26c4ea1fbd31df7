/* The cache has one folder for each combination of commit, source repository, hide rules and known
 * secrets. The folder's "state" file is written last. It has the outcome and a fingerprint of the
 * source, so that a new tag or a deepened clone invalidates the entry. Failures are not cached. */
#include "overlay/git/history.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/git/history_filter.h"

/* The newest CACHE_MIN_PACKS packs are kept whatever their size. Older ones are kept while the
 * total stays within the other two limits. */
#define CACHE_MIN_PACKS 16
#define CACHE_MAX_PACKS 512
#define CACHE_MAX_BYTES GIB
#define STATE_FILE "state"

/* The properties of a repository, besides the commit, that affect the packed history. */
struct source_state {
    bool exists, is_shallow, has_replacements;
    uint64_t refs_sum;
    int64_t shallow_time, packs_time;
};

struct cached_pack {
    const char *name;
    int64_t last_used;
    size_t size;
};

static int64_t modified_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? nanoseconds(status.st_mtim) : 0;
}

static struct source_state inspect_source(const struct git *git)
{
    struct source_state source = {0};
    struct buf text = {0}, refs = {0};
    struct list paths = {0};
    struct error err;
    source.exists = git_run(git, &text, &err, "rev-parse", "--path-format=absolute",
                            "--git-common-dir", NULL) == 0 &&
                    git_run(git, &refs, &err, "for-each-ref", "--format=%(objectname) %(refname)",
                            "refs/tags", "refs/replace", NULL) == 0;
    buf_trim(&text);
    if (!source.exists)
        log_failure(LOG_DEBUG, &err, "cannot inspect the repository %s", git->folder);
    if (source.exists) {
        list_take(&paths, path_join(text.data, "shallow"));
        list_take(&paths, path_join(text.data, "objects/pack"));
        list_take(&paths, path_join(text.data, "info/grafts"));
        source.is_shallow = access(paths.items[0], F_OK) == 0;
        source.shallow_time = modified_at(paths.items[0]);
        source.packs_time = modified_at(paths.items[1]);
        source.has_replacements =
            strstr(buf_text(&refs), " refs/replace/") || access(paths.items[2], F_OK) == 0;
        source.refs_sum = checksum(CHECKSUM_START, buf_text(&refs), refs.size);
    }
    list_release(&paths);
    buf_release(&refs);
    buf_release(&text);
    return source;
}

static bool lacks_objects(int folder)
{
    return faccessat(folder, HISTORY_PARTIAL, F_OK, 0) == 0;
}

static char *state_text(int outcome, const struct source_state *source, int folder)
{
    return xformat("%d %" PRIx64 " %" PRId64 " %" PRId64 "\n", outcome, source->refs_sum,
                   source->shallow_time, lacks_objects(folder) ? source->packs_time : 0);
}

/* Returns the cached history_outcome, or -1 if there is none or it is stale. A pack stays valid
 * when its source repository has been deleted. */
static int cached_outcome(int folder, const struct source_state *source)
{
    struct buf state = {0};
    file_read_at(folder, STATE_FILE, 0, KIB, &state);
    int outcome = state.size ? state.data[0] - '0' : -1;
    char *current = state_text(outcome, source, folder);
    if (source->exists && !streq(current, buf_text(&state)))
        outcome = -1;
    free(current);
    buf_release(&state);
    return outcome;
}

static void empty_folder(int folder)
{
    struct list names = {0};
    unlinkat(folder, STATE_FILE, 0);
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        folder_remove_at(folder, names.items[i]);
    list_release(&names);
}

static int newest_first(const void *left, const void *right)
{
    const struct cached_pack *a = left, *b = right;
    return (a->last_used < b->last_used) - (a->last_used > b->last_used);
}

static struct cached_pack stat_pack(int cache, const char *name)
{
    struct cached_pack pack = {.name = name};
    struct stat status;
    char *path = path_join(name, HISTORY_PACK);
    if (fstatat(cache, name, &status, 0) == 0)
        pack.last_used = nanoseconds(status.st_mtim);
    if (fstatat(cache, path, &status, 0) == 0)
        pack.size = (size_t)status.st_size;
    free(path);
    return pack;
}

static void remove_unless_locked(int cache, const char *name)
{
    int folder = openat(cache, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0) {
        unlinkat(folder, STATE_FILE, 0);
        folder_remove_at(cache, name);
    }
    close_fd(&folder);
}

static void trim_cache(const char *path)
{
    struct list names = {0};
    struct cached_pack *packs = NULL;
    size_t count = 0, bytes = 0;
    int cache = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(cache, &names);
    for (size_t i = 0; i < names.count; i++)
        *PUSH(packs, count) = stat_pack(cache, names.items[i]);
    if (packs)
        qsort(packs, count, sizeof *packs, newest_first);
    for (size_t i = 0; i < count; i++) {
        bytes += packs[i].size;
        if (i >= CACHE_MAX_PACKS || (i >= CACHE_MIN_PACKS && bytes > CACHE_MAX_BYTES))
            remove_unless_locked(cache, packs[i].name);
    }
    free(packs);
    close_fd(&cache);
    list_release(&names);
}

static int fill_cache(const struct history_pack *pack, const struct source_state *source,
                      struct error *err)
{
    empty_folder(pack->folder_fd);
    int outcome = history_pack_write(pack, err);
    if (outcome != HISTORY_PACKED)
        empty_folder(pack->folder_fd);
    if (outcome < 0)
        return -1;
    char *state = state_text(outcome, source, pack->folder_fd);
    if (file_create_at(pack->folder_fd, STATE_FILE, 0600, state, strlen(state)) < 0)
        outcome = error_errno(err, "cannot write %s/" STATE_FILE, pack->folder);
    free(state);
    return outcome;
}

/* A pack and an index end with their own checksum, so the last bytes identify them. */
static void add_file(struct history *history, const struct history_file *file)
{
    struct buf text = {0};
    size_t size = strstr(file->name, ".git/objects/pack/") ? MIN(file->size, 32) : file->size;
    buf_add(&text, &history->id, sizeof history->id);
    buf_add(&text, file->name, strlen(file->name) + 1);
    if (pread(file->fd, buf_reserve(&text, size), size, (off_t)(file->size - size)) > 0)
        buf_resize(&text, text.size + size);
    history->id = hash_of(text.data, text.size);
    *PUSH(history->files, history->count) = *file;
    buf_release(&text);
}

struct hash history_id(const struct history *history)
{
    return history->id;
}

static int open_files(struct history *history, const struct history_pack *pack, struct error *err)
{
    static const struct {
        const char *folder, *name;
        bool optional;
    } files[] = {{".git/objects/pack", HISTORY_PACK, false},
                 {".git/objects/pack", HISTORY_INDEX, false},
                 {".git/objects/pack", HISTORY_PROMISOR, true},
                 {".git/objects/pack", HISTORY_TREES_PACK, true},
                 {".git/objects/pack", HISTORY_TREES_INDEX, true},
                 {".git", "packed-refs", false},
                 {".git", "shallow", true}};
    struct history opened = {0};
    for (size_t i = 0; i < COUNT(files); i++) {
        int fd = openat(pack->folder_fd, files[i].name, O_RDONLY | O_CLOEXEC);
        if (fd >= 0) {
            char *name = xformat("%s%s%s/%s", pack->path, *pack->path ? "/" : "", files[i].folder,
                                 files[i].name);
            *PUSH(opened.files, opened.count) = (struct history_file){
                .name = name, .size = (size_t)lseek(fd, 0, SEEK_END), .fd = fd};
            lseek(fd, 0, SEEK_SET);
        } else if (errno != ENOENT || !files[i].optional) {
            error_fill_errno(err, "cannot open %s/%s", pack->folder, files[i].name);
            unlinkat(pack->folder_fd, STATE_FILE, 0);
            history_release(&opened);
            return -1;
        }
    }
    for (size_t i = 0; i < opened.count; i++)
        add_file(history, &opened.files[i]);
    free(opened.files);
    return 0;
}

static void add_warning(struct list *warnings, const struct history_pack *pack, const char *text)
{
    list_take(warnings, xformat("the git history of %s%s %s", *pack->path ? "submodule " : "",
                                *pack->path ? pack->path : "the project", text));
}

static void warn_of_failure(struct list *warnings, const struct history_pack *pack,
                            const struct error *cause)
{
    struct error lookup_err;
    char *name = xformat("%s^{commit}", pack->commit);
    bool is_gone =
        git_run(&pack->git, NULL, &lookup_err, "rev-parse", "-q", "--verify", name, NULL) < 0;
    log_failure(LOG_WARN, cause, "cannot pack the history of %s", pack->git.folder);
    char *text = is_gone ? xformat("is not in the sandbox: commit %.12s cannot be read from %s. "
                                   "Fetch or restore it there, or start a new job.",
                                   pack->commit, pack->git.folder)
                         : xformat("is not in the sandbox: it cannot be packed (%.300s). Run `git "
                                   "fsck` in %s, and restore what is missing or corrupt.",
                                   cause->cause, pack->git.folder);
    add_warning(warnings, pack, text);
    free(text);
    free(name);
}

static void warn_of_credentials(struct list *warnings, const struct history_pack *pack)
{
    struct list paths = {0};
    struct buf text = {0};
    history_filter_list_omitted(pack, &paths);
    buf_puts(&text,
             "is in the sandbox without the versions of these files that hold credentials: ");
    list_join(&text, &paths, 10);
    if (paths.count)
        add_warning(warnings, pack, text.data);
    list_release(&paths);
    buf_release(&text);
}

static void warn_of_outcome(struct list *warnings, const struct history_pack *pack, int outcome,
                            const struct source_state *source)
{
    if (outcome == HISTORY_HIDDEN)
        add_warning(
            warnings, pack,
            "is not in the sandbox: it holds files that \"hide\" matches. To keep the history, "
            "hide only files that were never committed.");
    if (outcome == HISTORY_SECRET_MESSAGE)
        add_warning(
            warnings, pack,
            "is not in the sandbox: the message of a commit or a tag holds a secret that reins "
            "knows. To keep the history, replace that secret with a new one.");
    if (outcome == HISTORY_PACKED)
        warn_of_credentials(warnings, pack);
    if (outcome == HISTORY_TOO_LARGE)
        add_warning(
            warnings, pack,
            "is not in the sandbox: it is larger than 1 GiB. To keep the recent commits, run on "
            "a shallow clone (`git clone --depth`).");
    if (outcome == HISTORY_PACKED && lacks_objects(pack->folder_fd))
        add_warning(
            warnings, pack,
            "lacks the contents of older files: it is a partial clone, and the sandbox cannot "
            "fetch them. For `git blame` and `git log -p`, run on a full clone.");
    if (outcome == HISTORY_PACKED && source->has_replacements)
        add_warning(
            warnings, pack,
            "is as it was committed: replace refs and grafts do not apply in the sandbox. To keep "
            "their effect, rewrite the history with them.");
}

static char *cache_folder(const char *cache, const struct history_pack *pack)
{
    const char *parts[] = {pack->hide, pack->path, pack->git.folder,
                           pack->git.borrows_from ? "backfill" : ""};
    const uint32_t *secrets = &pack->secrets.fingerprint;
    uint64_t sum = checksum(CHECKSUM_START, secrets, sizeof *secrets);
    for (size_t i = 0; i < COUNT(parts); i++)
        sum = checksum(sum, parts[i], strlen(parts[i]) + 1);
    return xformat("%s/%s-%016" PRIx64, cache, pack->commit, sum);
}

/* The caller holds the lock on the pack's folder. */
static int open_locked(struct history *history, struct history_pack *pack, const char *cache,
                       struct list *warnings, struct error *err)
{
    struct source_state source = inspect_source(&pack->git);
    pack->is_shallow = source.is_shallow;
    pack->shallow_time = source.shallow_time;
    int outcome = cached_outcome(pack->folder_fd, &source);
    if (outcome < 0 || !history_filter_is_current(pack)) {
        log_debug("packing the history of commit %.12s", pack->commit);
        outcome = fill_cache(pack, &source, err);
        trim_cache(cache);
    }
    if (outcome < 0 || (outcome == HISTORY_PACKED && open_files(history, pack, err) < 0))
        return -1;
    /* trim_cache removes the folders that were used least recently. */
    futimens(pack->folder_fd, NULL);
    warn_of_outcome(warnings, pack, outcome, &source);
    return 0;
}

int history_open(struct history *history, const cJSON *repository,
                 const struct history_request *request, struct list *warnings, struct error *err)
{
    const atomic_bool *cancelled = request->cancelled;
    const char *cache = request->cache;
    struct history_pack pack = {.git = {.folder = json_string(repository, "source", NULL),
                                        .borrows_from = json_string(repository, "backfill", NULL),
                                        .offline = true,
                                        .objects_only = true,
                                        .cancelled = cancelled},
                                .commit = json_string(repository, "commit", NULL),
                                .hide = request->hide,
                                .withheld = &request->withheld,
                                .base = request->base,
                                .secrets = request->secrets,
                                .stat_cache_folder = request->stat_cache_folder};
    if (!pack.git.folder || !pack.commit)
        return 0;
    char *path = json_path(repository);
    pack.path = path ? path : "";
    char *folder = cache_folder(cache, &pack);
    pack.folder = folder;
    pack.folder_fd = git_lock_folder(folder, cancelled, err);
    int result = pack.folder_fd < 0 ? -1 : open_locked(history, &pack, cache, warnings, err);
    if (result < 0 && err->kind != ERR_UNAVAILABLE && err->kind != ERR_CANCELLED) {
        warn_of_failure(warnings, &pack, err);
        result = 0;
    }
    close_fd(&pack.folder_fd);
    free(folder);
    free(path);
    return result;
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
