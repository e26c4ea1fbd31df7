#include "overlay/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/map.h"
#include "base/path.h"
#include "overlay/stamp.h"

#define MAX_DEPTH 32

enum input_type { INPUT_FILE, INPUT_LINK, INPUT_EXISTENCE, INPUT_FOLDER };

/* Each record is followed by its path and a NUL. */
struct record {
    struct stamp stamp;
    uint64_t names; /* a folder's digest; see read_names */
    uint32_t mode;  /* 0 if the path does not exist */
    uint32_t type;
};

/* Fills in the stamp and the mode, as far as they matter for the record's type, and *changed with
 * the time of the last change. Returns false if the path cannot be examined. */
static bool examine(const char *path, struct record *record, int64_t *changed)
{
    struct stat status;
    if (fstatat(AT_FDCWD, path, &status, record->type == INPUT_LINK ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
    *changed = nanoseconds(status.st_ctim);
    record->mode = status.st_mode;
    if (record->type == INPUT_EXISTENCE)
        return true;
    if (record->type == INPUT_FOLDER || S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
        record->stamp = stamp_of(&status);
    else
        record->stamp.inode = status.st_ino;
    return true;
}

static void append(struct inputs *inputs, const struct record *record, const char *path)
{
    buf_add(&inputs->records, record, sizeof *record);
    buf_add(&inputs->records, path, strlen(path) + 1);
}

/* A missing file may have been removed just now. That shows in the nearest folder above it. */
static bool may_be_newly_missing(const struct inputs *inputs, const char *path)
{
    struct stat status;
    char *parent = path_parent(path);
    bool is_recent = true;
    if (stat(parent, &status) == 0)
        is_recent = stamp_is_recent(nanoseconds(status.st_ctim), inputs->began);
    else if (*parent && !streq(parent, path))
        is_recent = may_be_newly_missing(inputs, parent);
    free(parent);
    return is_recent;
}

static uint32_t add_path(struct inputs *inputs, const char *path, enum input_type type)
{
    struct record record = {.type = type};
    int64_t changed = 0;
    if (!examine(path, &record, &changed))
        inputs->is_unreliable = true;
    else if (!record.mode)
        inputs->is_unreliable |= may_be_newly_missing(inputs, path);
    else if (record.stamp.changed)
        inputs->is_unreliable |= stamp_is_recent(changed, inputs->began);
    append(inputs, &record, path);
    return record.mode;
}

static uint32_t add_file(struct inputs *inputs, const char *path)
{
    uint32_t mode = add_path(inputs, path, INPUT_LINK);
    return S_ISLNK(mode) ? add_path(inputs, path, INPUT_FILE) : mode;
}

void inputs_add_file(struct inputs *inputs, const char *path)
{
    add_file(inputs, path);
}

void inputs_add_file_in(struct inputs *inputs, const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    add_file(inputs, path);
    free(path);
}

void inputs_add_existence(struct inputs *inputs, const char *folder, const char *name)
{
    struct record record = {.type = INPUT_EXISTENCE};
    int64_t changed;
    char *path = path_join(folder, name);
    /* A path that may not be examined counts as missing, as it does for the caller. */
    examine(path, &record, &changed);
    append(inputs, &record, path);
    free(path);
}

/* Spreads each bit over the whole word, so that sums of similar names' checksums do not collide. */
static uint64_t scramble(uint64_t value)
{
    for (int round = 0; round < 3; round++)
        value = (value ^ value >> 32) * 0xd6e8feb86659fd93ULL;
    return value;
}

static unsigned char type_of(DIR *folder, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return IFTODT(status.st_mode);
    return entry->d_type;
}

/* Sets *digest to a sum over the folder's names and types, which does not depend on their order. */
static bool read_names(const char *path, uint64_t *digest, struct list *names)
{
    DIR *folder = opendir(path);
    *digest = 0;
    if (!folder)
        return false;
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder)); errno = 0) {
        const char *name = entry->d_name;
        unsigned char type = type_of(folder, entry);
        *digest += scramble(checksum(checksum(CHECKSUM_START, &type, 1), name, strlen(name)));
        if (names && !streq(name, ".") && !streq(name, ".."))
            list_take(names, xformat("%s%s", name, type == DT_DIR ? "/" : ""));
    }
    bool is_whole = !errno;
    closedir(folder);
    return is_whole;
}

void inputs_add_folder(struct inputs *inputs, const char *path, struct list *names)
{
    struct record record = {.type = INPUT_FOLDER};
    int64_t changed = inputs->began;
    if (!read_names(path, &record.names, names) || !examine(path, &record, &changed) ||
        stamp_is_recent(changed, inputs->began))
        inputs->is_unreliable = true;
    append(inputs, &record, path);
}

static void add_below(struct inputs *inputs, const char *path, int depth)
{
    struct list names = {0};
    inputs->is_unreliable |= depth > MAX_DEPTH;
    if (inputs->is_unreliable || !S_ISDIR(add_file(inputs, path)))
        return;
    inputs_add_folder(inputs, path, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *child = path_join(path, names.items[i]);
        add_below(inputs, child, depth + 1);
        free(child);
    }
    list_release(&names);
}

void inputs_add_recursively(struct inputs *inputs, const char *path)
{
    add_below(inputs, path, 0);
}

/* Updates the stamp of a folder that still has the same names, unless it may change again without
 * getting a new one. */
static bool is_current(const struct inputs *inputs, struct record *record, const char *path)
{
    struct record now = {.type = record->type, .names = record->names};
    int64_t changed = 0;
    if (!examine(path, &now, &changed) && record->type != INPUT_EXISTENCE)
        return false;
    if (memcmp(&now, record, sizeof now) == 0)
        return true;
    if (record->type != INPUT_FOLDER || now.mode != record->mode ||
        !read_names(path, &now.names, NULL) || now.names != record->names)
        return false;
    if (!stamp_is_recent(changed, inputs->began))
        *record = now;
    return true;
}

bool inputs_are_current(struct inputs *inputs, bool *was_updated)
{
    struct record record;
    for (size_t at = 0; at + sizeof record < inputs->records.size;) {
        char *stored = inputs->records.data + at, *path = stored + sizeof record;
        memcpy(&record, stored, sizeof record);
        if (!is_current(inputs, &record, path))
            return false;
        *was_updated |= memcmp(stored, &record, sizeof record) != 0;
        memcpy(stored, &record, sizeof record);
        at += sizeof record + strlen(path) + 1;
    }
    return true;
}
