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
#include "vm/guest/sync/mnt_folders.h"

/* This file in / shows that /memories and /skills belong to the guest rather than to the image. */
#define OWNERSHIP_MARKER ".reins-memory"
#define MAX_REPORT_BYTES (3 * MIB)

static const char *const folder_names[] = {"memories", "skills"};
static const char stores_folder[] = "mnt/memory";

/* The state of a file when the server last sent it or was last told about it. */
struct known_file {
    uint64_t version, sum;
    uint32_t mode; /* MODE_LINK for anything that cannot be stored */
    struct stat status;
    bool is_stat_reliable; /* `status` is old enough that any later write would change it */
    bool was_read;         /* a command has read it since the last report */
    bool was_sent;         /* the server has sent it in the current transfer */
    bool was_found;        /* the current scan has seen it */
};

static int root_fd = -1;
static struct sync_state {
    bool is_active, has_more;
    struct map known;
    struct list folders;
    struct buf items;
    size_t count;
    /* The part of `items` that belongs to the last call's answer. */
    size_t answer_bytes, answer_count;
    bool answer_has_more;
} state;

static int open_folder(const char *path)
{
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, fd = openat(root_fd, path, flags);
    if (fd < 0 && errno == EACCES && fchmodat(root_fd, path, 0755, 0) == 0)
        fd = openat(root_fd, path, flags);
    return fd;
}

/* Creates the folder if necessary, and returns how many entries it had, or -1. With `empties`, it
 * also removes them. */
static long count_entries(const char *name, bool empties)
{
    struct list names = {0};
    mkdirat(root_fd, name, 0755);
    int fd = open_folder(name);
    long count = fd >= 0 && folder_list(fd, &names) == 0 ? (long)names.count : -1;
    for (size_t i = 0; empties && i < names.count; i++)
        folder_remove_at(fd, names.items[i]);
    close_fd(&fd);
    list_release(&names);
    return count;
}

/* Without the setting "mnt", a machine's own /mnt/memory is not ours to touch. */
static bool can_hold_stores(void)
{
    return root_fd == guest.folder_fd || mnt_folders_are_on();
}

void memory_sync_clear(void)
{
    if (can_hold_stores())
        count_entries(stores_folder, true);
    for (size_t i = 0; i < COUNT(folder_names); i++)
        count_entries(folder_names[i], true);
    memory_watch_stop();
    map_release(&state.known, free);
    list_release(&state.folders);
    buf_release(&state.items);
    state = (struct sync_state){0};
}

/* Returns true if /memories and /skills can be used: they are ours already, or are empty and
 * writable. */
static bool claim_root_folder(void)
{
    root_fd = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (faccessat(root_fd, OWNERSHIP_MARKER, F_OK, 0) == 0)
        return true;
    for (size_t i = 0; i < COUNT(folder_names); i++)
        if (count_entries(folder_names[i], false) != 0 ||
            faccessat(root_fd, folder_names[i], W_OK, 0) < 0)
            return false;
    /* This fails in a sandbox, whose root is read-only, but a sandbox does not need the marker. */
    file_create_at(root_fd, OWNERSHIP_MARKER, 0644, "", 0);
    return true;
}

void memory_sync_start(void)
{
    if (!guest.memory_root || !claim_root_folder()) {
        close_fd(&root_fd);
        root_fd = guest.folder_fd;
        guest.memory_root = guest.folder;
    }
    memory_sync_clear();
}

/* Adds a file to the report. Returns false if the report is full, in which case the file is checked
 * again for the next one. */
static bool add_item(const char *path, struct known_file *known, unsigned flags, uint32_t mode,
                     const struct buf *bytes)
{
    if (state.count == MAX_MEMORY_SYNC_ITEMS ||
        state.items.size + strlen(path) + bytes->size > MAX_REPORT_BYTES) {
        state.has_more |= flags & MEMORY_FILE_CHANGED;
        return false;
    }
    frame_put_text(&state.items, path);
    frame_put_number(&state.items, known ? known->version : 0);
    frame_put_number(&state.items, flags | (known && known->was_read ? MEMORY_FILE_READ : 0));
    frame_put_number(&state.items, mode);
    frame_put_bytes(&state.items, buf_text(bytes), bytes->size);
    state.count++;
    if (known)
        known->was_read = false;
    return true;
}

static struct known_file *remember(const char *path, uint32_t mode, uint64_t sum,
                                   const struct stat *status)
{
    struct known_file *known = map_get(&state.known, path);
    if (!known) {
        known = NEW(struct known_file);
        map_put(&state.known, path, known);
    }
    known->mode = mode;
    known->sum = sum;
    known->status = *status;
    known->is_stat_reliable =
        !stamp_is_recent(nanoseconds(status->st_ctim), clock_nanoseconds(CLOCK_REALTIME));
    return known;
}

static bool is_untouched(const struct known_file *known, const struct stat *status)
{
    return known && known->is_stat_reliable && known->status.st_ino == status->st_ino &&
           known->status.st_size == status->st_size &&
           nanoseconds(known->status.st_ctim) == nanoseconds(status->st_ctim);
}

static void check_file(const char *path, const struct stat *status)
{
    struct known_file *known = map_get(&state.known, path);
    if (known)
        known->was_found = true;
    if (is_untouched(known, status))
        return;
    struct buf bytes = {0};
    uint32_t mode = mode_from_stat(status->st_mode);
    if (!S_ISREG(status->st_mode) ||
        file_read_at(root_fd, path, O_NOFOLLOW | O_NONBLOCK, LIMIT_MEMORY_FILE, &bytes) < 0) {
        mode = MODE_LINK;
        buf_release(&bytes);
    }
    uint64_t sum = checksum(CHECKSUM_START, buf_text(&bytes), bytes.size);
    /* If reads cannot be observed, assume that the file was read before it was changed. */
    unsigned flags = MEMORY_FILE_CHANGED | (memory_watch_has_failed() ? MEMORY_FILE_READ : 0);
    if ((known && known->mode == mode && known->sum == sum) ||
        add_item(path, known, flags, mode, &bytes))
        remember(path, mode, sum, status)->was_found = true;
    buf_release(&bytes);
}

/* A folder that is nested too deeply is treated as a file that cannot be stored. */
static bool is_folder(const char *path, const struct stat *status)
{
    return S_ISDIR(status->st_mode) && strlen(path) + 256 <= MAX_MEMORY_SYNC_PATH;
}

static void scan_folder(const char *folder)
{
    struct list names = {0};
    int fd = open_folder(folder);
    if (state.known.count && fd >= 0)
        memory_watch_add(fd, folder);
    folder_list(fd, &names);
    close_fd(&fd);
    for (size_t i = 0; !state.has_more && i < names.count; i++) {
        struct stat status;
        char *path = path_join(folder, names.items[i]);
        bool exists = fstatat(root_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
        if (exists && is_folder(path, &status))
            scan_folder(path);
        else if (exists)
            check_file(path, &status);
        free(path);
    }
    list_release(&names);
}

/* Checks one path. A deletion is reported only if the file is known to be gone, never if stat
 * merely failed. */
static void check_path(const char *path)
{
    struct stat status;
    struct known_file *known = map_get(&state.known, path);
    bool exists = fstatat(root_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool is_gone = exists ? is_folder(path, &status) : errno == ENOENT || errno == ENOTDIR;
    if (exists && !is_gone)
        check_file(path, &status);
    else if (is_gone && known && add_item(path, known, MEMORY_FILE_CHANGED, 0, &(struct buf){0}))
        free(map_remove(&state.known, path));
}

static bool has_stores(void)
{
    return can_hold_stores() && list_has(&state.folders, MNT_MEMORY);
}

static void make_folders(void)
{
    if (has_stores())
        mkdirat(root_fd, "mnt", 0755);
    for (size_t i = 0; i < state.folders.count; i++)
        if (has_stores() || !path_inside(state.folders.items[i], MNT_MEMORY))
            mkdirat(root_fd, state.folders.items[i] + 1, 0755);
}

static void scan_all(void)
{
    struct list missing = {0};
    state.has_more = false;
    make_folders();
    for (size_t i = 0; i < COUNT(folder_names); i++)
        scan_folder(folder_names[i]);
    if (has_stores())
        scan_folder(stores_folder);
    MAP_EACH(item, &state.known) {
        struct known_file *known = item->value;
        if (!known->was_found)
            list_add(&missing, item->key);
        known->was_found = false;
    }
    for (size_t i = 0; i < missing.count; i++)
        check_path(missing.items[i]);
    list_release(&missing);
}

static void note_read(const char *path)
{
    struct known_file *known = map_get(&state.known, path);
    if (known && known->version)
        known->was_read = true;
}

static void report_read(const char *path, struct known_file *known)
{
    if (known && known->was_read)
        add_item(path, known, 0, 0, &(struct buf){0});
}

/* Removes a path and any parents that become empty, without following symlinks that a command may
 * have planted. */
static void remove_path(const char *path)
{
    free(map_remove(&state.known, path));
    char *rest = xstrdup(path);
    for (bool is_first = true; strchr(rest, '/'); is_first = false) {
        int parent = folder_open_parent(root_fd, rest, false);
        if (parent >= 0 && is_first && fchmod(parent, 0755) == 0)
            folder_remove_at(parent, path_name(rest));
        else if (parent >= 0)
            unlinkat(parent, path_name(rest), AT_REMOVEDIR);
        close_fd(&parent);
        *strrchr(rest, '/') = '\0';
    }
    free(rest);
}

static struct known_file *write_file(const char *path, uint32_t mode, const char *bytes,
                                     size_t size)
{
    struct stat status;
    const char *name = path_name(path);
    mode_t permissions = mode & (path_inside(path, "skills") ? 0555 : 0755);
    int parent = folder_open_parent(root_fd, path, true);
    bool written = parent >= 0 && fchmod(parent, 0755) == 0 &&
                   folder_remove_at(parent, name) == 0 &&
                   file_create_at(parent, name, permissions, bytes, size) == 0 &&
                   fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    close_fd(&parent);
    if (written)
        return remember(path, mode, checksum(CHECKSUM_START, bytes, size), &status);
    /* On a full disk, a half-written file must not be mistaken for a command's change. */
    remove_path(path);
    return NULL;
}

/* Handles MEMORY_FILE. Any change by a background process is reported before the file is replaced.
 * If the content is already the same, the file is left alone, because it may be open. */
static void receive_file(struct frame *frame)
{
    char *path = frame_text(frame);
    uint64_t version = frame_number(frame);
    uint32_t mode = (uint32_t)frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (path_inside(path, stores_folder) && !can_hold_stores()) {
        free(path);
        return;
    }
    struct known_file *known = map_get(&state.known, path);
    if (!known || known->mode != mode || known->sum != checksum(CHECKSUM_START, bytes, size)) {
        check_path(path);
        report_read(path, map_get(&state.known, path));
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

/* Handles MEMORY_END. After a full transfer, files that the server did not send are removed. */
static void receive_end(struct frame *frame)
{
    struct list unsent = {0}, folders = {0};
    bool is_full_transfer = frame_number(frame);
    frame_list(frame, &folders, SIZE_MAX);
    MAP_EACH(item, &state.known)
        if (is_full_transfer && !((struct known_file *)item->value)->was_sent)
            list_add(&unsent, item->key);
    for (size_t i = 0; i < unsent.count; i++)
        remove_path(unsent.items[i]);
    for (size_t i = 0; i < state.folders.count; i++)
        if (!list_has(&folders, state.folders.items[i]))
            unlinkat(root_fd, state.folders.items[i] + 1, AT_REMOVEDIR);
    list_release(&state.folders);
    list_release(&unsent);
    state.folders = folders;
    memory_sync_reset();
    scan_all();
}

void memory_sync_receive(struct frame *frame)
{
    if (!state.is_active)
        memory_sync_clear();
    state.is_active = true;
    memory_watch_drain(note_read);
    if (frame->type == FRAME_MEMORY_FILE)
        receive_file(frame);
    else
        receive_end(frame);
    memory_watch_drain(NULL);
}

void memory_sync_reset(void)
{
    MAP_EACH(item, &state.known)
        ((struct known_file *)item->value)->was_sent = false;
}

void memory_sync_scan(void)
{
    if (!state.is_active)
        return;
    bool has_reads = memory_watch_drain(note_read);
    if (memory_watch_take_changed() || state.has_more) {
        scan_all();
        memory_watch_drain(NULL);
        has_reads = true;
    }
    if (has_reads)
        MAP_EACH(item, &state.known)
            report_read(item->key, item->value);
    state.answer_bytes = state.items.size;
    state.answer_count = state.count;
    state.answer_has_more = state.has_more;
}

void memory_sync_send_report(uint32_t stream)
{
    if (!state.answer_count)
        return;
    size_t mark = frame_begin(&guest.out, FRAME_MEMORY_REPORT, stream, guest.epoch);
    frame_put_number(&guest.out, state.answer_has_more);
    frame_put_number(&guest.out, state.answer_count);
    buf_add(&guest.out, state.items.data, state.answer_bytes);
    frame_end(&guest.out, mark);
}

void memory_sync_acknowledge(void)
{
    buf_drop_front(&state.items, state.answer_bytes);
    state.count -= state.answer_count;
    state.answer_bytes = 0;
    state.answer_count = 0;
}
