#include "vm/guest/sync/repository.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/guest/guest.h"
#include "vm/guest/shell.h"
#include "vm/guest/sync/tracker_tree.h"

/* This must be short, because the daemon cannot answer pings while it waits for git. */
#define GIT_TIMEOUT_MS 20000
#define MAX_RULES_BYTES (4 * MIB)
#define MAX_ARGUMENT_BYTES (64 * KIB)
/* actors/vm/git_setup.sh writes the starting commit to this file in each repository of the base. */
#define START_FILE "reins-start"

enum { CONFIG, GLOBAL_EXCLUDE, EXCLUDE, INDEX, WATCHED_FILES };

struct repository {
    char *folder, *git_dir, *global_exclude;
    struct stamp stamps[WATCHED_FILES];
    struct ignore rules;
    struct map tracked;   /* the tracked files and their parent folders */
    struct map entries;   /* maps each path in the index to its status in `git ls-files -v` */
    struct map differing; /* the paths that differ from the job's starting commit */
    struct map queued;    /* paths to add to the index, relative to the repository */
    bool is_listed, listing_worked;
    bool is_set_up;
    /* Whether the index has changed since the previous refresh, and since the setup. */
    bool index_is_new, index_was_written;
    bool is_compared, comparison_worked;
    struct repository *next;
};

static struct repository *repositories;

static bool has_file(const char *git_dir, const char *name)
{
    char *path = path_join(git_dir, name);
    bool found = faccessat(guest.workspace_fd, path, F_OK, 0) == 0;
    free(path);
    return found;
}

/* Returns the repository's git folder. In a submodule or a worktree, .git is a file that points to
 * it. */
static char *find_git_dir(const char *folder)
{
    struct buf text = {0};
    char *git_dir = path_join(folder, ".git");
    if (file_read_at(guest.workspace_fd, git_dir, O_NONBLOCK, 8 * KIB, &text) == 0 &&
        starts_with(buf_text(&text), "gitdir: ")) {
        buf_trim(&text);
        free(git_dir);
        git_dir = path_join(folder, text.data + strlen("gitdir: "));
    }
    buf_release(&text);
    return git_dir;
}

enum folder_role repository_role(const char *folder)
{
    enum folder_role role = FOLDER_PLAIN;
    if (!has_file(folder, ".git"))
        return role;
    char *git_dir = find_git_dir(folder);
    if (has_file(git_dir, START_FILE))
        role = FOLDER_SUBMODULE;
    else if (has_file(git_dir, "commondir"))
        role = FOLDER_WORKTREE;
    free(git_dir);
    return role;
}

static char *watched_path(const struct repository *repository, int file)
{
    static const char *const names[WATCHED_FILES] = {
        [CONFIG] = "config", [EXCLUDE] = "info/exclude", [INDEX] = "index"};
    return file == GLOBAL_EXCLUDE ? xstrdup(repository->global_exclude)
                                  : path_join(repository->git_dir, names[file]);
}

static void read_watched(const struct repository *repository, int file, struct buf *text)
{
    char *path = watched_path(repository, file);
    buf_resize(text, 0);
    file_read_at(guest.workspace_fd, path, O_NONBLOCK, MAX_RULES_BYTES, text);
    free(path);
}

/* Returns the last value of a key, or NULL. It understands only the format that `git config`
 * writes. */
static char *config_value(const char *config, const char *key)
{
    char *pattern = xformat("%s = ", key), *value = NULL;
    for (const char *at = config; (at = strcasestr(at, pattern));) {
        at += strlen(pattern);
        at += *at == '"';
        free(value);
        value = xmemdup(at, strcspn(at, "\"\n"));
    }
    free(pattern);
    return value;
}

static void read_config(struct repository *repository)
{
    struct buf text = {0};
    read_watched(repository, CONFIG, &text);
    char *ignore_case = config_value(buf_text(&text), "ignorecase");
    char *excludes = config_value(buf_text(&text), "excludesfile");
    char *folder = path_join(guest.workspace, repository->folder);
    repository->rules.folds_case = streq(ignore_case, "true");
    if (excludes) {
        free(repository->global_exclude);
        repository->global_exclude = path_absolute(folder, excludes);
    }
    free(ignore_case);
    free(excludes);
    free(folder);
    buf_release(&text);
}

static void read_rules(struct repository *repository)
{
    struct buf text = {0};
    ignore_release(&repository->rules);
    ignore_add(&repository->rules, repository->folder, ignore_defaults);
    for (int file = GLOBAL_EXCLUDE; file <= EXCLUDE; file++) {
        read_watched(repository, file, &text);
        ignore_add(&repository->rules, repository->folder, buf_text(&text));
    }
    buf_release(&text);
}

static bool has_changed(struct repository *repository, int file)
{
    struct stat status = {0};
    char *path = watched_path(repository, file);
    fstatat(guest.workspace_fd, path, &status, 0);
    free(path);
    struct stamp stamp = stamp_of(&status);
    bool differs = memcmp(&stamp, &repository->stamps[file], sizeof stamp) != 0;
    repository->stamps[file] = stamp;
    return differs;
}

static enum repository_change refresh(struct repository *repository)
{
    free(repository->git_dir);
    repository->git_dir = find_git_dir(repository->folder);
    bool has_new_rules = has_changed(repository, CONFIG);
    if (has_new_rules)
        read_config(repository);
    has_new_rules |= has_changed(repository, GLOBAL_EXCLUDE);
    has_new_rules |= has_changed(repository, EXCLUDE);
    if (has_new_rules)
        read_rules(repository);
    bool has_new_index = has_changed(repository, INDEX);
    repository->index_is_new = has_new_index && repository->is_set_up;
    repository->index_was_written |= repository->index_is_new;
    repository->is_set_up |= has_new_index;
    repository->is_listed &= !has_new_index;
    repository->is_compared = false;
    if (has_new_rules)
        return REPOSITORY_RULES;
    return has_new_index ? REPOSITORY_INDEX : REPOSITORY_SAME;
}

enum repository_change repositories_refresh(void)
{
    enum repository_change change = REPOSITORY_SAME;
    for (struct repository *repository = repositories; repository; repository = repository->next) {
        enum repository_change own = refresh(repository);
        change = MAX(change, own);
    }
    return change;
}

struct repository *repository_open(const char *folder)
{
    struct repository *repository = NEW(struct repository);
    *repository = (struct repository){.folder = xstrdup(folder),
                                      .global_exclude = xstrdup(".git/info/global-exclude"),
                                      .next = repositories};
    if (refresh(repository) != REPOSITORY_RULES)
        read_rules(repository);
    repositories = repository;
    return repository;
}

void repository_free(struct repository *repository)
{
    struct repository **link = &repositories;
    if (!repository)
        return;
    while (*link != repository)
        link = &(*link)->next;
    *link = repository->next;
    free(repository->folder);
    free(repository->git_dir);
    ignore_release(&repository->rules);
    map_release(&repository->tracked, NULL);
    map_release(&repository->entries, NULL);
    map_release(&repository->differing, NULL);
    map_release(&repository->queued, NULL);
    free(repository->global_exclude);
    free(repository);
}

bool repositories_have_activity(void)
{
    static const char *const activity_markers[] = {"logs", "worktrees", "reins-filters"};
    for (const struct repository *repository = repositories; repository;
         repository = repository->next)
        for (size_t i = 0; i < COUNT(activity_markers); i++)
            if (repository->index_was_written || has_file(repository->git_dir, activity_markers[i]))
                return true;
    return false;
}

bool repositories_adopt(bool (*was_written)(const char *path, const struct stat *status))
{
    bool has_any = false;
    for (struct repository *repository = repositories; repository; repository = repository->next) {
        struct stat status = {0};
        char *path = watched_path(repository, INDEX), *index = path_tidy(path);
        fstatat(guest.workspace_fd, index, &status, 0);
        repository->index_was_written = was_written(index, &status);
        has_any |= repository->index_was_written;
        free(path);
        free(index);
    }
    return has_any;
}

const struct ignore *repository_rules(const struct repository *repository)
{
    return &repository->rules;
}

/* Git is started through a shell, so that it is looked up on the same PATH as for commands. */
static pid_t start_git(const char *folder, const char *arguments, int out)
{
    char *script =
        xformat("cd \"$1\" && exec git --git-dir=.git -c core.fsmonitor=false %s", arguments);
    struct list env = {0};
    posix_spawn_file_actions_t files;
    char *path = path_join(guest.workspace, folder);
    char *argv[] = {"sh", "-c", script, "sh", path, NULL};
    pid_t pid;
    shell_environment(&env, false);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    if (posix_spawnp(&pid, "sh", &files, NULL, argv, env.items) != 0)
        pid = -1;
    posix_spawn_file_actions_destroy(&files);
    list_release(&env);
    free(path);
    free(script);
    return pid;
}

static bool run_git(const char *folder, const char *arguments, struct buf *listing)
{
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t pid = start_git(folder, arguments, ends[1]);
    close(ends[1]);
    ssize_t got = 1;
    while (got > 0 && listing->size < GIB &&
           poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, GIT_TIMEOUT_MS) == 1) {
        got = read(ends[0], buf_reserve(listing, 64 * KIB), 64 * KIB);
        buf_resize(listing, listing->size + (size_t)MAX(got, 0));
    }
    close(ends[0]);
    /* Git has not been reaped yet, so its pid cannot have been reused. */
    if (pid > 1 && (!got || kill(pid, SIGKILL) == 0))
        waitpid(pid, &status, 0);
    return status == 0;
}

static const char *path_in(const struct repository *repository, const char *path)
{
    size_t skipped = strlen(repository->folder);
    return path + skipped + (skipped > 0);
}

void repository_queue_add(struct repository *repository, const char *path)
{
    map_add(&repository->queued, path_in(repository, path));
}

/* Runs a git command on a set of paths, in batches, and empties the set. The paths are relative to
 * the repository. */
static void run_git_on(const struct repository *repository, const char *command, struct map *paths)
{
    struct buf arguments = {0}, output = {0};
    size_t left = paths->count;
    MAP_EACH(item, paths) {
        if (!arguments.size)
            buf_printf(&arguments, "%s --", command);
        buf_putc(&arguments, ' ');
        buf_shell_word(&arguments, item->key);
        if (--left && arguments.size < MAX_ARGUMENT_BYTES)
            continue;
        run_git(repository->folder, arguments.data, &output);
        buf_resize(&arguments, 0);
    }
    map_release(paths, NULL);
    buf_release(&arguments);
    buf_release(&output);
}

void repositories_add_queued(void)
{
    for (struct repository *repository = repositories; repository; repository = repository->next)
        run_git_on(repository, "update-index --add --remove --replace", &repository->queued);
}

/* In `git ls-files -v`, H is an ordinary entry and S is one that a sparse checkout skips. */
static char *status_string(char letter)
{
    if (letter == 'H')
        return "H";
    return letter == 'S' ? "S" : "other";
}

/* Loads the index unless it is cached. Each entry is a status letter, a space and the path. If git
 * fails, the previous listing is kept. */
static void list_index(struct repository *repository)
{
    struct buf listing = {0};
    if (repository->is_listed)
        return;
    repository->is_listed = true;
    repository->listing_worked =
        repository->stamps[INDEX].mode && run_git(repository->folder, "ls-files -z -v", &listing);
    if (repository->listing_worked) {
        map_release(&repository->tracked, NULL);
        map_release(&repository->entries, NULL);
    }
    for (size_t at = 0; repository->listing_worked && at + 2 < listing.size;
         at += strlen(listing.data + at) + 1) {
        char *path = path_join(repository->folder, listing.data + at + 2);
        map_put(&repository->entries, path, status_string(listing.data[at]));
        paths_add(&repository->tracked, path);
        free(path);
    }
    buf_release(&listing);
}

bool repository_tracks(struct repository *repository, const char *path)
{
    list_index(repository);
    return map_get(&repository->tracked, path);
}

bool repository_skips(struct repository *repository, const char *path)
{
    if (!has_file(repository->git_dir, "info/sparse-checkout"))
        return false;
    list_index(repository);
    return streq(map_get(&repository->entries, path), "S");
}

bool repository_has_submodule(struct repository *repository, const char *path)
{
    list_index(repository);
    return map_get(&repository->entries, path);
}

/* Fills `differing`. It includes any file that git has not refreshed in the index since it was
 * written. */
static void compare_with_start(struct repository *repository)
{
    struct buf start = {0}, names = {0};
    char *path = path_join(repository->git_dir, START_FILE);
    file_read_at(guest.workspace_fd, path, O_NONBLOCK, KIB, &start);
    char *arguments = xformat("diff-index -z --name-only --ignore-submodules %.*s --",
                              (int)strspn(buf_text(&start), "0123456789abcdef"), buf_text(&start));
    repository->is_compared = true;
    repository->comparison_worked = start.size && run_git(repository->folder, arguments, &names);
    map_release(&repository->differing, NULL);
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        char *name = path_join(repository->folder, names.data + at);
        map_add(&repository->differing, name);
        free(name);
    }
    free(arguments);
    free(path);
    buf_release(&start);
    buf_release(&names);
}

bool repository_has_restored(struct repository *repository, const char *path)
{
    if (!repository->index_is_new)
        return false;
    if (!repository->is_compared)
        compare_with_start(repository);
    if (!repository->comparison_worked || map_get(&repository->differing, path))
        return false;
    list_index(repository);
    return streq(map_get(&repository->entries, path), "H");
}

void repositories_restore_skipped_changes(void)
{
    for (struct repository *repository = repositories; repository; repository = repository->next) {
        struct map paths = {0};
        if (!repository->index_was_written ||
            !has_file(repository->git_dir, "info/sparse-checkout"))
            continue;
        compare_with_start(repository);
        MAP_EACH(item, &repository->differing)
            if (repository_skips(repository, item->key))
                map_add(&paths, path_in(repository, item->key));
        run_git_on(repository, "checkout-index --quiet --ignore-skip-worktree-bits", &paths);
    }
}

bool repository_is_intact(struct repository *repository)
{
    list_index(repository);
    return repository->listing_worked && has_file(repository->git_dir, START_FILE);
}
