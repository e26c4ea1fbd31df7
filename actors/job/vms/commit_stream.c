#include "actors/job/vms/commit_stream.h"

#include <stdio.h>

#include "base/ignore.h"
#include "base/mnt.h"
#include "base/path.h"
#include "base/text.h"
#include "base/visible.h"
#include "config/secret_cache.h"
#include "overlay/git/run.h"
#include "overlay/overlay.h"

#define MAX_MESSAGE (16 * KIB)
#define MAX_CHANGES 10000 /* in all commits together */
#define MAX_HEADER 200
#define MODE_SUBMODULE 0160000

struct parser {
    const struct commit_stream *stream;
    const char *at, *end;
    struct ignore protect, hide;
    struct blob_batch batch;
    size_t changes;
    struct error *err;
};

struct object {
    char id[65];
    const char *bytes;
    size_t size;
};

static int refuse(const struct parser *parser, const char *why)
{
    return error_set(parser->err, ERR_CONFLICT, NULL, "%s", why);
}

static int refuse_malformed(const struct parser *parser)
{
    return refuse(parser, "git could not read them");
}

static int refuse_path(const struct parser *parser, const char *path, const char *why)
{
    struct buf name = {0};
    visible_name(&name, path);
    secrets_redact(name.data, name.size);
    struct buf shown = {0};
    text_one_line(&shown, buf_text(&name), 200);
    error_fill(parser->err, ERR_CONFLICT, NULL, "one changes %s, which %s", buf_text(&shown), why);
    buf_release(&name);
    buf_release(&shown);
    return -1;
}

/* Returns a copy of the text before the next `stop`, or NULL if there is none within `max`. */
static char *take_until(struct parser *parser, char stop, size_t max)
{
    const char *found = memchr(parser->at, stop, MIN((size_t)(parser->end - parser->at), max));
    if (!found)
        return NULL;
    char *text = xmemdup(parser->at, (size_t)(found - parser->at));
    parser->at = found + 1;
    return text;
}

static int take_object(struct parser *parser, const char *type, struct object *object)
{
    char *header = take_until(parser, '\n', MAX_HEADER), *rest = header;
    const char *id = strsep(&rest, " "), *found_type = strsep(&rest, " ");
    object->size = rest ? strtoull(rest, NULL, 10) : 0;
    object->bytes = parser->at;
    bool is_valid = rest && git_is_object_id(id) && streq(found_type, type) &&
                    object->size < (size_t)(parser->end - parser->at) &&
                    parser->at[object->size] == '\n';
    if (is_valid) {
        snprintf(object->id, sizeof object->id, "%s", id);
        parser->at += object->size + 1;
    }
    free(header);
    return is_valid ? 0 : refuse_malformed(parser);
}

static int set_message(const struct parser *parser, const struct object *object, cJSON *commit)
{
    const char *gap = memmem(object->bytes, object->size, "\n\n", 2);
    const char *end = object->bytes + object->size, *start = gap ? gap + 2 : end;
    size_t size = (size_t)(end - start);
    if (size > MAX_MESSAGE)
        return refuse(parser, "a message is longer than 16 KiB");
    if (memchr(start, '\0', size) || !utf8_valid(start, size))
        return refuse(parser, "a message is not UTF-8");
    if (secrets_found(start, size))
        return refuse(parser, "a message holds a secret");
    char *message = xmemdup(start, size);
    json_set_string(commit, "message", message);
    free(message);
    return 0;
}

static int check_change(const struct parser *parser, const char *path, unsigned long mode)
{
    const struct commit_stream *stream = parser->stream;
    if (!*path || path_problem(path))
        return refuse_path(parser, path, "is no valid path");
    if (mode && (mode > UINT32_MAX || !mode_is_valid((uint32_t)mode)))
        return refuse_path(parser, path, "is no file or link");
    if (secrets_found(path, strlen(path)))
        return refuse_path(parser, path, "has a secret in its name");
    char *full = path_join(stream->folder, path);
    int result = 0;
    if (ignore_covers(&parser->protect, full) || ignore_covers(&parser->hide, full) ||
        list_has(&stream->refused, full) || overlay_reserves(full) || mnt_has(full))
        result = refuse_path(parser, full, "the job may not change");
    free(full);
    return result;
}

/* A change begins with ":OLD_MODE NEW_MODE ". Its entry gets its content later. */
static int take_change(struct parser *parser, struct tree_builder *changes)
{
    if (++parser->changes > MAX_CHANGES)
        return refuse(parser, "they change more than 10,000 files");
    char *header = take_until(parser, '\0', MAX_HEADER), *rest = NULL;
    char *path = header ? take_until(parser, '\0', LIMIT_PATH) : NULL;
    unsigned long old_mode = path ? strtoul(header + 1, &rest, 8) : 0;
    unsigned long mode = path ? strtoul(rest, NULL, 8) : 0;
    int result;
    if (!path)
        result = refuse_malformed(parser);
    else if (old_mode == MODE_SUBMODULE || mode == MODE_SUBMODULE)
        result = refuse_path(parser, path, "is a submodule");
    else
        result = check_change(parser, path, mode);
    if (result == 0)
        tree_add(changes, path, &(struct entry){.mode = (uint32_t)mode});
    free(header);
    free(path);
    return result;
}

static int take_content(struct parser *parser, struct entry *file)
{
    struct object object;
    struct buf content = {0};
    if (take_object(parser, "blob", &object) < 0)
        return -1;
    if (secrets_found(object.bytes, object.size))
        return refuse_path(parser, file->path, "holds a secret");
    if (file->mode == MODE_LINK && (!object.size || memchr(object.bytes, '\0', object.size)))
        return refuse_path(parser, file->path, "is no valid link");
    buf_add(&content, object.bytes, object.size);
    file->size = (uint32_t)object.size;
    return blob_batch_add(&parser->batch, &content, &file->hash, parser->err);
}

static int take_commit(struct parser *parser, cJSON *commit)
{
    struct object object;
    struct tree_builder changes = {0};
    if (take_object(parser, "commit", &object) < 0 || set_message(parser, &object, commit) < 0)
        return -1;
    json_set_string(commit, "id", object.id);
    int result = 0;
    while (result == 0 && parser->at < parser->end && *parser->at == ':')
        result = take_change(parser, &changes);
    for (size_t i = 0; result == 0 && i < changes.count; i++)
        if (changes.entries[i].mode)
            result = take_content(parser, &changes.entries[i]);
    struct tree *tree = tree_build(&changes);
    json_set(commit, "changes", tree_to_json(tree));
    tree_drop(tree);
    return result;
}

static int take_commits(struct parser *parser, cJSON *commits)
{
    for (int count = 0; parser->at < parser->end; count++) {
        if (count == MAX_COMMITS)
            return refuse_malformed(parser);
        if (take_commit(parser, json_push(commits)) < 0)
            return -1;
    }
    return blob_batch_flush(&parser->batch, parser->err);
}

cJSON *commit_stream_read(const struct commit_stream *stream, struct error *err)
{
    struct parser parser = {.stream = stream, .batch.blobs = stream->blobs, .err = err};
    struct buf bytes = {0};
    cJSON *commits = cJSON_CreateArray();
    int result = stream->file.size > MAX_COMMIT_STREAM
                     ? refuse(&parser, "their files take more than 64 MiB")
                     : stream->blobs->get(stream->blobs, &stream->file.hash, &bytes, err);
    parser.at = buf_text(&bytes);
    parser.end = parser.at + bytes.size;
    ignore_add(&parser.protect, "", stream->protect);
    ignore_add(&parser.hide, "", stream->hide);
    if (result < 0 || take_commits(&parser, commits) < 0) {
        cJSON_Delete(commits);
        commits = NULL;
    }
    ignore_release(&parser.protect);
    ignore_release(&parser.hide);
    blob_batch_release(&parser.batch);
    buf_release(&bytes);
    return commits;
}

void commit_stream_release(struct commit_stream *stream)
{
    free(stream->folder);
    free(stream->protect);
    free(stream->hide);
    list_release(&stream->refused);
}
