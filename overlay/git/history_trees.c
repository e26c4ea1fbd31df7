/* This file writes the pack format itself, because git would put the new trees into the user's
 * repository. See gitformat-pack(5). */
#include "overlay/git/history_trees.h"

#include <endian.h>
#include <openssl/evp.h>
#include <zlib.h>

#include "overlay/git/history_scan.h"

#define PACK_VERSION 2
#define PACK_TYPE_TREE 2

struct rewrite {
    const EVP_MD *digest;
    struct map omitted; /* the set of omitted blob ids, in hex */
    /* Marks the first two bytes of each omitted id, so that most entries need no lookup. */
    bool omitted_prefixes[1 << 16];
    struct map written; /* the set of ids of the new trees */
    struct buf entries, *refs;
};

static void add_digest(struct buf *out, const EVP_MD *digest, const struct buf *bytes)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_Digest(bytes->data, bytes->size, sum, &size, digest, NULL);
    buf_add(out, sum, size);
}

static char *id_of_tree(const EVP_MD *digest, const struct buf *tree)
{
    struct buf object = {0}, sum = {0}, hex = {0};
    buf_printf(&object, "tree %zu", tree->size);
    buf_putc(&object, '\0');
    buf_add(&object, buf_text(tree), tree->size);
    add_digest(&sum, digest, &object);
    buf_hex(&hex, sum.data, sum.size);
    buf_release(&object);
    buf_release(&sum);
    return buf_detach(&hex);
}

static void add_pack_entry(struct buf *pack, const struct buf *tree)
{
    int byte = PACK_TYPE_TREE << 4 | (int)(tree->size & 0xf);
    for (size_t rest = tree->size >> 4; rest; rest >>= 7) {
        buf_putc(pack, byte | 0x80);
        byte = (int)(rest & 0x7f);
    }
    buf_putc(pack, byte);
    uLongf size = compressBound(tree->size);
    compress2((Bytef *)buf_reserve(pack, size), &size, (const Bytef *)buf_text(tree), tree->size,
              Z_BEST_SPEED);
    buf_resize(pack, pack->size + size);
}

static bool is_omitted(const struct rewrite *r, const unsigned char *id, size_t size)
{
    struct buf hex = {0};
    if (!r->omitted_prefixes[id[0] << 8 | id[1]])
        return false;
    buf_hex(&hex, id, size);
    bool found = map_get(&r->omitted, hex.data);
    buf_release(&hex);
    return found;
}

/* Each entry of a tree is "MODE NAME", a NUL and the id in binary. */
static void rewrite_tree(void *context, const struct history_object *tree)
{
    struct rewrite *r = context;
    struct buf kept = {0};
    size_t id_size = strlen(tree->id) / 2;
    bool has_changed = false;
    for (size_t at = 0, size; tree->bytes && at < tree->size; at += size) {
        const char *entry = tree->bytes + at;
        size = strnlen(entry, tree->size - at) + 1 + id_size;
        if (size > tree->size - at)
            break;
        if (is_omitted(r, (const unsigned char *)entry + size - id_size, id_size))
            has_changed = true;
        else
            buf_add(&kept, entry, size);
    }
    if (has_changed) {
        char *id = id_of_tree(r->digest, &kept);
        buf_printf(r->refs, "%s refs/replace/%s\n", id, tree->id);
        if (map_add(&r->written, id))
            add_pack_entry(&r->entries, &kept);
        free(id);
    }
    buf_release(&kept);
}

static void add_pack(struct buf *pack, const struct rewrite *r)
{
    const uint32_t header[] = {htobe32(PACK_VERSION), htobe32((uint32_t)r->written.count)};
    buf_puts(pack, "PACK");
    buf_add(pack, header, sizeof header);
    buf_add(pack, buf_text(&r->entries), r->entries.size);
    add_digest(pack, r->digest, pack);
}

int history_trees_rewrite(const struct history_task *task, const char *ids,
                          const struct map *omitted, struct buf *pack, struct buf *refs,
                          struct error *err)
{
    struct rewrite *r = NEW(struct rewrite);
    r->digest = git_is_sha256(task->commit) ? EVP_sha256() : EVP_sha1();
    r->omitted = *omitted;
    r->refs = refs;
    MAP_EACH(item, omitted) {
        char start[5] = {0};
        r->omitted_prefixes[strtoul(memcpy(start, item->key, 4), NULL, 16)] = true;
    }
    int result = history_read_objects(&task->git, ids, "t", rewrite_tree, r, err);
    if (result == 0)
        add_pack(pack, r);
    map_release(&r->written, NULL);
    buf_release(&r->entries);
    free(r);
    return result;
}
