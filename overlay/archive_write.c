#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "overlay/archive.h"
#include "overlay/blob_reader.h"
#include "overlay/compression.h"

#define DOS_DATE_1980_01_01 ((1 << 5) | 1)
#define MANIFEST_LEVEL 6
#define MAX_UNWRITTEN_BYTES (256 * KIB)

struct writer {
    struct draft draft;
    /* libzip writes a header field by field, and again once it knows the entry's size. */
    struct buf unwritten;
    size_t start;    /* where `unwritten` belongs in the file */
    size_t position; /* of libzip's next write: within `unwritten`, or at its end */
    struct blobs *blobs;
    struct error failure;
    /* libzip reads one entry at a time, so one reader serves them all. */
    struct blob_reader *reader;
    struct buf piece;
    size_t offset;
};

struct source {
    struct writer *writer;
    const struct entry *entry;
};

/* Answers libzip's ZIP_SOURCE_ERROR. The real cause is in the writer's `failure`. */
static zip_int64_t report_error(void *data)
{
    memcpy(data, (int[]){ZIP_ER_WRITE, 0}, 2 * sizeof(int));
    return 2 * sizeof(int);
}

static zip_int64_t report_size(zip_stat_t *status, zip_uint64_t size)
{
    zip_stat_init(status);
    status->size = size;
    status->valid = ZIP_STAT_SIZE;
    return sizeof *status;
}

static zip_int64_t open_entry(struct writer *w, const struct entry *entry)
{
    w->offset = 0;
    buf_resize(&w->piece, 0);
    blob_reader_close(w->reader);
    w->reader = blobs_open(w->blobs, &entry->hash, entry->size, &w->failure);
    return w->reader ? 0 : -1;
}

static zip_int64_t read_entry(struct writer *w, void *data, size_t size)
{
    if (w->offset == w->piece.size) {
        w->offset = 0;
        buf_resize(&w->piece, 0);
        if (blob_reader_fill(w->reader, &w->piece, 1, &w->failure) < 0)
            return -1;
    }
    size = MIN(size, w->piece.size - w->offset);
    memcpy(data, buf_text(&w->piece) + w->offset, size);
    w->offset += size;
    return (zip_int64_t)size;
}

static zip_int64_t entry_source(void *context, void *data, zip_uint64_t size, zip_source_cmd_t what)
{
    struct source *source = context;
    struct writer *w = source->writer;
    switch (what) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT:
        return report_size(data, source->entry->size);
    case ZIP_SOURCE_OPEN:
        return open_entry(w, source->entry);
    case ZIP_SOURCE_READ:
        return read_entry(w, data, size);
    case ZIP_SOURCE_ERROR:
        return report_error(data);
    case ZIP_SOURCE_FREE:
        free(source);
        return 0;
    default:
        return 0;
    }
}

/* Writes out what is buffered, and continues at `position`. */
static int flush_and_seek(struct writer *w, size_t position)
{
    if (file_write_paced(w->draft.fd, buf_text(&w->unwritten), w->unwritten.size) < 0 ||
        lseek(w->draft.fd, (off_t)position, SEEK_SET) < 0)
        return error_errno(&w->failure, "cannot write %s", w->draft.path);
    buf_resize(&w->unwritten, 0);
    w->start = position;
    w->position = position;
    return 0;
}

static int write_draft(struct writer *w, const char *bytes, size_t size)
{
    size_t at = w->position - w->start, replaced = MIN(size, w->unwritten.size - at);
    if (replaced)
        memcpy(w->unwritten.data + at, bytes, replaced);
    buf_add(&w->unwritten, bytes + replaced, size - replaced);
    w->position += size;
    return w->unwritten.size > MAX_UNWRITTEN_BYTES ? flush_and_seek(w, w->position) : 0;
}

static int seek_draft(struct writer *w, const zip_source_args_seek_t *seek)
{
    size_t position = (size_t)seek->offset;
    if (seek->whence != SEEK_SET)
        return error_set(&w->failure, ERR_FAILED, NULL, "libzip made a relative seek");
    if (position < w->start || position > w->start + w->unwritten.size)
        return flush_and_seek(w, position);
    w->position = position;
    return 0;
}

/* libzip writes through this to our draft, because it never syncs its own temporary files and
 * leaves them behind after a crash. */
static zip_int64_t draft_source(void *context, void *data, zip_uint64_t size, zip_source_cmd_t what)
{
    struct writer *w = context;
    switch (what) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT:
        return report_size(data, 0);
    case ZIP_SOURCE_WRITE:
        return write_draft(w, data, size) < 0 ? -1 : (zip_int64_t)size;
    case ZIP_SOURCE_SEEK_WRITE:
        return seek_draft(w, data);
    case ZIP_SOURCE_TELL_WRITE:
        return (zip_int64_t)w->position;
    case ZIP_SOURCE_COMMIT_WRITE:
        return flush_and_seek(w, w->position);
    case ZIP_SOURCE_ERROR:
        return report_error(data);
    default:
        return 0;
    }
}

static int add_member(zip_t *zip, const char *name, uint32_t mode, int level, zip_source_t *source)
{
    zip_int64_t added = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_GUESS) : -1;
    if (added < 0) {
        zip_source_free(source);
        return -1;
    }
    zip_uint64_t index = (zip_uint64_t)added;
    uint32_t attributes = (mode == MODE_LINK ? MODE_LINK | 0777 : mode) << 16;
    /* zip_file_set_mtime would make the bytes depend on the time zone. */
    return zip_file_set_dostime(zip, index, 0, DOS_DATE_1980_01_01, 0) |
           zip_file_set_external_attributes(zip, index, 0, ZIP_OPSYS_UNIX, attributes) |
           zip_set_file_compression(zip, index, level ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                    (zip_uint32_t)level);
}

static int add_entry(zip_t *zip, struct writer *w, const char *name, uint32_t mode,
                     const struct entry *entry)
{
    struct source *source = NEW(struct source);
    *source = (struct source){w, entry};
    return add_member(zip, name, mode, compression_level(w->blobs, entry),
                      zip_source_function(zip, entry_source, source));
}

static int add_all(zip_t *zip, struct writer *w, const struct overlay *overlay,
                   const struct buf *manifest)
{
    int result = add_member(zip, OVERLAY_MANIFEST, MODE_FILE, MANIFEST_LEVEL,
                            zip_source_buffer(zip, manifest->data, manifest->size, 0));
    for (size_t i = 0; result == 0 && i < tree_count(overlay->after); i++) {
        const struct entry *entry = tree_at(overlay->after, i);
        if (entry->mode)
            result = add_entry(zip, w, entry->path, entry->mode, entry);
    }
    struct map seen = {0};
    for (size_t i = 0; result == 0 && i < tree_count(overlay->before); i++) {
        const struct entry *entry = tree_at(overlay->before, i);
        char *name = xformat(OVERLAY_BEFORE "%s", hash_hex(&entry->hash).text);
        if (map_add(&seen, name))
            result = add_entry(zip, w, name, MODE_FILE, entry);
        free(name);
    }
    map_release(&seen, NULL);
    return result;
}

int archive_write(const char *path, const struct overlay *overlay, struct blobs *blobs,
                  struct error *err)
{
    struct writer w = {.blobs = blobs};
    if (draft_open(&w.draft, path, 0666, err) < 0)
        return -1;
    struct buf manifest = {0};
    cJSON *json = overlay_manifest(overlay);
    json_print_pretty(&manifest, json);
    cJSON_Delete(json);

    zip_source_t *target = zip_source_function_create(draft_source, &w, NULL);
    zip_t *zip = zip_open_from_source(target, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    int result = zip && add_all(zip, &w, overlay, &manifest) == 0 ? zip_close(zip) : -1;
    if (result == 0) {
        result = draft_commit(&w.draft, err);
    } else {
        if (w.failure.kind)
            *err = w.failure;
        else
            error_fill(err, ERR_FAILED, NULL, "cannot write %s: %s", path,
                       zip ? zip_strerror(zip) : "libzip did not start");
        zip_discard(zip);
        draft_discard(&w.draft);
    }
    buf_release(&manifest);
    blob_reader_close(w.reader);
    buf_release(&w.piece);
    buf_release(&w.unwritten);
    return result;
}
