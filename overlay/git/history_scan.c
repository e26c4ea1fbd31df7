#include "overlay/git/history_scan.h"

#include "base/credential_files.h"
#include "base/limits.h"

#define BATCH_BYTES (32 * MIB)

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
        if (!parse_header(line, &object))
            continue;
        if (!strchr(types, object.type) || object.size > LIMIT_FILE) {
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
    const struct secret_finder *secrets;
    struct history_findings *findings;
};

static void scan_object(void *context, const struct history_object *object)
{
    const struct scan *scan = context;
    struct history_findings *findings = scan->findings;
    findings->bytes += object->size;
    if (object->type == 't')
        return;
    if (object->type == 'g')
        buf_printf(&findings->tags, "%s\n", object->id);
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

int history_scan(const struct history_task *task, const struct buf *listing,
                 struct history_findings *findings, struct error *err)
{
    struct scan scan = {&task->request->secrets, findings};
    struct buf ids = {0};
    for (const char *line = buf_text(listing); *line; line += *line == '\n') {
        buf_add(&ids, line, strcspn(line, " \n"));
        buf_putc(&ids, '\n');
        line = strchrnul(line, '\n');
    }
    int result = history_read_objects(&task->git, buf_text(&ids), "bcg", scan_object, &scan, err);
    buf_release(&ids);
    return result;
}

void history_findings_release(struct history_findings *findings)
{
    map_release(&findings->secrets, NULL);
    map_release(&findings->keys, NULL);
    buf_release(&findings->tags);
}
