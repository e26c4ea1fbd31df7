#include "vm/guest/sync/memory_sync.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/path.h"
#include "vm/guest/guest.h"
#include "vm/guest/sync/memory_watch.h"

/* Says that the two folders at the top are the guest's own, and not the image's. */
#define CLAIM ".reins-memory"
#define MAX_REPORT_BYTES (3 * MIB)

static const char *const roots[] = {"memories", "skills"};

/* A file as the server last sent it or was last told of it. */
struct known {
    uint64_t version, sum;
    uint32_t mode; /* MODE_LINK for anything that cannot be stored */
    struct stat status;
    bool is_settled, was_read, was_sent, was_found;
};

static int top = -1;
static struct mirror {
    bool is_active, has_more;
    struct map known;
    struct list folders;
    struct buf items;
    size_t count;
    size_t answer_bytes, answer_count; /* the part of the items that the last call's answer has */
    bool answer_has_more;
} mirror;

static int open_folder(const char *path)
{
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, fd = openat(top, path, flags);
    if (fd < 0 && errno == EACCES && fchmodat(top, path, 0755, 0) == 0)
        fd = openat(top, path, flags);
    return fd;
}

/* Gives how many names it has, or -1. With `empties`, it has none afterwards. */
static long visit_root(const char *root, bool empties)
{
    struct list names = {0};
    mkdirat(top, root, 0755);
    int fd = open_folder(root);
    long count = fd >= 0 && folder_list(fd, &names) == 0 ? (long)names.count : -1;
    for (size_t i = 0; empties && i < names.count; i++)
        folder_remove_at(fd, names.items[i]);
    close_fd(&fd);
    list_release(&names);
    return count;
}

void mirror_clear(void)
{
    for (size_t i = 0; i < COUNT(roots); i++)
        visit_root(roots[i], true);
    memory_watch_stop();
    map_release(&mirror.known, free);
    list_release(&mirror.folders);
    buf_release(&mirror.items);
    mirror = (struct mirror){0};
}

static bool claim_top(void)
{
    top = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (faccessat(top, CLAIM, F_OK, 0) == 0)
        return true;
    for (size_t i = 0; i < COUNT(roots); i++)
        if (visit_root(roots[i], false) != 0 || faccessat(top, roots[i], W_OK, 0) < 0)
            return false;
    file_create_at(top, CLAIM, 0644, "", 0); /* a box has no need of it, and no room */
    return true;
}

void mirror_start(void)
{
    if (!guest.top || !claim_top()) {
        close_fd(&top);
        top = guest.folder_fd;
        guest.top = guest.folder;
    }
    mirror_clear();
}

/* False if the report is full; then the file is looked at again for the next. */
static bool add_item(const char *path, struct known *known, unsigned flags, uint32_t mode,
                     const struct buf *bytes)
{
    if (mirror.count == MAX_MEMORY_SYNC_ITEMS ||
        mirror.items.size + strlen(path) + bytes->size > MAX_REPORT_BYTES) {
        mirror.has_more |= flags & MEMORY_FILE_CHANGED;
        return false;
    }
    frame_put_text(&mirror.items, path);
    frame_put_number(&mirror.items, known ? known->version : 0);
    frame_put_number(&mirror.items, flags | (known && known->was_read ? MEMORY_FILE_READ : 0));
    frame_put_number(&mirror.items, mode);
    frame_put_bytes(&mirror.items, buf_text(bytes), bytes->size);
    mirror.count++;
    if (known)
        known->was_read = false;
    return true;
}

static struct known *remember(const char *path, uint32_t mode, uint64_t sum,
                              const struct stat *status)
{
    struct known *known = map_get(&mirror.known, path);
    if (!known)
        map_put(&mirror.known, path, known = NEW(struct known));
    known->mode = mode;
    known->sum = sum;
    known->status = *status;
    known->is_settled =
        !stamp_is_recent(nanoseconds(status->st_ctim), clock_nanoseconds(CLOCK_REALTIME));
    return known;
}

static bool is_untouched(const struct known *known, const struct stat *status)
{
    return known && known->is_settled && known->status.st_ino == status->st_ino &&
           known->status.st_size == status->st_size &&
           nanoseconds(known->status.st_ctim) == nanoseconds(status->st_ctim);
}

static void look_at_file(const char *path, const struct stat *status)
{
    struct known *known = map_get(&mirror.known, path);
    if (known)
        known->was_found = true;
    if (is_untouched(known, status))
        return;
    struct buf bytes = {0};
    uint32_t mode = mode_from_stat(status->st_mode);
    if (!S_ISREG(status->st_mode) ||
        file_read_at(top, path, O_NOFOLLOW | O_NONBLOCK, LIMIT_MEMORY_FILE, &bytes) < 0) {
        mode = MODE_LINK;
        buf_release(&bytes);
    }
    uint64_t sum = checksum(CHECKSUM_START, buf_text(&bytes), bytes.size);
    /* Where reads cannot be seen, a change is taken to rest on one. */
    unsigned flags = MEMORY_FILE_CHANGED | (memory_watch_is_blind() ? MEMORY_FILE_READ : 0);
    if ((known && known->mode == mode && known->sum == sum) ||
        add_item(path, known, flags, mode, &bytes))
        remember(path, mode, sum, status)->was_found = true;
    buf_release(&bytes);
}

/* One that lies too deep is reported as a file that cannot be stored. */
static bool is_folder(const char *path, const struct stat *status)
{
    return S_ISDIR(status->st_mode) && strlen(path) + 256 <= MAX_MEMORY_SYNC_PATH;
}

static void look_in(const char *folder)
{
    struct list names = {0};
    int fd = open_folder(folder);
    if (mirror.known.count && fd >= 0)
        memory_watch_add(fd, folder);
    folder_list(fd, &names);
    close_fd(&fd);
    for (size_t i = 0; !mirror.has_more && i < names.count; i++) {
        struct stat status;
        char *path = path_join(folder, names.items[i]);
        bool is_there = fstatat(top, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
        if (is_there && is_folder(path, &status))
            look_in(path);
        else if (is_there)
            look_at_file(path, &status);
        free(path);
    }
    list_release(&names);
}

/* Only what is known to be gone counts, never what could not be looked at. */
static void look_at(const char *path)
{
    struct stat status;
    struct known *known = map_get(&mirror.known, path);
    bool is_there = fstatat(top, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool is_gone = is_there ? is_folder(path, &status) : errno == ENOENT || errno == ENOTDIR;
    if (is_there && !is_gone)
        look_at_file(path, &status);
    else if (is_gone && known && add_item(path, known, MEMORY_FILE_CHANGED, 0, &(struct buf){0}))
        free(map_remove(&mirror.known, path));
}

static void make_folders(void)
{
    for (size_t i = 0; i < mirror.folders.count; i++)
        mkdirat(top, mirror.folders.items[i] + 1, 0755);
}

static void look_everywhere(void)
{
    struct list missing = {0};
    mirror.has_more = false;
    make_folders();
    for (size_t i = 0; i < COUNT(roots); i++)
        look_in(roots[i]);
    MAP_EACH(item, &mirror.known) {
        struct known *known = item->value;
        if (!known->was_found)
            list_add(&missing, item->key);
        known->was_found = false;
    }
    for (size_t i = 0; i < missing.count; i++)
        look_at(missing.items[i]);
    list_release(&missing);
}

static void note_read(const char *path)
{
    struct known *known = map_get(&mirror.known, path);
    if (known && known->version)
        known->was_read = true;
}

static void report_read(const char *path, struct known *known)
{
    if (known && known->was_read)
        add_item(path, known, 0, 0, &(struct buf){0});
}

/* It leaves no empty folder behind, and follows no link that a command has put in the way. */
static void remove_path(const char *path)
{
    free(map_remove(&mirror.known, path));
    char *rest = xstrdup(path);
    for (bool is_first = true; strchr(rest, '/'); is_first = false) {
        int parent = folder_open_parent(top, rest, false);
        if (parent >= 0 && is_first && fchmod(parent, 0755) == 0)
            folder_remove_at(parent, path_name(rest));
        else if (parent >= 0)
            unlinkat(parent, path_name(rest), AT_REMOVEDIR);
        close_fd(&parent);
        *strrchr(rest, '/') = '\0';
    }
    free(rest);
}

static struct known *write_file(const char *path, uint32_t mode, const char *bytes, size_t size)
{
    struct stat status;
    const char *name = path_name(path);
    mode_t rights = mode & (path_inside(path, "skills") ? 0555 : 0755);
    int parent = folder_open_parent(top, path, true);
    bool written = parent >= 0 && fchmod(parent, 0755) == 0 &&
                   folder_remove_at(parent, name) == 0 &&
                   file_create_at(parent, name, rights, bytes, size) == 0 &&
                   fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    close_fd(&parent);
    if (written)
        return remember(path, mode, checksum(CHECKSUM_START, bytes, size), &status);
    /* On a full disk, half a file must not be taken for a command's change. */
    remove_path(path);
    return NULL;
}

/* What a process in the background has done to the file is reported before it is replaced. If the
 * server only confirms what it was told, the file stays, since it may be open. */
static void take_file(struct frame *frame)
{
    char *path = frame_text(frame);
    uint64_t version = frame_number(frame);
    uint32_t mode = (uint32_t)frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    struct known *known = map_get(&mirror.known, path);
    if (!known || known->mode != mode || known->sum != checksum(CHECKSUM_START, bytes, size)) {
        look_at(path);
        report_read(path, map_get(&mirror.known, path));
        known = mode ? write_file(path, mode, bytes, size) : NULL;
    }
    if (known) {
        known->version = version;
        known->was_sent = true;
    } else if (!mode) {
        remove_path(path);
    }
    free(path);
}

static void take_end(struct frame *frame)
{
    struct list unsent = {0}, folders = {0};
    bool is_whole = frame_number(frame);
    frame_list(frame, &folders, SIZE_MAX);
    MAP_EACH(item, &mirror.known)
        if (is_whole && !((struct known *)item->value)->was_sent)
            list_add(&unsent, item->key);
    for (size_t i = 0; i < unsent.count; i++)
        remove_path(unsent.items[i]);
    for (size_t i = 0; i < mirror.folders.count; i++)
        if (!list_has(&folders, mirror.folders.items[i]))
            unlinkat(top, mirror.folders.items[i] + 1, AT_REMOVEDIR);
    list_release(&mirror.folders);
    list_release(&unsent);
    mirror.folders = folders;
    mirror_reset();
    look_everywhere();
}

void mirror_receive(struct frame *frame)
{
    if (!mirror.is_active)
        mirror_clear();
    mirror.is_active = true;
    memory_watch_drain(note_read);
    (frame->type == FRAME_MEMORY_FILE ? take_file : take_end)(frame);
    memory_watch_drain(NULL);
}

void mirror_reset(void)
{
    MAP_EACH(item, &mirror.known)
        ((struct known *)item->value)->was_sent = false;
}

void mirror_scan(void)
{
    if (!mirror.is_active)
        return;
    bool has_reads = memory_watch_drain(note_read);
    if (memory_watch_take_stir() || mirror.has_more) {
        look_everywhere();
        memory_watch_drain(NULL);
        has_reads = true;
    }
    if (has_reads)
        MAP_EACH(item, &mirror.known)
            report_read(item->key, item->value);
    mirror.answer_bytes = mirror.items.size;
    mirror.answer_count = mirror.count;
    mirror.answer_has_more = mirror.has_more;
}

void mirror_send_report(uint32_t stream)
{
    if (!mirror.answer_count)
        return;
    size_t mark = frame_begin(&guest.out, FRAME_MEMORY_REPORT, stream, guest.epoch);
    frame_put_number(&guest.out, mirror.answer_has_more);
    frame_put_number(&guest.out, mirror.answer_count);
    buf_add(&guest.out, mirror.items.data, mirror.answer_bytes);
    frame_end(&guest.out, mark);
}

void mirror_acknowledge(void)
{
    buf_drop_front(&mirror.items, mirror.answer_bytes);
    mirror.count -= mirror.answer_count;
    mirror.answer_bytes = mirror.answer_count = 0;
}
