/* The results are cached in one file per repository. Its first line identifies the known secrets
 * and the clone's depth. Each other line is a mark and an object id: either a commit whose history
 * has been scanned (^), or a finding. */
#include "overlay/git/history_scan.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/credential_files.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"

#define BATCH_BYTES (32 * MIB)
#define MAX_TIPS 32

enum { MARK_TIP = '^', MARK_SECRET = 's', MARK_KEY = 'k', MARK_MESSAGE = 'm' };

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

int history_read_objects(const struct git *git, const char *ids, const char *types,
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
        if (!parse_header(line, &object) || !strchr(types, object.type))
            continue;
        if (object.size > LIMIT_FILE) {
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

struct scan {
    const struct history_pack *pack;
    struct list tips; /* scanned commits, oldest first, each with its mark */
    struct map found; /* the set of findings, each a mark and an id */
};

static void scan_object(void *context, const struct history_object *object)
{
    struct scan *scan = context;
    char mark = 0;
    /* An object that is too large to search is treated as a secret. */
    if (!object->bytes || secret_finder_finds(&scan->pack->secrets, object->bytes, object->size))
        mark = object->type == 'b' ? MARK_SECRET : MARK_MESSAGE;
    else if (object->type == 'b' && credential_content(object->bytes, object->size))
        mark = MARK_KEY;
    if (!mark)
        return;
    char *line = xformat("%c%s", mark, object->id);
    map_add(&scan->found, line);
    free(line);
}

static void load_scan_cache(struct scan *scan, const char *path, const char *stamp)
{
    struct buf text = {0};
    struct list lines = {0};
    file_read_at(AT_FDCWD, path, 0, 64 * MIB, &text);
    if (starts_with(buf_text(&text), stamp))
        list_split(&lines, text.data + strlen(stamp), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        if (*lines.items[i] == MARK_TIP)
            list_add(&scan->tips, lines.items[i]);
        else
            map_add(&scan->found, lines.items[i]);
    }
    list_release(&lines);
    buf_release(&text);
}

static void save_scan_cache(const struct scan *scan, const char *path, const char *stamp)
{
    struct buf text = {0};
    struct error err;
    buf_puts(&text, stamp);
    for (size_t i = scan->tips.count - MIN(scan->tips.count, MAX_TIPS); i < scan->tips.count; i++)
        buf_printf(&text, "%s\n", scan->tips.items[i]);
    MAP_EACH(item, &scan->found)
        buf_printf(&text, "%s\n", item->key);
    if (folder_make(scan->pack->stat_cache_folder, 0700, &err) < 0 ||
        file_replace(path, 0600, text.data, text.size, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot cache the scan of a git history");
    buf_release(&text);
}

/* Lists the objects that no earlier scan has read. If a commit that was scanned earlier no longer
 * exists, git fails, and all objects are listed. */
static void list_unread(const struct scan *scan, const struct history_objects *objects,
                        struct buf *ids)
{
    struct git git = scan->pack->git;
    struct buf input = {0}, newer = {0};
    struct error err;
    buf_puts(&input, buf_text(&objects->tips));
    for (size_t i = 0; i < scan->tips.count; i++)
        buf_printf(&input, "%s\n", scan->tips.items[i]);
    git.input = input.data;
    bool has_newer = scan->tips.count && !objects->is_partial;
    if (has_newer && git_run(&git, &newer, &err, "rev-list", "--objects", "--stdin", NULL) < 0) {
        log_failure(LOG_DEBUG, &err, "scanning the whole git history again");
        has_newer = false;
    }
    history_add_ids(ids, has_newer ? &newer : &objects->listing);
    buf_release(&input);
    buf_release(&newer);
}

static void collect_findings(const struct scan *scan, const struct history_objects *objects,
                             struct history_findings *findings)
{
    MAP_EACH(item, &scan->found) {
        if (*item->key == MARK_MESSAGE)
            findings->has_secret_message |= !!strstr(buf_text(&objects->listing), item->key + 1);
        else
            map_add(*item->key == MARK_KEY ? &findings->keys : &findings->secrets, item->key + 1);
    }
}

int history_scan(const struct history_pack *pack, const struct history_objects *objects,
                 struct history_findings *findings, struct error *err)
{
    struct scan scan = {.pack = pack};
    struct buf ids = {0};
    const char *source = pack->git.folder;
    char *path = xformat("%s/%016" PRIx64 ".history", pack->stat_cache_folder,
                         checksum(CHECKSUM_START, source, strlen(source)));
    char *stamp = xformat("%08x %" PRId64 "\n", pack->secrets.fingerprint, pack->shallow_time);
    load_scan_cache(&scan, path, stamp);
    list_unread(&scan, objects, &ids);
    int result = history_read_objects(&pack->git, buf_text(&ids), "bcg", scan_object, &scan, err);
    /* The scan of a partial clone is not cached, because the clone may fetch more of this commit's
     * history later. */
    if (result == 0 && !objects->is_partial) {
        list_take(&scan.tips, xformat("%c%s", MARK_TIP, pack->commit));
        save_scan_cache(&scan, path, stamp);
    }
    collect_findings(&scan, objects, findings);
    list_release(&scan.tips);
    map_release(&scan.found, NULL);
    buf_release(&ids);
    free(stamp);
    free(path);
    return result;
}

void history_findings_release(struct history_findings *findings)
{
    map_release(&findings->secrets, NULL);
    map_release(&findings->keys, NULL);
}
