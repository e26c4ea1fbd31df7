/* Uploads: a user's own folder as a job's project. The client sends the blobs that the store
 * lacks, and then names a manifest that lists the files. */
#include <endian.h>

#include "actors/job/project/known_secrets.h"
#include "actors/service/internal.h"
#include "actors/service/upload_checkout.h"
#include "base/limits.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "overlay/view.h"
#include "store/uploads.h"

#define MAX_ASKED 10000
#define BATCH_BLOBS 500
#define BATCH_BYTES (4 * MIB)
#define MAX_NAME 1000
/* A parsed manifest takes about ten times its size in memory. */
#define MAX_MANIFEST (64 * MIB)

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
        result = uploads_find(call->store, call->caller.user, hashes, count, sizes, err);
    cJSON *missing = json_set(call->reply, "missing", cJSON_CreateArray());
    for (size_t i = 0; i < count; i++)
        if (sizes[i] < 0)
            cJSON_AddItemToArray(missing, cJSON_CreateString(hash_hex(&hashes[i]).text));
    free(hashes);
    free(sizes);
    return result;
}

/* Reads a size of 8 bytes and then that many bytes. The blob points into `body`. */
static int next_blob(const struct buf *body, size_t *at, struct blob *blob, struct error *err)
{
    uint64_t size = UINT64_MAX;
    if (body->size - *at >= sizeof size)
        memcpy(&size, body->data + *at, sizeof size);
    *at += sizeof size;
    size = le64toh(size);
    if (size > LIMIT_FILE || *at + size > body->size)
        return error_set(err, ERR_USAGE, "Put each blob's size, in 8 bytes, before its bytes.",
                         "a blob is cut off, or larger than 256 MiB");
    *blob = (struct blob){hash_of(body->data + *at, size), {body->data + *at, size, 0}};
    *at += size;
    return 0;
}

int op_put_blobs(struct service_call *call, struct error *err)
{
    struct blob blobs[BATCH_BLOBS];
    struct uploads own = uploads_of(call->store, call->caller.user);
    size_t stored = 0;
    bool screens = false;
    if (param_flag(call, "screen", &screens, err) < 0)
        return -1;
    if (screens)
        known_secrets_learn(call->config);
    cJSON *withheld = screens ? json_set(call->reply, "withheld", cJSON_CreateArray()) : NULL;
    for (size_t at = 0; at < call->data.size;) {
        size_t count = 0, end = MIN(at + BATCH_BYTES, call->data.size);
        while (count < BATCH_BLOBS && at < end) {
            struct blob *blob = &blobs[count];
            if (next_blob(&call->data, &at, blob, err) < 0)
                return -1;
            if (screens && secrets_found(blob->content.data, blob->content.size))
                cJSON_AddItemToArray(withheld, cJSON_CreateString(hash_hex(&blob->hash).text));
            else
                count++;
        }
        if (count && own.blobs.put(&own.blobs, blobs, count, err) < 0)
            return -1;
        stored += count;
    }
    json_set_number(call->reply, "stored", (double)stored);
    return 0;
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
    if (uploads_find(call->store, call->caller.user, &hash, 1, &size, err) < 0)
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

static int check_files(const struct service_call *call, struct tree *tree, struct error *err)
{
    if (tree->bytes > LIMIT_PROJECT_BYTES)
        return error_set(err, ERR_TOO_LONG, NULL, "a project holds at most 32 GiB");
    struct hash *hashes = xcalloc(tree->count + 1, sizeof *hashes);
    int64_t *sizes = xcalloc(tree->count + 1, sizeof *sizes);
    for (size_t i = 0; i < tree->count; i++)
        hashes[i] = tree_at(tree, i)->hash;
    int result = uploads_find(call->store, call->caller.user, hashes, tree->count, sizes, err);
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
    struct uploads own = uploads_of(call->store, call->caller.user);
    int result = tree ? check_files(call, tree, err) : -1;
    if (result == 0)
        result = tree_save(tree, &own.blobs, &saved, err);
    if (result == 0)
        string_set(&spec->tree, hash_hex(&saved).text);
    string_set(&spec->project_name, name);
    string_set(&spec->commit, *commit ? commit : NULL);
    tree_drop(tree);
    return result;
}
