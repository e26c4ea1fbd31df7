/* How thoroughly a folder is scanned depends on its kind. In dependency folders and mounts, every
 * file is checked with stat for each sandbox, but a folder's files are read only if one of them has
 * changed. Toolchains are larger and change less, so their large subfolders are walked once an
 * hour. Caches and system folders are scanned only near the top. */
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
#include "vm/drivers/local/box_secrets.h"
#include "vm/drivers/local/scan_cache.h"

#define MAX_TEXT_BYTES (64 * MIB)
#define MAX_OTHER_BYTES (256 * KIB) /* for binary files, and all files in toolchains and caches */
#define MAX_DEPTH 200
#define CACHE_BUDGET                                                                               \
    4000 /* entries to visit, divided evenly among the subfolders at each level                    \
          */
#define SYSTEM_BUDGET 200
#define MIN_BUDGET 16
#define LARGE_FOLDER 500
#define LARGE_FOLDER_TTL_S 3600
#define READS_WORTH_SAVING 5
#define ENTRIES_WORTH_SAVING 20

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

    /* The remaining fields describe the mounted folder that is being scanned. */
    enum exposed_kind kind;
    const char *top, *name;
    size_t label_offset; /* the offset of the last two components of `top` */
    uint64_t seed;       /* a hash of everything besides the files that the findings depend on */
    struct scan_cache cache;
    size_t entries, reads;
};

struct item {
    char *name;
    struct stat status;
};

static void add_finding(struct scan *s, char reason, const char *path)
{
    list_take(s->found, xformat("%c%s", reason, path));
}

/* Returns true if the folder holds the user's own data rather than installed software. */
static bool is_user_data(const struct scan *s)
{
    return s->kind == EXPOSED_MOUNT || s->kind == EXPOSED_DEPENDENCY;
}

static bool is_hidden(const struct scan *s, const char *path, bool is_folder)
{
    if (!s->hide.count || !is_user_data(s))
        return false;
    const char *inside = path_inside(path, s->top);
    const char *in_project = s->project ? path_inside(path, s->project) : NULL;
    char *named = xformat("%s%s%s", s->name, *inside ? "/" : "", inside);
    bool hidden =
        ignore_matches(&s->hide, named, is_folder) || (!*inside && ignore_covers(&s->hide, named));
    const char *other = in_project ? in_project : inside;
    if (!hidden && *other && !streq(other, named) && (in_project || s->kind == EXPOSED_MOUNT))
        hidden = ignore_matches(&s->hide, other, is_folder);
    free(named);
    return hidden;
}

static bool is_private(const struct scan *s, const char *path, const struct stat *status)
{
    mode_t needed = S_ISDIR(status->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
    if (is_user_data(s) || s->kind == EXPOSED_CACHE || (status->st_mode & needed) == needed)
        return false;
    /* Some system files are unreadable on purpose. They matter only if the sandbox's user could
     * read them. */
    return s->kind != EXPOSED_SYSTEM || (geteuid() && access(path, R_OK) == 0);
}

static bool is_worth_reading(const struct scan *s, const struct exposed_file *file, size_t size)
{
    if (is_user_data(s))
        return size <= MAX_TEXT_BYTES;
    if (size > MAX_OTHER_BYTES)
        return false;
    if (s->kind == EXPOSED_SYSTEM)
        return !file->depth || ends_with(file->path, ".pem");
    return s->kind == EXPOSED_CACHE || file->depth < 2 || ends_with(file->path, ".pem");
}

static bool holds_secret(struct scan *s, const struct exposed_file *file, const char *path,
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
    bool holds = got > 0 && (box_secrets_match_known(&s->secrets, content.data, content.size) ||
                             box_secrets_match_content(file, content.data, content.size));
    s->reads++;
    close_fd(&fd);
    buf_release(&content);
    return holds;
}

/* Returns the reason to withhold the file, or 0. */
static char check_file(struct scan *s, const char *path, const struct stat *status, size_t depth)
{
    struct exposed_file file = {s->kind, path + s->label_offset, depth};
    size_t size = (size_t)status->st_size;
    bool is_executable = status->st_mode & 0111;
    if (is_hidden(s, path, false))
        return FINDING_HIDDEN;
    if (!S_ISREG(status->st_mode))
        return is_user_data(s) ? 0 : FINDING_NOT_PROGRAM;
    if (!size)
        return 0;
    if (box_secrets_match_name(&file, &s->settings))
        return FINDING_SECRET;
    if (is_private(s, path, status))
        return is_executable ? FINDING_PRIVATE : FINDING_NOT_PROGRAM;
    if (s->kind == EXPOSED_PROGRAMS && !depth && !is_executable &&
        !box_secrets_is_program_part(path_name(path)))
        return FINDING_NOT_PROGRAM;
    return is_worth_reading(s, &file, size) && holds_secret(s, &file, path, size) ? FINDING_SECRET
                                                                                  : 0;
}

/* If a symlink's name is hidden or looks like a credential, its target is withheld. */
static void check_link(struct scan *s, const char *path, size_t depth)
{
    struct stat status;
    bool hidden = is_hidden(s, path, false) || is_hidden(s, path, true);
    if (!hidden &&
        !box_secrets_match_name(&(struct exposed_file){s->kind, path + s->label_offset, depth},
                                &s->settings))
        return;
    char *real = realpath(path, NULL);
    if (real && hidden && path_inside(real, s->top) && !streq(real, s->top))
        add_finding(s, FINDING_HIDDEN, real);
    else if (real && !hidden && stat(real, &status) == 0 && S_ISREG(status.st_mode))
        add_finding(s, FINDING_SECRET, real);
    free(real);
}

static uint64_t add_stamp(uint64_t sum, const char *name, const struct stat *status)
{
    uint64_t stamp[] = {status->st_ino, status->st_mode, (uint64_t)status->st_size,
                        (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    return checksum(checksum(sum, name, strlen(name) + 1), stamp, sizeof stamp);
}

/* A file this new could change again within the same clock tick and keep its timestamp, so its
 * result is not cached. */
static bool is_recent(const struct stat *status)
{
    return status->st_ctime >= time(NULL) - 1;
}

static void check_files(struct scan *s, const char *folder, const struct item *items, size_t count,
                        size_t depth)
{
    uint64_t sum = 0, start = checksum(s->seed, folder, strlen(folder));
    size_t first = s->found->count;
    bool is_cacheable = true;
    for (size_t i = 0; i < count; i++) {
        if (S_ISDIR(items[i].status.st_mode))
            continue;
        sum += add_stamp(start, items[i].name, &items[i].status);
        is_cacheable &= !is_recent(&items[i].status);
    }
    if (!sum || scan_cache_get(&s->cache, sum, s->found))
        return;
    for (size_t i = 0; i < count; i++) {
        char *path = path_join(folder, items[i].name), reason = 0;
        if (S_ISLNK(items[i].status.st_mode))
            check_link(s, path, depth);
        else if (!S_ISDIR(items[i].status.st_mode))
            reason = check_file(s, path, &items[i].status, depth);
        if (reason)
            add_finding(s, reason, path);
        free(path);
    }
    if (is_cacheable)
        scan_cache_put(&s->cache, sum, s->found, first);
}

static size_t list_items(struct scan *s, const char *path, size_t max, struct item **items)
{
    size_t count = 0;
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && count < max && (entry = readdir(folder));) {
        struct stat status = {.st_mode = S_IFLNK, .st_ino = entry->d_ino};
        bool needs_status = entry->d_type != DT_LNK || s->kind != EXPOSED_SYSTEM;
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
    check_files(s, folder, items, count, depth);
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

/* Returns true if a folder on PATH is a source checkout. Its subfolders then hold source code and
 * data that its programs do not need. */
static bool is_project(const char *folder)
{
    static const char *const markers[] = {".git", "pyproject.toml", "Cargo.toml", "go.mod",
                                          "Gemfile"};
    bool found = false;
    for (size_t i = 0; !found && i < COUNT(markers); i++) {
        char *path = path_join(folder, markers[i]);
        found = access(path, F_OK) == 0;
        free(path);
    }
    return found;
}

/* Returns the reason to withhold the whole folder, or 0. */
static char check_folder(const struct scan *s, const char *path, const struct stat *status,
                         size_t depth)
{
    if (is_hidden(s, path, true))
        return FINDING_HIDDEN;
    /* A folder that is too deep to scan is withheld. */
    if (credential_folder(path + s->label_offset) || depth > MAX_DEPTH ||
        strlen(path) > PATH_MAX - NAME_MAX - 2)
        return FINDING_SECRET;
    if (is_private(s, path, status))
        return FINDING_PRIVATE;
    return s->kind == EXPOSED_PROGRAMS && depth == 1 && is_project(s->top) ? FINDING_NOT_PROGRAM
                                                                           : 0;
}

static void visit_folder(struct scan *s, const char *path, const struct stat *status, size_t depth,
                         size_t budget)
{
    char reason = check_folder(s, path, status, depth);
    if (reason)
        add_finding(s, reason, path);
    else if (depth && (s->kind == EXPOSED_TOOLCHAIN || s->kind == EXPOSED_PROGRAMS))
        walk_toolchain(s, path, status, depth);
    else if (budget >= MIN_BUDGET)
        walk(s, path, depth, budget);
}

/* Checks a single mounted file. One that the user mounted explicitly may be a credential. */
static void visit_file(struct scan *s, const struct stat *status)
{
    char reason = is_hidden(s, s->top, false) ? FINDING_HIDDEN : 0;
    if (s->kind != EXPOSED_MOUNT)
        reason = check_file(s, s->top, status, 0);
    if (reason)
        add_finding(s, reason, s->top);
}

/* The seed is stored in the cache, so the secrets go through a cryptographic hash first. */
static uint64_t make_seed(const struct scan *s)
{
    struct buf all = {0};
    buf_printf(&all, "%s %u %d %s\n", REINS_VERSION, geteuid(), (int)s->kind, s->name);
    if (is_user_data(s) && s->hide.count)
        buf_printf(&all, "%s\n%s\n", s->project ? s->project : "", s->hide_text);
    list_join(&all, &s->secrets, SIZE_MAX);
    struct hash hash = hash_of(all.data, all.size);
    buf_release(&all);
    return checksum(CHECKSUM_START, hash.bytes, sizeof hash.bytes);
}

static void scan_exposed(struct scan *s, const cJSON *folder, const char *state)
{
    struct stat status;
    s->top = json_string(folder, "path", "");
    s->name = json_string(folder, "name", "");
    s->kind = (enum exposed_kind)json_count(folder, "kind", 0);
    s->entries = 0;
    s->reads = 0;
    s->label_offset = strlen(s->top);
    for (size_t slashes = 0; s->label_offset && (s->top[s->label_offset - 1] != '/' || !slashes++);)
        s->label_offset--;
    if (stat(s->top, &status) < 0)
        return;
    if (!S_ISDIR(status.st_mode)) {
        visit_file(s, &status);
        return;
    }
    size_t budget = s->kind == EXPOSED_SYSTEM ? SYSTEM_BUDGET : SIZE_MAX;
    s->seed = make_seed(s);
    scan_cache_open(&s->cache, state, s->top);
    visit_folder(s, s->top, &status, 0, s->kind == EXPOSED_CACHE ? CACHE_BUDGET : budget);
    scan_cache_close(&s->cache,
                     s->reads >= READS_WORTH_SAVING || s->entries >= ENTRIES_WORTH_SAVING);
}

/* Adds a finding for every other hard link to a withheld file. */
static void add_hard_links(struct scan *s)
{
    struct stat status;
    for (size_t i = 0, count = s->found->count; s->link_count && i < count; i++) {
        const char *finding = s->found->items[i];
        if (*finding == FINDING_NOT_PROGRAM || *finding == FINDING_PRIVATE ||
            stat(finding + 1, &status) < 0 || status.st_nlink < 2)
            continue;
        for (const struct hard_link *link = s->links; link < s->links + s->link_count; link++)
            if (link->inode == status.st_ino && link->device == status.st_dev &&
                !streq(link->path, finding + 1))
                add_finding(s, *finding, link->path);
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
    box_toolchain_credential_files(&s.settings);
    cJSON_ArrayForEach(folder, json_get(request, "folders"))
        scan_exposed(&s, folder, json_string(request, "state", ""));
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
