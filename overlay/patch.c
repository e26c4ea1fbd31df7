#include "overlay/patch.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/blob_writer.h"
#include "overlay/git/libgit2.h"
#include "overlay/patch_stream.h"

/* libgit2 needs several times a file's size in memory, so a larger file is streamed. */
#define MAX_LOADED_BYTES (4 * MIB)
/* Comparing lines needs both versions in memory, so an edit of a larger text gets a binary hunk. */
#define MAX_COMPARED_BYTES (32 * MIB)

struct side {
    const struct entry *entry; /* NULL: no file */
    struct buf content;
    char id[GIT_OID_HEXSZ + 1];
};

enum purpose { FOR_GIT, FOR_JSON, FOR_STATS };

/* The part of the patch for one file. */
struct section {
    const char *path;
    struct side old, new;
    struct patch_output *output;
    struct buf *out; /* the output's text */
    size_t added, removed;
    enum purpose purpose;
    bool binary;
};

static int load_side(struct side *side, const struct entry *entry, struct blobs *blobs,
                     struct error *err)
{
    git_oid id = {{0}};
    side->entry = entry;
    buf_resize(&side->content, 0);
    if (side->entry) {
        if (blobs->get(blobs, &entry->hash, &side->content, err) < 0)
            return -1;
        git_odb_hash(&id, buf_text(&side->content), side->content.size, GIT_OBJECT_BLOB);
    }
    git_oid_tostr(side->id, sizeof side->id, &id);
    return 0;
}

static bool needs_binary_hunk(const struct section *s, const struct buf *content)
{
    const char *text = buf_text(content);
    return text_is_binary(text, content->size) ||
           (s->purpose == FOR_JSON &&
            (strlen(text) < content->size || !utf8_valid(text, content->size)));
}

static void write_header(struct section *s)
{
    uint32_t old = s->old.entry ? s->old.entry->mode : 0,
             new = s->new.entry ? s->new.entry->mode : 0;
    buf_puts(s->out, "diff --git ");
    path_quote(s->out, "a/", s->path);
    buf_putc(s->out, ' ');
    path_quote(s->out, "b/", s->path);
    buf_putc(s->out, '\n');
    if (!old)
        buf_printf(s->out, "new file mode %o\n", new);
    else if (!new)
        buf_printf(s->out, "deleted file mode %o\n", old);
    else if (old != new)
        buf_printf(s->out, "old mode %o\nnew mode %o\n", old, new);
    if (streq(s->old.id, s->new.id))
        return;
    buf_printf(s->out, "index %s..%s", s->old.id, s->new.id);
    if (old == new)
        buf_printf(s->out, " %o", new);
    buf_putc(s->out, '\n');
}

static void write_name(struct section *s, const char *mark, const char *prefix, struct side *side)
{
    buf_puts(s->out, mark);
    if (side->entry)
        path_quote(s->out, prefix, s->path);
    else
        buf_puts(s->out, "/dev/null");
    buf_puts(s->out, side->entry && strchr(s->path, ' ') ? "\t\n" : "\n");
}

/* This libgit2 call supports neither modes nor unusual file names, so its header is discarded and
 * only the hunks are used. */
static int write_body(struct section *s, struct error *err)
{
    const struct buf *old = &s->old.content, *new = &s->new.content;
    if (streq(s->old.id, s->new.id) || (!old->size && !new->size))
        return 0;
    bool binary = needs_binary_hunk(s, old) || needs_binary_hunk(s, new);
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = binary ? GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY
                           : GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
    git_patch *patch = NULL;
    git_buf text = {0};
    const char *body = NULL;
    size_t added = 0, removed = 0;
    if (git_patch_from_buffers(&patch, buf_text(old), old->size, "f", buf_text(new), new->size, "f",
                               &options) == 0 &&
        git_patch_to_buf(&text, patch) == 0)
        body = strstr(text.ptr, binary ? "\nGIT binary patch\n" : "\n@@ ");
    if (body && !binary) {
        git_patch_line_stats(NULL, &added, &removed, patch);
        write_name(s, "--- ", "a/", &s->old);
        write_name(s, "+++ ", "b/", &s->new);
    }
    if (body)
        buf_add(s->out, body + 1, text.size - (size_t)(body + 1 - text.ptr));
    else
        libgit2_error(err, "make a patch");
    s->added += added;
    s->removed += removed;
    s->binary |= binary;
    git_buf_dispose(&text);
    git_patch_free(patch);
    return body ? 0 : -1;
}

enum method { LOAD, STREAM_LINES, STREAM_BINARY };

static int choose_method(const struct section *s, const struct entry *old, const struct entry *new,
                         struct blobs *blobs, enum method *method, struct error *err)
{
    size_t largest = MAX(old ? old->size : 0, new ? new->size : 0);
    *method = LOAD;
    if (largest <= MAX_LOADED_BYTES)
        return 0;
    int is_binary = old ? blobs_is_binary(blobs, &old->hash, old->size, err) : 0;
    if (is_binary == 0 && new)
        is_binary = blobs_is_binary(blobs, &new->hash, new->size, err);
    bool is_edit = old && new;
    if (is_binary || (is_edit && largest > MAX_COMPARED_BYTES))
        *method = STREAM_BINARY;
    else if (!is_edit && s->purpose != FOR_JSON)
        *method = STREAM_LINES;
    return MIN(is_binary, 0);
}

static int stream_body(struct section *s, const struct file_survey *old,
                       const struct file_survey *new, enum method method, struct blobs *blobs,
                       struct error *err)
{
    if (method == STREAM_BINARY) {
        s->binary = true;
        buf_puts(s->out, "GIT binary patch\n");
        if (patch_stream_binary(s->output, old, new, blobs, err) < 0)
            return -1;
        return patch_stream_binary(s->output, new, old, blobs, err);
    }
    s->added += new->lines;
    s->removed += old->lines;
    write_name(s, "--- ", "a/", &s->old);
    write_name(s, "+++ ", "b/", &s->new);
    return new->entry ? patch_stream_lines(s->output, new, '+', blobs, err)
                      : patch_stream_lines(s->output, old, '-', blobs, err);
}

static int survey_side(struct side *side, struct file_survey *survey, const struct entry *entry,
                       struct blobs *blobs, struct error *err)
{
    int result = file_survey_read(survey, entry, blobs, err);
    side->entry = entry;
    memcpy(side->id, survey->id, sizeof side->id);
    return result;
}

static int stream_section(struct section *s, const struct entry *old, const struct entry *new,
                          enum method method, struct blobs *blobs, struct error *err)
{
    struct file_survey before = {0}, after = {0};
    int result = survey_side(&s->old, &before, old, blobs, err);
    if (result == 0)
        result = survey_side(&s->new, &after, new, blobs, err);
    if (result == 0)
        write_header(s);
    if (result == 0 && !streq(before.id, after.id))
        result = stream_body(s, &before, &after, method, blobs, err);
    file_survey_release(&before);
    file_survey_release(&after);
    return result;
}

/* NULL stands for no file. */
static int write_section(struct section *s, const struct entry *old, const struct entry *new,
                         struct blobs *blobs, struct error *err)
{
    /* git writes a change between a file and a link as a deletion and an addition. */
    if (old && new && (old->mode == MODE_LINK) != (new->mode == MODE_LINK)) {
        if (write_section(s, old, NULL, blobs, err) < 0)
            return -1;
        return write_section(s, NULL, new, blobs, err);
    }
    enum method method;
    if (choose_method(s, old, new, blobs, &method, err) < 0)
        return -1;
    if (method == STREAM_BINARY && s->purpose == FOR_STATS) {
        s->binary |= !old || !new || !hash_equal(&old->hash, &new->hash);
        return 0;
    }
    if (method != LOAD)
        return stream_section(s, old, new, method, blobs, err);
    if (load_side(&s->old, old, blobs, err) < 0 || load_side(&s->new, new, blobs, err) < 0)
        return -1;
    write_header(s);
    return write_body(s, err);
}

static const struct entry *file_or_null(const struct entry *entry)
{
    return entry_exists(entry) ? entry : NULL;
}

static void add_stat(cJSON *stats, const struct section *s, const char *op)
{
    cJSON *item = json_push(stats);
    json_set_path(item, s->path);
    json_set_string(item, "op", op);
    json_set_number(item, "added", (double)s->added);
    json_set_number(item, "removed", (double)s->removed);
    json_set_bool(item, "binary", s->binary);
}

static int write_all(struct patch_output *output, const struct overlay *overlay,
                     struct blobs *blobs, enum purpose purpose, cJSON *stats, struct error *err)
{
    size_t count = tree_count(overlay->after);
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++) {
        const struct entry *after = tree_at(overlay->after, i);
        char *path = path_join(overlay->prefix ? overlay->prefix : "", after->path);
        struct section s = {
            .path = path, .output = output, .out = output->text, .purpose = purpose};
        libgit2_start();
        result = write_section(&s, file_or_null(tree_find(overlay->before, after->path)),
                               file_or_null(after), blobs, err);
        if (stats)
            add_stat(stats, &s, overlay_op(overlay, after));
        if (result == 0)
            result = patch_output_flush(output, i + 1 == count ? 0 : 64 * KIB, err);
        buf_release(&s.old.content);
        buf_release(&s.new.content);
        free(path);
    }
    return result;
}

static int stream_all(struct patch_output output, const struct overlay *overlay,
                      struct blobs *blobs, enum purpose purpose, cJSON *stats, struct error *err)
{
    struct buf text = {0};
    output.text = &text;
    int result = write_all(&output, overlay, blobs, purpose, stats, err);
    buf_release(&text);
    return result;
}

static int write_to_file(void *fd, const struct buf *text, struct error *err)
{
    if (file_write_paced(*(int *)fd, text->data, text->size) < 0)
        return error_errno(err, "cannot write the patch");
    return 0;
}

int patch_write(int fd, const struct overlay *overlay, struct blobs *blobs, cJSON *stats,
                struct error *err)
{
    struct patch_output output = {.write = write_to_file, .context = &fd};
    return stream_all(output, overlay, blobs, FOR_GIT, stats, err);
}

static int discard(void *context, const struct buf *text, struct error *err)
{
    (void)context;
    (void)text;
    (void)err;
    return 0;
}

int patch_stats(const struct overlay *overlay, struct blobs *blobs, cJSON *stats, struct error *err)
{
    return stream_all((struct patch_output){.write = discard}, overlay, blobs, FOR_STATS, stats,
                      err);
}

struct patch_blob {
    struct blob_writer writer;
    struct blob_batch batch;
    bool is_too_large;
};

static int write_to_blob(void *context, const struct buf *text, struct error *err)
{
    struct patch_blob *blob = context;
    blob->is_too_large = blob->writer.size + text->size > LIMIT_FILE;
    if (blob->is_too_large)
        return -1;
    return blob_writer_add(&blob->writer, &blob->batch, buf_text(text), text->size, err);
}

int patch_store(const struct overlay *overlay, struct blobs *blobs, struct entry *patch,
                struct error *err)
{
    struct patch_blob blob = {.batch = {.blobs = blobs}};
    struct patch_output output = {.write = write_to_blob, .context = &blob};
    int result = stream_all(output, overlay, blobs, FOR_GIT, NULL, err);
    *patch = (struct entry){.mode = MODE_FILE, .size = (uint32_t)blob.writer.size};
    if (result == 0)
        result = blob_writer_finish(&blob.writer, &blob.batch, &patch->hash, err);
    if (result == 0)
        result = blob_batch_flush(&blob.batch, err);
    blob_writer_release(&blob.writer);
    blob_batch_release(&blob.batch);
    if (!blob.is_too_large)
        return result;
    *patch = (struct entry){0};
    return 0;
}

int patch_text(struct buf *out, const struct overlay *overlay, struct blobs *blobs, bool only_utf8,
               cJSON *stats, struct error *err)
{
    struct patch_output output = {.text = out};
    return write_all(&output, overlay, blobs, only_utf8 ? FOR_JSON : FOR_GIT, stats, err);
}
