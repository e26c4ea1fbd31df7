#include "overlay/git/history_scan.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/credential_files.h"
#include "base/limits.h"
#include "overlay/blob_reader.h"

#define BATCH_BYTES (32 * MIB)
/* A larger blob is searched in a temporary file. */
#define MAX_LOADED_BLOB (8 * MIB)
#define LARGE_BLOB_FILE "large-blob"

/* Parses "ID TYPE SIZE" in place. Returns false for "ID missing". */
static bool parse_header(char *line, struct history_object *object)
{
    *object = (struct history_object){.id = strsep(&line, " ")};
    const char *type = strsep(&line, " ");
    if (!line)
        return false;
    object->type = (char)(streq(type, "tag") ? 'g' : *type);
    object->size = strtoull(line, NULL, 10);
    return true;
}

/* Reads objects in batches of about BATCH_BYTES, to bound the memory that is used. */
struct object_reader {
    struct git git;
    void (*visit)(void *context, const struct history_object *object);
    void *context;
    struct buf ids;
    size_t bytes;
};

static int read_batch(struct object_reader *r, struct error *err)
{
    struct buf output = {0};
    r->git.input = buf_text(&r->ids);
    int result = git_run(&r->git, &output, err, "cat-file", "--batch", "--buffer", NULL);
    for (size_t at = 0; result == 0 && at < output.size;) {
        struct history_object object;
        char *rest = output.data + at, *header = strsep(&rest, "\n");
        if (!rest || !parse_header(header, &object) ||
            object.size >= output.size - (size_t)(rest - output.data)) {
            result = error_set(err, ERR_FAILED, NULL, "the object %.64s is corrupt", header);
            break;
        }
        object.bytes = rest;
        r->visit(r->context, &object);
        at = (size_t)(rest - output.data) + object.size + 1;
    }
    buf_release(&output);
    buf_release(&r->ids);
    r->bytes = 0;
    return result;
}

static int read_objects(const struct git *git, const char *ids, const char *types, size_t max_blob,
                        void (*visit)(void *context, const struct history_object *object),
                        void *context, struct error *err)
{
    struct object_reader r = {.git = *git, .visit = visit, .context = context};
    struct buf headers = {0};
    if (!*ids)
        return 0;
    r.git.input = ids;
    int result = git_run(&r.git, &headers, err, "cat-file", "--batch-check", "--buffer", NULL);
    for (char *rest = headers.data, *line; result == 0 && (line = strsep(&rest, "\n"));) {
        struct history_object object;
        if (!parse_header(line, &object))
            continue;
        if (!strchr(types, object.type) ||
            object.size > (object.type == 'b' ? max_blob : LIMIT_FILE)) {
            visit(context, &object);
            continue;
        }
        buf_printf(&r.ids, "%s\n", object.id);
        r.bytes += object.size + 100; /* with room for its header */
        if (r.bytes >= BATCH_BYTES)
            result = read_batch(&r, err);
    }
    if (result == 0 && r.ids.size)
        result = read_batch(&r, err);
    buf_release(&r.ids);
    buf_release(&headers);
    return result;
}

int history_read_objects(const struct git *git, const char *ids, const char *types,
                         void (*visit)(void *context, const struct history_object *object),
                         void *context, struct error *err)
{
    return read_objects(git, ids, types, LIMIT_FILE, visit, context, err);
}

struct scan {
    const struct secret_finder *secrets;
    struct history_findings *findings;
    struct list large_blobs;
};

static void scan_object(void *context, const struct history_object *object)
{
    struct scan *scan = context;
    struct history_findings *findings = scan->findings;
    findings->bytes += object->size;
    if (object->type == 't')
        return;
    if (object->type == 'g')
        buf_printf(&findings->tags, "%s\n", object->id);
    if (object->type == 'b' && !object->bytes && object->size <= LIMIT_FILE) {
        list_add(&scan->large_blobs, object->id);
        return;
    }
    /* An object that is too large to search is treated as a secret. */
    bool is_secret =
        !object->bytes || secret_finder_finds(scan->secrets, object->bytes, object->size);
    if (object->type != 'b')
        findings->has_secret_message |= is_secret;
    else if (is_secret)
        map_add(&findings->secrets, object->id);
    else if (credential_content(object->bytes, object->size))
        map_add(&findings->keys, object->id);
}

static int search_file(const struct scan *scan, const char *id, int fd, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot read the object %s", id);
    struct file_range file = {.name = id, .size = (size_t)status.st_size, .fd = fd};
    int found = 0;
    if (scan->secrets->found)
        found = blob_reader_search(blob_reader_of_file(&file), scan->secrets->max_length,
                                   scan->secrets->found, err);
    if (found > 0)
        map_add(&scan->findings->secrets, id);
    if (found)
        return MIN(found, 0);
    found =
        blob_reader_search(blob_reader_of_file(&file), CREDENTIAL_OVERLAP, credential_content, err);
    if (found > 0)
        map_add(&scan->findings->keys, id);
    return MIN(found, 0);
}

static int scan_large_blob(const struct history_task *task, const struct scan *scan, const char *id,
                           struct error *err)
{
    struct git git = task->git;
    git.output_fd =
        openat(task->folder_fd, LARGE_BLOB_FILE, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (git.output_fd < 0)
        return error_errno(err, "cannot write in %s", task->folder);
    unlinkat(task->folder_fd, LARGE_BLOB_FILE, 0);
    int result = git_run(&git, NULL, err, "cat-file", "blob", id, NULL);
    if (result == 0)
        result = search_file(scan, id, git.output_fd, err);
    close(git.output_fd);
    return result;
}

int history_scan(const struct history_task *task, const struct buf *listing,
                 struct history_findings *findings, struct error *err)
{
    struct scan scan = {.secrets = &task->request->secrets, .findings = findings};
    struct buf ids = {0};
    for (const char *line = buf_text(listing); *line; line += *line == '\n') {
        buf_add(&ids, line, strcspn(line, " \n"));
        buf_putc(&ids, '\n');
        line = strchrnul(line, '\n');
    }
    int result =
        read_objects(&task->git, buf_text(&ids), "bcg", MAX_LOADED_BLOB, scan_object, &scan, err);
    for (size_t i = 0; result == 0 && i < scan.large_blobs.count; i++)
        result = scan_large_blob(task, &scan, scan.large_blobs.items[i], err);
    list_release(&scan.large_blobs);
    buf_release(&ids);
    return result;
}

void history_findings_release(struct history_findings *findings)
{
    map_release(&findings->secrets, NULL);
    map_release(&findings->keys, NULL);
    buf_release(&findings->tags);
}
