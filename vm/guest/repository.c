#include "vm/guest/repository.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/guest/guest.h"
#include "vm/guest/node.h"
#include "vm/guest/shell.h"

/* The daemon answers no ping while it waits. */
#define GIT_TIMEOUT_MS 20000
#define MAX_RULES_BYTES (4 * MIB)
/* The script that makes a base's repository leaves this in it. */
#define START_FILE "reins-start"

enum { CONFIG, GLOBAL_EXCLUDE, EXCLUDE, INDEX, WATCHED_FILES };

struct repository {
    char *folder, *git_dir;
    struct stamp stamps[WATCHED_FILES];
    struct ignore rules;
    struct map tracked, skipped;
    bool is_listed, listing_worked;
    struct repository *next;
};

static struct repository *all;

static bool has_file(const char *git_dir, const char *name)
{
    char *path = path_join(git_dir, name);
    bool found = faccessat(guest.workspace_fd, path, F_OK, 0) == 0;
    free(path);
    return found;
}

/* A submodule's or a worktree's .git is a file that names the folder. */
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
    static const char *const names[WATCHED_FILES] = {"config", "info/global-exclude",
                                                     "info/exclude", "index"};
    return path_join(file == GLOBAL_EXCLUDE ? ".git" : repository->git_dir, names[file]);
}

static void read_watched(const struct repository *repository, int file, struct buf *text)
{
    char *path = watched_path(repository, file);
    buf_resize(text, 0);
    file_read_at(guest.workspace_fd, path, O_NONBLOCK, MAX_RULES_BYTES, text);
    free(path);
}

static void read_rules(struct repository *repository)
{
    struct buf text = {0};
    ignore_release(&repository->rules);
    read_watched(repository, CONFIG, &text);
    repository->rules.folds_case = strstr(buf_text(&text), "ignorecase = true") ||
                                   strstr(buf_text(&text), "ignorecase = \"true\"");
    ignore_add(&repository->rules, repository->folder, ignore_defaults);
    for (int file = GLOBAL_EXCLUDE; file <= EXCLUDE; file++) {
        read_watched(repository, file, &text);
        ignore_add(&repository->rules, repository->folder, buf_text(&text));
    }
    buf_release(&text);
}

static enum repository_change refresh(struct repository *repository)
{
    enum repository_change change = REPOSITORY_SAME;
    free(repository->git_dir);
    repository->git_dir = find_git_dir(repository->folder);
    for (int file = 0; file < WATCHED_FILES; file++) {
        struct stat status = {0};
        char *path = watched_path(repository, file);
        fstatat(guest.workspace_fd, path, &status, 0);
        free(path);
        struct stamp stamp = stamp_of(&status);
        if (memcmp(&stamp, &repository->stamps[file], sizeof stamp) != 0)
            change = MAX(change, file == INDEX ? REPOSITORY_INDEX : REPOSITORY_RULES);
        repository->stamps[file] = stamp;
    }
    if (change == REPOSITORY_RULES)
        read_rules(repository);
    repository->is_listed &= change == REPOSITORY_SAME;
    return change;
}

enum repository_change repositories_refresh(void)
{
    enum repository_change change = REPOSITORY_SAME;
    for (struct repository *repository = all; repository; repository = repository->next) {
        enum repository_change own = refresh(repository);
        change = MAX(change, own);
    }
    return change;
}

struct repository *repository_open(const char *folder)
{
    struct repository *repository = NEW(struct repository);
    *repository = (struct repository){.folder = xstrdup(folder), .next = all};
    if (refresh(repository) != REPOSITORY_RULES)
        read_rules(repository);
    return all = repository;
}

void repository_free(struct repository *repository)
{
    struct repository **link = &all;
    if (!repository)
        return;
    while (*link != repository)
        link = &(*link)->next;
    *link = repository->next;
    free(repository->folder);
    free(repository->git_dir);
    ignore_release(&repository->rules);
    map_release(&repository->tracked, NULL);
    map_release(&repository->skipped, NULL);
    free(repository);
}

bool repositories_have_activity(void)
{
    static const char *const signs[] = {"logs", "worktrees", "reins-filters"};
    for (const struct repository *repository = all; repository; repository = repository->next)
        for (size_t i = 0; i < COUNT(signs); i++)
            if (has_file(repository->git_dir, signs[i]))
                return true;
    return false;
}

const struct ignore *repository_rules(const struct repository *repository)
{
    return &repository->rules;
}

/* Through a shell, so that git is found on the commands' PATH. */
static pid_t start_listing(const char *folder, int out)
{
    static const char script[] = "cd \"$1\" && exec git --git-dir=.git -c core.fsmonitor=false "
                                 "ls-files -z -t";
    struct list env = {0};
    posix_spawn_file_actions_t files;
    char *path = path_join(guest.workspace, folder);
    char *argv[] = {"sh", "-c", (char *)script, "sh", path, NULL};
    pid_t pid;
    shell_environment(&env, false);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    if (posix_spawnp(&pid, "sh", &files, NULL, argv, env.items) != 0)
        pid = -1;
    posix_spawn_file_actions_destroy(&files);
    list_release(&env);
    free(path);
    return pid;
}

static bool run_listing(const char *folder, struct buf *listing)
{
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t pid = start_listing(folder, ends[1]);
    close(ends[1]);
    ssize_t got = 1;
    while (got > 0 && listing->size < GIB &&
           poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, GIT_TIMEOUT_MS) == 1) {
        got = read(ends[0], buf_reserve(listing, 64 * KIB), 64 * KIB);
        buf_resize(listing, listing->size + (size_t)MAX(got, 0));
    }
    close(ends[0]);
    /* It is unreaped, so the id is still its own. */
    if (pid > 1 && (!got || kill(pid, SIGKILL) == 0))
        waitpid(pid, &status, 0);
    return status == 0;
}

/* Each entry is a letter, a space and the path. If git fails, the last listing stays. */
static void list_index(struct repository *repository)
{
    struct buf listing = {0};
    if (repository->is_listed)
        return;
    repository->is_listed = true;
    repository->listing_worked =
        repository->stamps[INDEX].mode && run_listing(repository->folder, &listing);
    if (repository->listing_worked) {
        map_release(&repository->tracked, NULL);
        map_release(&repository->skipped, NULL);
    }
    for (size_t at = 0; repository->listing_worked && at + 2 < listing.size;
         at += strlen(listing.data + at) + 1) {
        char *path = path_join(repository->folder, listing.data + at + 2);
        if (listing.data[at] == 'S')
            map_add(&repository->skipped, path);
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
    return map_get(&repository->skipped, path);
}

bool repository_is_intact(struct repository *repository)
{
    list_index(repository);
    return repository->listing_worked && has_file(repository->git_dir, START_FILE);
}
