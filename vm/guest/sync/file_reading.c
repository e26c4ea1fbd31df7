/* Serves CALL_READ_FILES (see vm/file_requests.h). */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/wildcard.h"
#include "vm/file_requests.h"
#include "vm/guest/shell.h"
#include "vm/guest/sync/file_access.h"
#include "vm/guest/sync/mnt_folders.h"

/* A shallow search may follow symlinks, because its depth limit ends any loop. */
#define MAX_DEPTH_WITH_LINKS 8

struct search {
    bool wants_content, follows_links, hit_limit;
    struct list names, texts;
    size_t bytes, count;
    double deadline;
};

char *file_access_path(const char *path)
{
    struct list env = {0};
    char *result = mnt_folders_have(path) ? mnt_from_view(path) : NULL;
    if (path_inside(path, "~"))
        shell_environment(&env, false);
    for (size_t i = 0; i < env.count; i++)
        if (starts_with(env.items[i], "HOME="))
            result = xformat("%s%s", env.items[i] + strlen("HOME="), path + 1);
    list_release(&env);
    if (result)
        return result;
    return xstrdup(*path ? path : ".");
}

static char *real_path(const char *path)
{
    char *real = realpath(*path ? path : ".", NULL);
    if (real)
        return real;
    if (!*path || streq(path, "/"))
        return xstrdup(path);
    char *parent = path_parent(path), *above = real_path(parent);
    real = path_join(above, path_name(path));
    free(parent);
    free(above);
    return real;
}

char *file_access_real_path(const char *path)
{
    char *system_path = file_access_path(path), *real = real_path(system_path);
    free(system_path);
    return real;
}

static void send_found(struct search *s, enum found_kind kind, const char *path, const char *bytes,
                       size_t size)
{
    struct buf out = {0};
    frame_put_number(&out, kind);
    frame_put_text(&out, path);
    frame_put_bytes(&out, bytes, size);
    if (file_write_all(STDOUT_FILENO, out.data, out.size) < 0)
        _exit(1);
    s->bytes += out.size;
    s->count++;
    buf_release(&out);
}

static void send_text(struct search *s, enum found_kind kind, const char *path, const char *text)
{
    send_found(s, kind, path, text, strlen(text));
}

static bool has_wanted_text(const struct search *s, const struct buf *content)
{
    const char *bytes = buf_text(content);
    /* A UTF-16 file cannot be searched here, so it is always sent. */
    bool is_utf16 =
        starts_with(bytes, "\xff\xfe") || memmem(bytes, MIN(content->size, 4), "\xfe\xff", 2);
    if (!s->texts.count || is_utf16)
        return true;
    bool has = false;
    char *lower = xmemdup(bytes, content->size);
    for (size_t i = 0; i < content->size; i++)
        lower[i] = (char)tolower((uint8_t)lower[i]);
    for (size_t i = 0; !has && i < s->texts.count; i++)
        has = memmem(lower, content->size, s->texts.items[i], strlen(s->texts.items[i]));
    free(lower);
    return has;
}

/* `path` is as the request spells it, and `system_path` is its expansion. A file that the request
 * names directly is sent whatever it contains. */
static void send_content(struct search *s, const char *path, const char *system_path, mode_t mode,
                         bool is_named)
{
    struct buf content = {0};
    if (file_read_at(AT_FDCWD, system_path, O_NONBLOCK, MAX_OUTPUT_LOG, &content) < 0) {
        send_text(s, FOUND_ERROR, path,
                  errno == EFBIG ? "it is larger than 64 MiB" : strerror(errno));
    } else if (is_named || has_wanted_text(s, &content)) {
        s->hit_limit |= s->bytes + content.size > FETCH_MAX_BYTES;
        if (!s->hit_limit)
            send_found(s, mode & 0100 ? FOUND_EXECUTABLE : FOUND_FILE, path, buf_text(&content),
                       content.size);
    }
    buf_release(&content);
}

static bool has_wanted_name(const struct search *s, const char *name)
{
    for (size_t i = 0; i < s->names.count; i++)
        if (wildcard_match(s->names.items[i], name))
            return true;
    return !s->names.count;
}

static void search_folder(struct search *s, const char *path, const char *system_path,
                          size_t depth);

static void search_name(struct search *s, const char *path, const char *system_path, size_t depth)
{
    struct stat status, target;
    if (lstat(system_path, &status) < 0)
        return;
    if (S_ISLNK(status.st_mode) && s->follows_links && stat(system_path, &target) == 0)
        status = target;
    if (S_ISDIR(status.st_mode) && !depth) {
        send_text(s, FOUND_FOLDER, path, "");
    } else if (S_ISDIR(status.st_mode)) {
        bool is_skipped =
            streq(path_name(path), ".git") || streq(path, "/proc") || streq(path, "/sys");
        if (!is_skipped)
            search_folder(s, path, system_path, depth);
    } else if (has_wanted_name(s, path_name(path)) && !s->wants_content) {
        send_text(s, FOUND_FILE, path, "");
    } else if (has_wanted_name(s, path_name(path)) && S_ISREG(status.st_mode)) {
        send_content(s, path, system_path, status.st_mode, false);
    }
}

static void search_folder(struct search *s, const char *path, const char *system_path, size_t depth)
{
    struct list names = {0};
    int fd = open(system_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || folder_list(fd, &names) < 0)
        send_text(s, FOUND_ERROR, path, strerror(errno));
    close_fd(&fd);
    for (size_t i = 0; i < names.count && !s->hit_limit; i++) {
        char *inner = path_join(path, names.items[i]);
        char *inner_system_path = path_join(system_path, names.items[i]);
        s->hit_limit = s->count >= FETCH_MAX_FILES || s->bytes > FETCH_MAX_BYTES ||
                       clock_steady() > s->deadline;
        if (!s->hit_limit)
            search_name(s, inner, inner_system_path, depth - 1);
        free(inner);
        free(inner_system_path);
    }
    list_release(&names);
}

static void send_real_path(struct search *s, const char *path)
{
    char *workspace = real_path("."), *real = file_access_real_path(path);
    const char *shown = path_inside(real, workspace) ? path_inside(real, workspace) : real;
    char *in_view = mnt_folders_have(MNT_IN_VIEW) ? mnt_to_view(real) : NULL;
    if (!streq(or_default(in_view, shown), path))
        send_text(s, FOUND_REAL_PATH, path, or_default(in_view, shown));
    free(in_view);
    free(workspace);
    free(real);
}

static void search_path(struct search *s, const char *path, size_t depth)
{
    struct stat status;
    char *system_path = file_access_path(path);
    send_real_path(s, path);
    if (stat(system_path, &status) < 0) {
        if (errno != ENOENT)
            send_text(s, FOUND_ERROR, path, strerror(errno));
    } else if (S_ISREG(status.st_mode)) {
        send_content(s, path, system_path, status.st_mode, true);
    } else if (S_ISDIR(status.st_mode)) {
        send_text(s, FOUND_FOLDER, path, "");
        if (depth)
            search_folder(s, path, system_path, depth);
    } else {
        send_text(s, FOUND_ERROR, path, "it is a device, a pipe or a socket");
    }
    free(system_path);
}

int file_access_read_main(struct frame *request)
{
    struct search s = {.deadline = clock_steady() + FETCH_MAX_S};
    struct list paths = {0};
    char total[24];
    frame_list(request, &paths, SIZE_MAX);
    size_t depth = (size_t)frame_number(request);
    s.wants_content = frame_number(request);
    s.follows_links = depth <= MAX_DEPTH_WITH_LINKS;
    frame_list(request, &s.names, SIZE_MAX);
    frame_list(request, &s.texts, SIZE_MAX);
    for (size_t i = 0; i < paths.count; i++)
        search_path(&s, paths.items[i], depth);
    if (s.hit_limit)
        send_text(&s, FOUND_LIMIT_REACHED, "", "");
    snprintf(total, sizeof total, "%zu", s.bytes);
    send_text(&s, FOUND_END, "", total);
    list_release(&paths);
    list_release(&s.names);
    list_release(&s.texts);
    return 0;
}
