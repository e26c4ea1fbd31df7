/* Fuzzes the reading of an untrusted overlay zip. Few mutations of a zip get past its checksums, so
 * an input that does not start with "PK" is a list of members instead, which is zipped here. Each
 * member is a letter for its kind, its name, a newline and its content. Form feeds separate the
 * members. */
#include "base/text.h"
#include "overlay/archive.h"
#include "overlay/patch.h"
#include "tests/fuzz/fuzz.h"

#define MAX_MEMBERS 32

static void add_member(zip_t *zip, const char *at, const char *end)
{
    static const char kinds[] = "fxldp";
    static const uint32_t modes[] = {MODE_FILE, MODE_EXEC, MODE_LINK, 040755, 010644};
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    if (!newline || newline == at)
        return;
    const char *kind = memchr(kinds, *at, COUNT(modes));
    char *name = xmemdup(at + 1, (size_t)(newline - at - 1));
    zip_source_t *content = zip_source_buffer(zip, newline + 1, (size_t)(end - newline - 1), 0);
    zip_int64_t index = zip_file_add(zip, name, content, 0);
    free(name);
    if (index < 0) {
        zip_source_free(content);
        return;
    }
    zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0);
    zip_file_set_external_attributes(zip, (zip_uint64_t)index, 0,
                                     kind ? ZIP_OPSYS_UNIX : ZIP_OPSYS_DOS,
                                     kind ? modes[kind - kinds] << 16 : 0);
}

static zip_source_t *zip_members(const char *at, const char *end)
{
    zip_source_t *source = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(source, ZIP_TRUNCATE, NULL);
    require(zip);
    zip_source_keep(source);
    for (int count = 0; count < MAX_MEMBERS && at < end; count++) {
        const char *stop = memchr(at, '\f', (size_t)(end - at));
        add_member(zip, at, stop ? stop : end);
        at = stop ? stop + 1 : end;
    }
    if (zip_close(zip) < 0)
        zip_discard(zip);
    return source;
}

static void inspect(const struct overlay *overlay, struct blobs *blobs)
{
    struct error err;
    require_sound_tree(overlay->before, blobs);
    require_sound_tree(overlay->after, blobs);
    require_sound_view(&(struct view){.changes = overlay->before});
    require_sound_view(&(struct view){.changes = overlay->after});
    for (size_t i = 0; i < tree_count(overlay->after); i++)
        require(!overlay_reserves(tree_at(overlay->after, i)->path));
    for (size_t i = 0; i < overlay->folders.count; i++)
        require(!path_problem(overlay->folders.items[i]));
    for (int only_utf8 = 0; only_utf8 < 2; only_utf8++) {
        struct buf patch = {0};
        cJSON *stats = cJSON_CreateArray();
        require(patch_text(&patch, overlay, blobs, only_utf8, stats, &err) == 0);
        require((size_t)cJSON_GetArraySize(stats) == tree_count(overlay->after));
        require(!only_utf8 || utf8_valid(buf_text(&patch), patch.size));
        cJSON_Delete(stats);
        buf_release(&patch);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    zip_source_t *source = size >= 2 && !memcmp(text, "PK", 2)
                               ? zip_source_buffer_create(data, size, 0, NULL)
                               : zip_members(text, text + size);
    zip_t *zip = zip_open_from_source(source, ZIP_RDONLY, NULL);
    if (!zip) {
        zip_source_free(source);
        return 0;
    }
    struct memory_blobs pool;
    struct overlay overlay;
    struct error err = {0};
    memory_blobs_init(&pool);
    if (archive_load(zip, &overlay, &pool, &err) == 0)
        inspect(&overlay, &pool.blobs);
    else
        require(err.kind == ERR_USAGE && *err.cause);
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    return 0;
}
