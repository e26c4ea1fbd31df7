#include <errno.h>
#include <sys/stat.h>

#include "base/path.h"
#include "overlay/archive.h"

struct member {
    zip_uint64_t index;
    uint32_t mode; /* 0 if the zip has no Unix mode for it */
    bool loaded;
    struct entry entry;
};

struct reader {
    zip_t *zip;
    struct memory_blobs *pool;
    bool plain; /* the zip has no manifest */
    struct map members;
    struct tree_builder before, after;
    struct overlay *overlay;
    struct error *err;
};

static int refuse(struct reader *r, const char *name, const char *problem)
{
    struct buf quoted = {0};
    path_quote(&quoted, "", name);
    error_fill(r->err, ERR_USAGE, NULL, "the entry %.400s %s", quoted.data, problem);
    buf_release(&quoted);
    return -1;
}

/* In a plain zip that was not made on Unix, names are converted to UTF-8 with forward slashes. All
 * other names are used as raw bytes. */
static char *member_name(struct reader *r, zip_uint64_t index, bool from_unix)
{
    bool convert = r->plain && !from_unix;
    const char *raw = zip_get_name(r->zip, index, convert ? ZIP_FL_ENC_GUESS : ZIP_FL_ENC_RAW);
    char *name = xstrdup(raw ? raw : "");
    for (char *at = name; convert && (at = strchr(at, '\\'));)
        *at = '/';
    while (r->plain && starts_with(name, "./") && name[2])
        string_set(&name, name + 2);
    return name;
}

static int index_folder(struct reader *r, char *name)
{
    if (ends_with(name, "/") && name[1])
        name[strlen(name) - 1] = '\0';
    if (streq(name, "."))
        return 0;
    if (path_problem(name))
        return refuse(r, name, path_problem(name));
    if (r->plain && !overlay_reserves(name))
        list_add(&r->overlay->folders, name);
    return 0;
}

static int index_file(struct reader *r, const char *name, zip_uint64_t index, uint32_t mode,
                      uint64_t totals[2])
{
    zip_stat_t status;
    if (path_problem(name))
        return refuse(r, name, path_problem(name));
    if (r->plain && name[0] && name[1] == ':' && name[2] == '/')
        return refuse(r, name, "is absolute");
    if (map_get(&r->members, name))
        return refuse(r, name, "is in the zip twice");
    if ((mode & S_IFMT) && !mode_from_stat(mode))
        return refuse(r, name, "is neither a file nor a link");
    if (zip_stat_index(r->zip, index, 0, &status) < 0 || status.size > LIMIT_FILE)
        return refuse(r, name, "is larger than the limit of 256 MiB for one file");
    /* The old contents and the manifest are counted apart from the new contents. */
    bool is_manifest = streq(name, OVERLAY_MANIFEST);
    uint64_t *total = &totals[is_manifest || starts_with(name, OVERLAY_BEFORE)];
    *total += status.size;
    if (*total > LIMIT_OVERLAY_BYTES + (is_manifest ? LIMIT_FILE : 0))
        return refuse(r, name, "takes the overlay past its limit of 2 GiB");
    struct member *member = NEW(struct member);
    member->index = index;
    if (mode)
        member->mode = mode_from_stat(mode & S_IFMT ? mode : mode | S_IFREG);
    map_put(&r->members, name, member);
    return 0;
}

static int index_members(struct reader *r)
{
    zip_uint64_t count = (zip_uint64_t)zip_get_num_entries(r->zip, 0);
    uint64_t totals[2] = {0, 0};
    int result = overlay_check_limits(count / 2, 0, r->err);
    for (zip_uint64_t i = 0; result == 0 && i < count; i++) {
        zip_uint8_t system = ZIP_OPSYS_DOS;
        zip_uint32_t attributes = 0;
        zip_file_get_external_attributes(r->zip, i, 0, &system, &attributes);
        bool from_unix = system == ZIP_OPSYS_UNIX || system == ZIP_OPSYS_OS_X;
        uint32_t mode = from_unix ? attributes >> 16 : 0;
        char *name = member_name(r, i, from_unix);
        bool is_mac_metadata =
            r->plain && (path_inside(name, "__MACOSX") || streq(path_name(name), ".DS_Store"));
        if (!is_mac_metadata)
            result = ends_with(name, "/") || S_ISDIR(mode) ? index_folder(r, name)
                                                           : index_file(r, name, i, mode, totals);
        free(name);
    }
    return result;
}

static const struct entry *load_member(struct reader *r, const char *name)
{
    struct member *member = map_get(&r->members, name);
    if (!member) {
        refuse(r, name, "is in the manifest, but not in the zip");
        return NULL;
    }
    if (!member->loaded &&
        memory_blobs_add_entry(r->pool, r->zip, member->index, &member->entry.hash,
                               &member->entry.size, r->err) < 0) {
        char *why = xformat("cannot be read: %s", r->err->cause);
        refuse(r, name, why);
        free(why);
        return NULL;
    }
    member->loaded = true;
    return &member->entry;
}

static int check_link(struct reader *r, const char *path, const struct entry *entry)
{
    struct buf target = {0};
    if (entry->mode != MODE_LINK)
        return 0;
    bool valid = entry->size && entry->size < 4096 &&
                 r->pool->blobs.get(&r->pool->blobs, &entry->hash, &target, r->err) == 0 &&
                 strlen(buf_text(&target)) == target.size;
    buf_release(&target);
    return valid ? 0 : refuse(r, path, "is a link with no valid target");
}

/* Reads the old or the new version of a changed file, and checks it against the manifest. */
static int read_side(struct reader *r, const char *path, const cJSON *change, bool after)
{
    const char *hex = json_string(change, after ? "after" : "before", "");
    const char *mode_text = json_string(change, after ? "mode" : "before_mode", "");
    uint32_t mode = (uint32_t)strtoul(mode_text, NULL, 8);
    struct hash claimed;
    if (!hash_parse(hex, &claimed) || !mode_is_valid(mode) || strlen(mode_text) != 6)
        return refuse(r, path, "lacks a valid hash or mode in the manifest");
    char *name = after ? xstrdup(path) : xformat(OVERLAY_BEFORE "%s", hex);
    const struct entry *loaded = load_member(r, name);
    free(name);
    if (!loaded)
        return -1;
    struct entry entry = {path, mode, loaded->size, loaded->hash};
    if (!hash_equal(&entry.hash, &claimed))
        return refuse(r, path, "does not have the hash that the manifest declares");
    tree_add(after ? &r->after : &r->before, path, &entry);
    return check_link(r, path, &entry);
}

static int read_change(struct reader *r, const char *path, const cJSON *change, struct map *seen)
{
    const char *op = json_string(change, "op", "");
    if (path_problem(path))
        return refuse(r, path, path_problem(path));
    if (overlay_reserves(path))
        return refuse(r, path, "is in a folder that is reserved for overlay metadata");
    if (!map_add(seen, path))
        return refuse(r, path, "is in the manifest twice");
    if (!streq(op, "add") && !streq(op, "modify") && !streq(op, "delete"))
        return refuse(r, path, "has an op other than add, modify or delete");
    if (!streq(op, "add") && read_side(r, path, change, false) < 0)
        return -1;
    if (!streq(op, "delete"))
        return read_side(r, path, change, true);
    tree_add(&r->after, path, NULL);
    return 0;
}

static int read_changes(struct reader *r, const cJSON *manifest)
{
    double format = json_number(manifest, "format", 0);
    const cJSON *change, *changes = json_get(manifest, "changes");
    if (format > OVERLAY_FORMAT)
        return error_set(r->err, ERR_USAGE, "Use the newer reins that made it.",
                         "it has format %g, and this reins reads up to %d", format, OVERLAY_FORMAT);
    if (format != OVERLAY_FORMAT || !cJSON_IsArray(changes))
        return refuse(r, OVERLAY_MANIFEST, "is not a valid manifest");
    struct map seen = {0};
    int result = overlay_check_limits((size_t)cJSON_GetArraySize(changes), 0, r->err);
    for (change = changes->child; result == 0 && change; change = change->next) {
        char *path = json_path(change);
        result = path ? read_change(r, path, change, &seen)
                      : refuse(r, OVERLAY_MANIFEST, "has a change with no valid path");
        free(path);
    }
    map_release(&seen, NULL);
    return result;
}

static int read_origin(struct reader *r, const cJSON *manifest)
{
    const char *prefix = json_string(manifest, "prefix", NULL);
    const char *problem = prefix && *prefix ? path_problem(prefix) : NULL;
    if (json_get(manifest, "prefix") && (!prefix || json_has_nul(prefix)))
        return refuse(r, OVERLAY_MANIFEST, "has a prefix that is not a path");
    if (problem)
        return error_set(r->err, ERR_USAGE, NULL, "its prefix \"%.400s\" %s", prefix, problem);
    r->overlay->prefix = xstrdup(prefix);
    r->overlay->notes = cJSON_Duplicate(json_get(manifest, "notes"), true);
    const cJSON *round;
    cJSON_ArrayForEach(round, json_get(manifest, "rounds")) {
        struct hash digest;
        if (!cJSON_IsString(round) || !hash_parse(round->valuestring, &digest))
            return refuse(r, OVERLAY_MANIFEST, "has a round that is not a digest");
        list_add(&r->overlay->rounds, hash_hex(&digest).text);
    }
    return 0;
}

static int read_manifest(struct reader *r)
{
    struct buf text = {0};
    const struct entry *entry = load_member(r, OVERLAY_MANIFEST);
    if (!entry || r->pool->blobs.get(&r->pool->blobs, &entry->hash, &text, r->err) < 0)
        return -1;
    /* cJSON needs about 80 bytes per value, so a manifest with too many values is rejected before
     * it is parsed. */
    size_t values = 0;
    for (size_t i = 0; i < text.size; i++)
        values += text.data[i] == ',' || text.data[i] == '[';
    cJSON *manifest = values < 16 * LIMIT_OVERLAY_FILES ? json_parse(text.data, text.size) : NULL;
    int result = read_changes(r, manifest);
    if (result == 0)
        result = read_origin(r, manifest);
    cJSON_Delete(manifest);
    buf_release(&text);
    /* Reject entries that the manifest does not list. unzip would extract them and reins would not,
     * and the two must agree. */
    MAP_EACH(item, &r->members)
        if (result == 0 && !((struct member *)item->value)->loaded &&
            !starts_with(item->key, ".reins/"))
            result = refuse(r, item->key, "is in the zip, but not in the manifest");
    return result;
}

static int read_plain(struct reader *r)
{
    r->overlay->keeps_modes = true;
    if (overlay_check_limits(r->members.count, 0, r->err) < 0)
        return -1;
    MAP_EACH(item, &r->members) {
        struct member *member = item->value;
        if (overlay_reserves(item->key))
            return refuse(r, item->key, "is in a folder that is reserved for overlay metadata");
        if (!load_member(r, item->key))
            return -1;
        member->entry.mode = member->mode ? member->mode : MODE_FILE;
        /* Tools such as Python's writestr never set the executable bit. Only a zip that sets it on
         * some file may clear it on others. */
        r->overlay->keeps_modes &= member->mode != MODE_EXEC;
        tree_add(&r->after, item->key, &member->entry);
        if (check_link(r, item->key, &member->entry) < 0)
            return -1;
    }
    return 0;
}

static int check_no_path_below_file(struct reader *r, struct tree *tree)
{
    struct view view = {.changes = tree};
    for (size_t i = 0; i < tree_count(tree); i++) {
        const struct entry *entry = tree_at(tree, i);
        const struct entry *above = entry->mode ? view_find_above(&view, entry->path) : NULL;
        if (above)
            return refuse(r, entry->path,
                          above->mode == MODE_LINK ? "would be written through a symlink"
                                                   : "lies below a file");
    }
    return 0;
}

int archive_load(zip_t *zip, struct overlay *overlay, struct memory_blobs *pool, struct error *err)
{
    struct reader r = {.zip = zip, .pool = pool, .overlay = overlay, .err = err};
    memory_blobs_keep_zip(pool, zip);
    r.plain = zip_name_locate(zip, OVERLAY_MANIFEST, ZIP_FL_ENC_RAW) < 0;
    *overlay = (struct overlay){.plain = r.plain};
    int result = index_members(&r);
    if (result == 0)
        result = r.plain ? read_plain(&r) : read_manifest(&r);
    overlay->before = tree_build(&r.before);
    overlay->after = tree_build(&r.after);
    if (result == 0 && (check_no_path_below_file(&r, overlay->after) < 0 ||
                        check_no_path_below_file(&r, overlay->before) < 0))
        result = -1;
    map_release(&r.members, free);
    if (result < 0)
        overlay_release(overlay);
    return result;
}

int archive_read(const char *path, struct overlay *overlay, struct memory_blobs *pool,
                 struct error *err)
{
    int code = 0;
    struct stat status;
    *overlay = (struct overlay){0};
    if (stat(path, &status) < 0)
        return error_set(err, ERR_USAGE, "Give the path of an overlay.zip.", "cannot read %s: %s",
                         path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(err, ERR_USAGE, "Give the path of the overlay.zip in it.",
                         "%s is a folder", path);
    zip_t *zip = status.st_size ? zip_open(path, ZIP_RDONLY, &code) : NULL;
    if (!zip) {
        zip_error_t why;
        zip_error_init_with_code(&why, code ? code : ZIP_ER_NOZIP);
        error_fill(err, ERR_USAGE,
                   "Give the path of a whole overlay.zip; copy it again if it was truncated.",
                   "cannot read %s: %s", path, zip_error_strerror(&why));
        zip_error_fini(&why);
        return -1;
    }
    if (archive_load(zip, overlay, pool, err) == 0)
        return 0;
    error_context(err, "%s is refused", path);
    if (!*err->remedy)
        error_remedy(err, "Nothing was changed. Make the zip again, or get an undamaged copy.");
    return -1;
}
