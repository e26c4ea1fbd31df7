/* Uploads: a user's own folder as a job's project. The client sends the blobs that the store
 * lacks, and then names a manifest that lists the files. */
#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include "actors/job/project/known_secrets.h"
#include "actors/service/internal.h"
#include "actors/service/upload_checkout.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "overlay/blob_writer.h"
#include "overlay/view.h"
#include "store/uploads.h"

#define MAX_ASKED 10000
#define MAX_NAME 1000
/* A parsed manifest takes about ten times its size in memory. */
#define MAX_MANIFEST (64 * MIB)

/* The operator uploads the files of graders and solutions, and has no name. */
static const char *uploader(const struct service_call *call)
{
    return or_empty(call->caller.user);
}

static int not_a_hash(struct error *err)
{
    return error_set(err, ERR_USAGE, NULL, "a blob is named by the 64 hex digits of its SHA-256");
}

int op_find_missing_blobs(struct service_call *call, struct error *err)
{
    const cJSON *asked = json_get(call->params, "blobs"), *hex;
    size_t count = (size_t)cJSON_GetArraySize(asked), at = 0;
    if (count > MAX_ASKED)
        return error_set(err, ERR_USAGE, "Ask in parts.", "at most %d blobs at a time", MAX_ASKED);
    struct hash *hashes = xcalloc(count + 1, sizeof *hashes);
    int64_t *sizes = xcalloc(count + 1, sizeof *sizes);
    int result = 0;
    cJSON_ArrayForEach(hex, asked)
        if (!hash_parse(hex->valuestring, &hashes[at++]))
            result = not_a_hash(err);
    if (result == 0)
        result = uploads_find(call->store, uploader(call), hashes, count, sizes, err);
    cJSON *missing = json_set(call->reply, "missing", cJSON_CreateArray());
    for (size_t i = 0; i < count; i++)
        if (sizes[i] < 0)
            cJSON_AddItemToArray(missing, cJSON_CreateString(hash_hex(&hashes[i]).text));
    free(hashes);
    free(sizes);
    /* A client learns of a full quota before it sends anything. */
    return result == 0 && missing->child ? call_check_storage(call, 0, err) : result;
}

int service_open_scratch(const struct service_call *call, struct error *err)
{
    char random[17];
    random_hex(random, sizeof random - 1);
    char *folder = path_join(call->store->folder, DOWNLOAD_FOLDER),
         *path = path_join(folder, random);
    int result = folder_make(folder, 0700, err);
    int fd = result == 0 ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (fd >= 0)
        unlink(path);
    else if (result == 0)
        error_fill_errno(err, "cannot make a file in %s", folder);
    free(path);
    free(folder);
    return fd;
}

int service_spool(struct service_call *call, struct error *err)
{
    int fd = call->spool ? call->spool : service_open_scratch(call, err);
    if (fd < 0)
        return -1;
    call->spool = fd;
    if (file_write_all(call->spool, call->data.data, call->data.size) < 0)
        return error_errno(err, "cannot write the upload");
    buf_resize(&call->data, 0);
    return 0;
}

/* A request's body: for each blob a size of 8 bytes, and then that many bytes. */
struct received {
    const struct service_call *call;
    size_t size, at;
    struct blob_batch batch;
    cJSON *withheld; /* NULL if the blobs are not screened */
    size_t stored;
};

static struct blob_reader *open_next(const struct received *body, size_t size)
{
    if (body->call->spool)
        return blob_reader_of_file(&(struct file_range){
            .name = "the upload", .offset = body->at, .size = size, .fd = body->call->spool});
    struct buf copy = {0};
    buf_add(&copy, body->call->data.data + body->at, size);
    return blob_reader_of_buf(&copy);
}

static int load_next(const struct received *body, size_t size, struct buf *out, struct error *err)
{
    struct blob_reader *reader = open_next(body, size);
    int result = blob_reader_fill(reader, out, SIZE_MAX, err);
    blob_reader_close(reader);
    return result;
}

static int read_size(struct received *body, size_t *size, struct error *err)
{
    uint64_t number = UINT64_MAX;
    struct buf bytes = {0};
    int result = load_next(body, MIN(sizeof number, body->size - body->at), &bytes, err);
    if (bytes.size == sizeof number)
        memcpy(&number, bytes.data, sizeof number);
    body->at += bytes.size;
    buf_release(&bytes);
    *size = le64toh(number);
    if (result == 0 && (*size > LIMIT_FILE || *size > body->size - body->at))
        return error_set(err, ERR_USAGE, "Put each blob's size, in 8 bytes, before its bytes.",
                         "a blob is cut off, or larger than 256 MiB");
    return result;
}

static int store_next(struct received *body, size_t size, struct error *err)
{
    struct hash hash;
    struct buf content = {0};
    body->stored++;
    if (size > LARGE_BLOB) {
        if (blob_reader_hash(open_next(body, size), &hash, err) < 0)
            return -1;
        return blobs_put_stream(body->batch.blobs, &hash, size, open_next(body, size), err);
    }
    int result = load_next(body, size, &content, err);
    if (result == 0)
        result = blob_batch_add(&body->batch, &content, &hash, err);
    buf_release(&content);
    return result;
}

static int take_next(struct received *body, size_t size, struct error *err)
{
    int has_secret = 0;
    if (body->withheld)
        has_secret =
            blob_reader_search(open_next(body, size), secrets_max_length(), secrets_found, err);
    if (has_secret == 0)
        return store_next(body, size, err);
    struct hash hash;
    if (has_secret < 0 || blob_reader_hash(open_next(body, size), &hash, err) < 0)
        return -1;
    cJSON_AddItemToArray(body->withheld, cJSON_CreateString(hash_hex(&hash).text));
    return 0;
}

static int take_all(struct received *body, struct error *err)
{
    for (size_t size = 0; body->at < body->size; body->at += size)
        if (read_size(body, &size, err) < 0 || take_next(body, size, err) < 0)
            return -1;
    return blob_batch_flush(&body->batch, err);
}

int op_put_blobs(struct service_call *call, struct error *err)
{
    bool screens = false;
    if (param_flag(call, "screen", &screens, err) < 0 ||
        (call->spool && service_spool(call, err) < 0))
        return -1;
    struct uploads own = uploads_of(call->store, uploader(call));
    struct received body = {.call = call,
                            .size = call->spool ? (size_t)lseek(call->spool, 0, SEEK_CUR)
                                                : call->data.size,
                            .batch = {.blobs = &own.blobs}};
    if (screens) {
        known_secrets_learn(call->config);
        body.withheld = json_set(call->reply, "withheld", cJSON_CreateArray());
    }
    int result = call_check_storage(call, body.size, err);
    if (result == 0)
        result = take_all(&body, err);
    json_set_number(call->reply, "stored", (double)body.stored);
    blob_batch_release(&body.batch);
    /* Freeing a large file takes a while, so it is not left to the event loop. */
    if (call->spool)
        close(call->spool);
    call->spool = 0;
    return result;
}

static struct tree *read_manifest(const struct service_call *call, const char *hex,
                                  struct error *err)
{
    struct hash hash;
    struct buf text = {0};
    int64_t size = -1;
    if (!hash_parse(hex, &hash)) {
        not_a_hash(err);
        return NULL;
    }
    if (uploads_find(call->store, uploader(call), &hash, 1, &size, err) < 0)
        return NULL;
    if (size < 0 || (size_t)size > MAX_MANIFEST) {
        error_fill(err, ERR_USAGE, NULL, "the manifest has not been uploaded, or is over 64 MiB");
        return NULL;
    }
    if (call->store->blobs.get(&call->store->blobs, &hash, &text, err) < 0)
        return NULL;
    /* A valid entry has four members in more than 100 bytes, so a denser text is not parsed. */
    size_t marks = 0;
    for (size_t i = 0; i < text.size; i++)
        marks += text.data[i] == ',' || text.data[i] == '[';
    cJSON *files = marks <= text.size / 10 + 1000 ? json_parse(buf_text(&text), text.size) : NULL;
    struct tree *tree = cJSON_IsArray(files) ? tree_from_json(files) : NULL;
    if (cJSON_IsArray(files) && tree_count(tree) == (size_t)cJSON_GetArraySize(files)) {
        if (!tree)
            tree = tree_retain(NEW(struct tree));
    } else {
        error_fill(err, ERR_USAGE, NULL, "the manifest is not a JSON list of distinct files");
        tree_set(&tree, NULL);
    }
    cJSON_Delete(files);
    buf_release(&text);
    return tree;
}

static const char *problem_with(struct tree *tree, const struct entry *entry, int64_t size)
{
    if (path_problem(entry->path))
        return path_problem(entry->path);
    if (!mode_is_valid(entry->mode))
        return "has a mode that is not 100644, 100755 or 120000";
    if (view_find_above(&(struct view){.base = tree}, entry->path))
        return "lies below a file";
    if (size != entry->size)
        return "has not been uploaded, or has another size";
    return entry->mode == MODE_LINK && (!size || size > LIMIT_PATH) ? "is not a valid link" : NULL;
}

int upload_check_files(const struct service_call *call, struct tree *tree, struct error *err)
{
    if (tree->bytes > LIMIT_PROJECT_BYTES)
        return error_set(err, ERR_TOO_LONG, NULL, "a project holds at most 32 GiB");
    struct hash *hashes = xcalloc(tree->count + 1, sizeof *hashes);
    int64_t *sizes = xcalloc(tree->count + 1, sizeof *sizes);
    for (size_t i = 0; i < tree->count; i++)
        hashes[i] = tree_at(tree, i)->hash;
    int result = uploads_find(call->store, uploader(call), hashes, tree->count, sizes, err);
    for (size_t i = 0; result == 0 && i < tree->count; i++) {
        const char *problem = problem_with(tree, tree_at(tree, i), sizes[i]);
        if (problem)
            result = error_set(err, ERR_USAGE, NULL, "in the upload, \"%.300s\" %s",
                               tree_at(tree, i)->path, problem);
    }
    free(hashes);
    free(sizes);
    return result;
}

int upload_to_spec(const struct service_call *call, const cJSON *upload, struct job_spec *spec,
                   struct error *err)
{
    const char *name = json_string(upload, "name", ""), *commit = json_string(upload, "commit", "");
    if (strlen(name) > MAX_NAME || strlen(commit) > 64 ||
        commit[strspn(commit, "0123456789abcdef")])
        return error_set(err, ERR_USAGE, NULL,
                         "an upload's name has up to %d bytes, and its commit is in hex", MAX_NAME);
    if (upload_checkout_to_spec(json_get(upload, "checkout"), spec, err) < 0)
        return -1;
    struct tree *tree = read_manifest(call, json_string(upload, "manifest", ""), err);
    struct hash saved;
    /* The tree is stored as an upload, so that `reins gc` spares it until a job's log names it. */
    struct uploads own = uploads_of(call->store, uploader(call));
    int result = tree ? upload_check_files(call, tree, err) : -1;
    if (result == 0)
        result = tree_save(tree, &own.blobs, &saved, err);
    if (result == 0)
        string_set(&spec->tree, hash_hex(&saved).text);
    string_set(&spec->project_name, name);
    string_set(&spec->commit, *commit ? commit : NULL);
    tree_drop(tree);
    return result;
}
