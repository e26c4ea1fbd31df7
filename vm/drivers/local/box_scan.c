/* Every file of a dependency folder or a mount is looked at for each box, but a folder's files are
 * read only when one of them has changed. Toolchains are larger and change less, so their large
 * subfolders are walked once an hour. Caches and the system's folders are searched near the top. */
#include "vm/drivers/local/box_scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/credential_files.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/ignore.h"
#include "base/path.h"
#include "base/version.h"
#include "vm/box/box_toolchains.h"
#include "vm/drivers/local/box_scan_cache.h"
#include "vm/drivers/local/box_secrets.h"

#define MAX_TEXT_BYTES (64 * MIB)
#define MAX_OTHER_BYTES (256 * KIB) /* of a binary file, and of any in a toolchain or cache */
#define MAX_DEPTH 200
#define CACHE_BUDGET 4000 /* entries, shared evenly among the subfolders at each level */
#define SYSTEM_BUDGET 200
#define MIN_BUDGET 16
#define LARGE_FOLDER 500
#define LARGE_FOLDER_TTL_S 3600
#define READS_WORTH_SAVING 100

struct hard_link {
    dev_t device;
    ino_t inode;
    char *path;
};

struct scan {
    const char *project;
    struct ignore hide;
    struct list secrets, settings, *found;
    const char *hide_text;
    struct hard_link *links;
    size_t link_count;

    /* Of the shown folder in hand. */
    enum shown_kind kind;
    const char *top, *name;
    size_t label_at; /* where the last two names of `top` begin */
    uint64_t seed;   /* of all that a finding depends on, but the files */
    struct scan_cache cache;
    size_t entries, reads;
};

struct item {
    char *name;
    struct stat status;
};

static void add(struct scan *s, char reason, const char *path)
{
    list_take(s->found, xformat("%c%s", reason, path));
}

/* Whether it is the user's own data, as opposed to installed software. */
static bool is_data(const struct scan *s)
{
    return s->kind == SHOWN_MOUNT || s->kind == SHOWN_DEPENDENCY;
}

static bool is_hidden(const struct scan *s, const char *path, bool is_folder)
{
    if (!s->hide.count || !is_data(s))
        return false;
    const char *inside = path_inside(path, s->top);
    const char *in_project = s->project ? path_inside(path, s->project) : NULL;
    char *named = xformat("%s%s%s", s->name, *inside ? "/" : "", inside);
    bool hidden =
        ignore_matches(&s->hide, named, is_folder) || (!*inside && ignore_covers(&s->hide, named));
    const char *other = in_project ? in_project : inside;
    if (!hidden && *other && !streq(other, named) && (in_project || s->kind == SHOWN_MOUNT))
        hidden = ignore_matches(&s->hide, other, is_folder);
    free(named);
    return hidden;
}

static bool is_closed(const struct scan *s, const char *path, const struct stat *status)
{
    mode_t needed = S_ISDIR(status->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
    if (is_data(s) || s->kind == SHOWN_CACHE || (status->st_mode & needed) == needed)
        return false;
    /* The system closes some of its own files, which the box cannot read anyway. */
    return s->kind != SHOWN_SYSTEM || (geteuid() && access(path, R_OK) == 0);
}

static bool is_worth_reading(const struct scan *s, const struct shown_file *file, size_t size)
{
    if (is_data(s))
        return size <= MAX_TEXT_BYTES;
    if (size > MAX_OTHER_BYTES)
        return false;
    if (s->kind == SHOWN_SYSTEM)
        return !file->depth || ends_with(file->path, ".pem");
    return s->kind == SHOWN_CACHE || file->depth < 2 || ends_with(file->path, ".pem");
}

static bool holds_secret(struct scan *s, const struct shown_file *file, const char *path,
                         size_t size)
{
    struct buf content = {0};
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    size_t first = size <= MAX_OTHER_BYTES ? size : 4 * KIB;
    ssize_t got = fd < 0 ? -1 : read(fd, buf_reserve(&content, first), first);
    if (got > 0)
        buf_resize(&content, (size_t)got);
    if (got > 0 && content.size < size && !memchr(content.data, 0, content.size))
        file_read_fd(fd, MAX_TEXT_BYTES, &content);
    bool holds = got > 0 && (box_has_known_secret(&s->secrets, content.data, content.size) ||
                             box_content_is_secret(file, content.data, content.size));
    s->reads++;
    close_fd(&fd);
    buf_release(&content);
    return holds;
}

/* Returns the reason to withhold it, or 0. */
static char judge_file(struct scan *s, const char *path, const struct stat *status, size_t depth)
{
    struct shown_file file = {s->kind, path + s->label_at, depth};
    size_t size = (size_t)status->st_size;
    bool is_executable = status->st_mode & 0111;
    if (is_hidden(s, path, false))
        return FOUND_HIDDEN;
    if (!S_ISREG(status->st_mode))
        return is_data(s) ? 0 : FOUND_NOT_PROGRAM;
    if (!size)
        return 0;
    if (box_name_is_secret(&file, &s->settings))
        return FOUND_SECRET;
    if (is_closed(s, path, status))
        return is_executable ? FOUND_CLOSED : FOUND_NOT_PROGRAM;
    if (s->kind == SHOWN_PROGRAMS && !depth && !is_executable &&
        !box_name_is_program_part(path_name(path)))
        return FOUND_NOT_PROGRAM;
    return is_worth_reading(s, &file, size) && holds_secret(s, &file, path, size) ? FOUND_SECRET
                                                                                  : 0;
}

/* A link's name says what its target is. */
static void judge_link(struct scan *s, const char *path, size_t depth)
{
    struct stat status;
    bool hidden = is_hidden(s, path, false) || is_hidden(s, path, true);
    if (!hidden &&
        !box_name_is_secret(&(struct shown_file){s->kind, path + s->label_at, depth}, &s->settings))
        return;
    char *real = realpath(path, NULL);
    if (real && hidden && path_inside(real, s->top) && !streq(real, s->top))
        add(s, FOUND_HIDDEN, real);
    else if (real && !hidden && stat(real, &status) == 0 && S_ISREG(status.st_mode))
        add(s, FOUND_SECRET, real);
    free(real);
}

static uint64_t add_stamp(uint64_t sum, const char *name, const struct stat *status)
{
    uint64_t stamp[] = {status->st_ino, status->st_mode, (uint64_t)status->st_size,
                        (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    return checksum(checksum(sum, name, strlen(name) + 1), stamp, sizeof stamp);
}

/* A file could change again within the same tick of the clock, and keep its stamp. */
static bool is_recent(const struct stat *status)
{
    return status->st_ctime >= time(NULL) - 1;
}

static void judge_files(struct scan *s, const char *folder, const struct item *items, size_t count,
                        size_t depth)
{
    uint64_t sum = 0, start = checksum(s->seed, folder, strlen(folder));
    size_t first = s->found->count;
    bool is_settled = true;
    for (size_t i = 0; i < count; i++) {
        if (S_ISDIR(items[i].status.st_mode))
            continue;
        sum += add_stamp(start, items[i].name, &items[i].status);
        is_settled &= !is_recent(&items[i].status);
    }
    if (!sum || scan_cache_get(&s->cache, sum, s->found))
        return;
    for (size_t i = 0; i < count; i++) {
        char *path = path_join(folder, items[i].name), reason = 0;
        if (S_ISLNK(items[i].status.st_mode))
            judge_link(s, path, depth);
        else if (!S_ISDIR(items[i].status.st_mode))
            reason = judge_file(s, path, &items[i].status, depth);
        if (reason)
            add(s, reason, path);
        free(path);
    }
    if (is_settled)
        scan_cache_put(&s->cache, sum, s->found, first);
}

static size_t list_items(struct scan *s, const char *path, size_t max, struct item **items)
{
    size_t count = 0;
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && count < max && (entry = readdir(folder));) {
        struct stat status = {.st_mode = S_IFLNK, .st_ino = entry->d_ino};
        bool needs_status = entry->d_type != DT_LNK || s->kind != SHOWN_SYSTEM;
        if (streq(entry->d_name, ".") || streq(entry->d_name, "..") ||
            (needs_status &&
             fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0))
            continue;
        *PUSH(*items, count) = (struct item){xstrdup(entry->d_name), status};
        if (S_ISREG(status.st_mode) && status.st_nlink > 1)
            *PUSH(s->links, s->link_count) =
                (struct hard_link){status.st_dev, status.st_ino, path_join(path, entry->d_name)};
    }
    if (folder)
        closedir(folder);
    s->entries += count;
    return count;
}

static void visit_folder(struct scan *s, const char *path, const struct stat *status, size_t depth,
                         size_t budget);

static void walk(struct scan *s, const char *folder, size_t depth, size_t budget)
{
    struct item *items = NULL;
    size_t count = list_items(s, folder, depth ? budget : SIZE_MAX, &items), folders = 0;
    judge_files(s, folder, items, count, depth);
    for (size_t i = 0; i < count; i++)
        folders += S_ISDIR(items[i].status.st_mode);
    for (size_t i = 0; i < count; i++) {
        if (S_ISDIR(items[i].status.st_mode)) {
            char *path = path_join(folder, items[i].name);
            size_t left = budget - MIN(budget, count);
            visit_folder(s, path, &items[i].status, depth + 1,
                         budget == SIZE_MAX ? budget : left / MAX(folders, 1));
            free(path);
        }
        free(items[i].name);
    }
    free(items);
}

static void walk_toolchain(struct scan *s, const char *path, const struct stat *status,
                           size_t depth)
{
    uint64_t key = add_stamp(s->seed + (uint64_t)time(NULL) / LARGE_FOLDER_TTL_S, path, status);
    size_t first = s->found->count, entries = s->entries;
    if (scan_cache_get(&s->cache, key, s->found))
        return;
    walk(s, path, depth, SIZE_MAX);
    if (s->entries - entries >= LARGE_FOLDER)
        scan_cache_put(&s->cache, key, s->found, first);
}

/* Its subfolders are source code and data, not what its programs need. */
static bool is_project(const char *folder)
{
    static const char *const marks[] = {".git", "pyproject.toml", "Cargo.toml", "go.mod",
                                        "Gemfile"};
    bool found = false;
    for (size_t i = 0; !found && i < COUNT(marks); i++) {
        char *path = path_join(folder, marks[i]);
        found = access(path, F_OK) == 0;
        free(path);
    }
    return found;
}

/* Returns the reason to withhold all of it, or 0. */
static char judge_folder(const struct scan *s, const char *path, const struct stat *status,
                         size_t depth)
{
    if (is_hidden(s, path, true))
        return FOUND_HIDDEN;
    /* What is too deep to search cannot be shown. */
    if (credential_folder(path + s->label_at) || depth > MAX_DEPTH ||
        strlen(path) > PATH_MAX - NAME_MAX - 2)
        return FOUND_SECRET;
    if (is_closed(s, path, status))
        return FOUND_CLOSED;
    return s->kind == SHOWN_PROGRAMS && depth == 1 && is_project(s->top) ? FOUND_NOT_PROGRAM : 0;
}

static void visit_folder(struct scan *s, const char *path, const struct stat *status, size_t depth,
                         size_t budget)
{
    char reason = judge_folder(s, path, status, depth);
    if (reason)
        add(s, reason, path);
    else if (depth && (s->kind == SHOWN_TOOLCHAIN || s->kind == SHOWN_PROGRAMS))
        walk_toolchain(s, path, status, depth);
    else if (budget >= MIN_BUDGET)
        walk(s, path, depth, budget);
}

/* To mount a single file is to hand it over. */
static void visit_file(struct scan *s, const struct stat *status)
{
    char reason = is_hidden(s, s->top, false) ? FOUND_HIDDEN : 0;
    if (s->kind != SHOWN_MOUNT)
        reason = judge_file(s, s->top, status, 0);
    if (reason)
        add(s, reason, s->top);
}

/* It ends up in the cache, so the secrets go in through a real hash. */
static uint64_t make_seed(const struct scan *s)
{
    struct buf all = {0};
    buf_printf(&all, "%s %u %d %s\n", REINS_VERSION, geteuid(), (int)s->kind, s->name);
    if (is_data(s) && s->hide.count)
        buf_printf(&all, "%s\n%s\n", s->project ? s->project : "", s->hide_text);
    list_join(&all, &s->secrets, SIZE_MAX);
    struct hash hash = hash_of(all.data, all.size);
    buf_release(&all);
    return checksum(CHECKSUM_START, hash.bytes, sizeof hash.bytes);
}

static void scan_shown(struct scan *s, const cJSON *folder, const char *state)
{
    struct stat status;
    s->top = json_string(folder, "path", "");
    s->name = json_string(folder, "name", "");
    s->kind = (enum shown_kind)json_count(folder, "kind", 0);
    s->entries = s->reads = 0;
    s->label_at = strlen(s->top);
    for (size_t slashes = 0; s->label_at && (s->top[s->label_at - 1] != '/' || !slashes++);)
        s->label_at--;
    if (stat(s->top, &status) < 0)
        return;
    if (!S_ISDIR(status.st_mode)) {
        visit_file(s, &status);
        return;
    }
    size_t budget = s->kind == SHOWN_SYSTEM ? SYSTEM_BUDGET : SIZE_MAX;
    s->seed = make_seed(s);
    scan_cache_open(&s->cache, state, s->top);
    visit_folder(s, s->top, &status, 0, s->kind == SHOWN_CACHE ? CACHE_BUDGET : budget);
    scan_cache_close(&s->cache, s->reads >= READS_WORTH_SAVING ||
                                    (s->kind != SHOWN_SYSTEM && s->entries >= LARGE_FOLDER));
}

/* A withheld file is withheld under its other names too. */
static void add_hard_links(struct scan *s)
{
    struct stat status;
    for (size_t i = 0, count = s->found->count; s->link_count && i < count; i++) {
        const char *finding = s->found->items[i];
        if (*finding == FOUND_NOT_PROGRAM || *finding == FOUND_CLOSED ||
            stat(finding + 1, &status) < 0 || status.st_nlink < 2)
            continue;
        for (const struct hard_link *link = s->links; link < s->links + s->link_count; link++)
            if (link->inode == status.st_ino && link->device == status.st_dev &&
                !streq(link->path, finding + 1))
                add(s, *finding, link->path);
    }
}

void box_scan(const cJSON *request, struct list *found)
{
    struct scan s = {.project = json_string(request, "project", NULL), .found = found};
    const cJSON *folder;
    s.hide_text = json_string(request, "hide", "");
    ignore_add(&s.hide, "", s.hide_text);
    json_strings(json_get(request, "secrets"), &s.secrets);
    list_sort(&s.secrets);
    box_credential_files(&s.settings);
    cJSON_ArrayForEach(folder, json_get(request, "folders"))
        scan_shown(&s, folder, json_string(request, "state", ""));
    add_hard_links(&s);
    while (s.link_count)
        free(s.links[--s.link_count].path);
    free(s.links);
    ignore_release(&s.hide);
    list_release(&s.secrets);
    list_release(&s.settings);
}

int box_scan_child_main(void)
{
    struct buf text = {0};
    struct list found = {0};
    file_read_fd(STDIN_FILENO, 64 * MIB, &text);
    cJSON *request = json_parse(buf_text(&text), text.size);
    if (request)
        box_scan(request, &found);
    buf_resize(&text, 0);
    for (size_t i = 0; i < found.count; i++)
        buf_add(&text, found.items[i], strlen(found.items[i]) + 1);
    bool failed = !request || file_write_all(STDOUT_FILENO, text.data, text.size) < 0;
    cJSON_Delete(request);
    list_release(&found);
    buf_release(&text);
    return failed;
}
