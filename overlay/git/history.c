#include "overlay/git/history.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "overlay/git/history_build.h"
#include "overlay/git/history_cache.h"
#include "overlay/git/history_verdicts.h"

static void add_warning(struct list *warnings, const struct history_task *task, const char *text)
{
    list_take(warnings,
              xformat("the git history of %s%s %s", task->is_submodule ? "submodule " : "",
                      *task->path ? task->path : "the project", text));
}

static void warn_of_failure(struct list *warnings, const struct history_task *task,
                            const struct error *cause)
{
    struct error lookup_err;
    char *name = xformat("%s^{commit}", task->commit);
    bool is_gone =
        git_run(&task->git, NULL, &lookup_err, "rev-parse", "-q", "--verify", name, NULL) < 0;
    log_failure(LOG_WARN, cause, "cannot pack the history of %s", task->git.folder);
    char *text = is_gone ? xformat("is not in the sandbox: commit %.12s cannot be read from %s. "
                                   "Fetch or restore it there, or start a new job.",
                                   task->commit, task->git.folder)
                         : xformat("is not in the sandbox: it cannot be packed (%.300s). Run `git "
                                   "fsck` in %s, and restore what is missing or corrupt.",
                                   cause->cause, task->git.folder);
    add_warning(warnings, task, text);
    free(text);
    free(name);
}

static void warn_of_outcome(struct list *warnings, const struct history_task *task,
                            const cJSON *entry)
{
    int64_t outcome = json_count(entry, "outcome", HISTORY_PACKED);
    if (outcome == HISTORY_HIDDEN)
        add_warning(
            warnings, task,
            "is not in the sandbox: it holds files that \"hide\" matches. To keep the history, "
            "hide only files that were never committed.");
    if (outcome == HISTORY_SECRET_MESSAGE)
        add_warning(
            warnings, task,
            "is not in the sandbox: the message of a commit or a tag holds a secret that reins "
            "knows. To keep the history, replace that secret with a new one.");
    if (outcome == HISTORY_TOO_LARGE)
        add_warning(
            warnings, task,
            "is not in the sandbox: it is larger than 1 GiB. To keep the recent commits, run on "
            "a shallow clone (`git clone --depth`).");
    if (json_get(entry, "omitted")) {
        char *text = xformat(
            "is in the sandbox without the versions of these files that hold credentials: %s",
            json_string(entry, "omitted", ""));
        add_warning(warnings, task, text);
        free(text);
    }
    if (json_bool(entry, "is_partial", false))
        add_warning(
            warnings, task,
            "lacks the contents of older files: it is a partial clone, and the sandbox cannot "
            "fetch them. For `git blame` and `git log -p`, run on a full clone.");
    if (json_bool(entry, "has_replacements", false))
        add_warning(
            warnings, task,
            "is as it was committed: replace refs and grafts do not apply in the sandbox. To keep "
            "their effect, rewrite the history with them.");
}

static char *cache_folder(const struct history_task *task)
{
    const struct history_request *request = task->request;
    const char *parts[] = {request->hide, task->path, task->git.folder,
                           task->git.borrows_from ? "backfill" : ""};
    struct buf key = {0};
    buf_add(&key, &request->secrets.fingerprint, sizeof request->secrets.fingerprint);
    for (size_t i = 0; i < COUNT(parts); i++)
        buf_add(&key, parts[i], strlen(parts[i]) + 1);
    buf_puts(&key, task->drops_later_tags ? "no later tags" : "");
    withhold_add_rules(&key, &request->withheld);
    struct hash hash = hash_of(key.data, key.size);
    buf_release(&key);
    return xformat("%s/%.32s", request->cache, hash_hex(&hash).text);
}

static int open_entry(struct history *history, const struct history_task *task, const cJSON *entry,
                      struct list *warnings, struct error *err)
{
    if (history_cache_open(task, entry, history, err) < 0)
        return -1;
    warn_of_outcome(warnings, task, entry);
    return 0;
}

/* Returns false if the cache has nothing that is right for this job. */
static bool open_cached(struct history *history, const struct history_task *task, bool has_source,
                        struct list *warnings)
{
    struct error err;
    cJSON *entry = history_cache_read(task);
    bool is_open = entry && (!has_source || history_build_is_current(entry)) &&
                   history_verdicts_hold(entry, task->request->base) &&
                   open_entry(history, task, entry, warnings, &err) == 0;
    cJSON_Delete(entry);
    return is_open;
}

static int open_locked(struct history *history, struct history_task *task, struct list *warnings,
                       struct error *err)
{
    /* Another job may have packed this commit while this one waited for the lock. */
    if (open_cached(history, task, true, warnings))
        return 0;
    /* A cached history stays valid when its source repository has been deleted. */
    if (history_source_read(&task->source, &task->git, err) < 0)
        return err->kind != ERR_CANCELLED && open_cached(history, task, false, warnings) ? 0 : -1;
    if (task->drops_later_tags &&
        history_source_drop_later_tags(&task->source, &task->git, task->commit, err) < 0)
        return -1;
    log_debug("packing the history of commit %.12s", task->commit);
    cJSON *entry = history_build(task, err);
    if (!entry || history_cache_write(task, entry, err) < 0)
        return -1;
    return open_entry(history, task, entry, warnings, err);
}

static int open_task(struct history *history, struct history_task *task, struct list *warnings,
                     struct error *err)
{
    task->folder_fd = open(task->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (task->folder_fd >= 0 && open_cached(history, task, true, warnings))
        return 0;
    if (history_cache_lock(task, err) < 0)
        return -1;
    int result = open_locked(history, task, warnings, err);
    history_cache_unlock(task);
    history_source_release(&task->source);
    return result;
}

int history_open(struct history *history, const cJSON *repository,
                 const struct history_request *request, struct list *warnings, struct error *err)
{
    struct history_task task = {.request = request,
                                .git = {.folder = json_string(repository, "source", NULL),
                                        .borrows_from = json_string(repository, "backfill", NULL),
                                        .offline = true,
                                        .objects_only = true,
                                        .cancelled = request->cancelled},
                                .commit = json_string(repository, "commit", NULL),
                                .drops_later_tags = json_bool(repository, "no_later_tags", false)};
    if (!task.git.folder || !task.commit || !git_is_object_id(task.commit))
        return 0;
    char *path = json_path(repository);
    task.path = or_empty(path);
    task.is_submodule = *task.path && !json_get(repository, "is_one_of_several");
    char *folder = cache_folder(&task);
    task.folder = folder;
    int result = open_task(history, &task, warnings, err);
    if (result < 0 && err->kind != ERR_UNAVAILABLE && err->kind != ERR_CANCELLED) {
        warn_of_failure(warnings, &task, err);
        result = 0;
    }
    close_fd(&task.folder_fd);
    free(folder);
    free(path);
    return result;
}

struct hash history_id(const struct history *history)
{
    struct buf text = {0};
    for (size_t i = 0; i < history->count; i++) {
        const struct history_file *file = &history->files[i];
        buf_add(&text, file->name, strlen(file->name) + 1);
        buf_add(&text, &file->hash, sizeof file->hash);
    }
    struct hash id = hash_of(buf_text(&text), text.size);
    buf_release(&text);
    return id;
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
