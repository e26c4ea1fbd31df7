#include "overlay/place.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"

int place_stat(int root, const char *path, struct place *place, struct error *err)
{
    char *part = xstrdup(path), *slash = part;
    int found, result = 0;
    *place = (struct place){0};
    for (;; *slash++ = '/') {
        slash = strchr(slash, '/');
        if (slash)
            *slash = '\0';
        found = fstatat(root, part, &place->status, AT_SYMLINK_NOFOLLOW);
        if (found < 0 || !slash || !S_ISDIR(place->status.st_mode))
            break;
        place->folders_size = strlen(part);
    }
    if (found < 0 && errno != ENOENT) {
        result = error_errno(err, "cannot look at %s", part);
    } else if (found == 0 && slash) {
        place->blocker_size = strlen(part);
    } else if (found == 0) {
        place->exists = true;
        place->file.mode = mode_from_stat(place->status.st_mode);
    }
    free(part);
    return result;
}

int place_read(int root, const char *path, const struct entry *const known[2], struct blobs *blobs,
               struct place *place, struct error *err)
{
    struct entry *file = &place->file;
    if (place_stat(root, path, place, err) < 0)
        return -1;
    if (!file->mode)
        return 0;
    struct buf content = {0};
    int result = file_read_content(root, path, file->mode, &content);
    if (result < 0)
        error_fill_errno(err, "cannot read %s", path);
    file->size = (uint32_t)content.size;
    file->hash = hash_of(buf_text(&content), content.size);
    if (result == 0 && blobs && !entry_same(file, known[0]) && !entry_same(file, known[1]))
        result = blobs->put(blobs, &(struct blob){file->hash, content}, 1, err);
    buf_release(&content);
    return result;
}
