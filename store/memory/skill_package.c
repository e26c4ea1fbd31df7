#include "store/memory/skill_package.h"

#include <sys/stat.h>
#include <zip.h>

#include "base/front_matter.h"
#include "base/path.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "overlay/view.h"
#include "store/memory/skills.h"
#include "store/memory/stores.h"

static int check_file(const struct skill_package *package, const char *path, size_t size,
                      struct error *err)
{
    char *absolute = xformat("/%s", path);
    const char *problem = strlen(path) > MAX_MEMORY_PATH ? "is longer than 255 bytes"
                                                         : memory_store_path_problem(absolute);
    free(absolute);
    if (problem)
        return error_set(err, ERR_USAGE, "Use a path such as NAME/SKILL.md.",
                         "the path \"%.300s\" %s", path, problem);
    if (size > LIMIT_MEMORY_FILE)
        return error_set(err, ERR_USAGE, NULL, "%s is larger than 1 MiB", path);
    if (package->count == MAX_SPACE_FILES || package->bytes + size > MAX_SPACE_BYTES)
        return error_set(err, ERR_USAGE, NULL, "a skill has at most 2,000 files and 16 MiB");
    return 0;
}

int skill_package_add(struct skill_package *package, const char *path, const char *bytes,
                      size_t size, struct error *err)
{
    if (check_file(package, path, size, err) < 0)
        return -1;
    if (secrets_found(path, strlen(path)) || secrets_found(bytes, size))
        return error_set(err, ERR_USAGE, "Leave the secret out.", "%s holds a secret", path);
    struct blob *blob = PUSH(package->blobs, package->count);
    *blob = (struct blob){.hash = hash_of(bytes, size)};
    buf_add(&blob->content, bytes, size);
    package->bytes += size;
    uint32_t mode = starts_with(buf_text(&blob->content), "#!") ? MODE_EXEC : MODE_FILE;
    tree_add(&package->files, path,
             &(struct entry){.mode = mode, .size = (uint32_t)size, .hash = blob->hash});
    return 0;
}

/* Reads one byte more than the zip states, so that libzip reaches the end and checks the CRC. */
static int read_member(zip_t *zip, const zip_stat_t *member, struct buf *content, struct error *err)
{
    zip_file_t *file = zip_fopen_index(zip, member->index, 0);
    zip_int64_t got =
        file ? zip_fread(file, buf_reserve(content, member->size + 1), member->size + 1) : -1;
    bool is_whole = file && zip_fclose(file) == 0 && got == (zip_int64_t)member->size;
    if (!is_whole)
        return error_set(err, ERR_USAGE, NULL, "%s is damaged or encrypted in the zip",
                         member->name);
    buf_resize(content, member->size);
    return 0;
}

static int add_member(struct skill_package *package, zip_t *zip, zip_uint64_t index,
                      struct error *err)
{
    zip_stat_t member;
    zip_uint8_t system;
    zip_uint32_t attributes;
    if (zip_stat_index(zip, index, 0, &member) < 0 ||
        zip_file_get_external_attributes(zip, index, 0, &system, &attributes) < 0)
        return error_set(err, ERR_USAGE, NULL, "cannot read the zip: %s", zip_strerror(zip));
    /* macOS adds that folder to every zip, for extended attributes. */
    if (ends_with(member.name, "/") || path_inside(member.name, "__MACOSX"))
        return 0;
    uint32_t mode = system == ZIP_OPSYS_UNIX ? attributes >> 16 : 0;
    if (check_file(package, member.name, member.size, err) < 0)
        return -1;
    if (S_ISLNK(mode))
        return error_set(err, ERR_USAGE, "Put the file itself in the zip.", "%s is a link",
                         member.name);
    struct buf content = {0};
    int result = read_member(zip, &member, &content, err);
    if (result == 0)
        result = skill_package_add(package, member.name, buf_text(&content), content.size, err);
    if (result == 0 && mode & S_IXUSR)
        package->files.entries[package->files.count - 1].mode = MODE_EXEC;
    buf_release(&content);
    return result;
}

int skill_package_add_zip(struct skill_package *package, const char *bytes, size_t size,
                          struct error *err)
{
    zip_source_t *source = zip_source_buffer_create(bytes, size, 0, NULL);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (!zip) {
        zip_source_free(source);
        return error_set(err, ERR_USAGE, NULL, "the upload is not a valid zip");
    }
    int result = 0;
    for (zip_int64_t i = 0; result == 0 && i < zip_get_num_entries(zip, 0); i++)
        result = add_member(package, zip, (zip_uint64_t)i, err);
    zip_discard(zip);
    return result;
}

/* Returns the folder that has the uppermost SKILL.md, which may be "", or NULL. */
static char *find_folder(const struct skill_package *package, const char **text)
{
    char *folder = NULL;
    for (size_t i = 0; i < package->count; i++) {
        const char *path = package->files.entries[i].path, *slash = strchr(path, '/');
        if (streq(path, SKILL_FILE) || (!folder && streq(slash, "/" SKILL_FILE))) {
            free(folder);
            folder = path_parent(path);
            *text = buf_text(&package->blobs[i].content);
        }
    }
    return folder;
}

static int build_tree(struct skill_package *package, const char *folder, struct error *err)
{
    struct tree_builder inside = {0};
    for (size_t i = 0; i < package->count; i++) {
        const struct entry *file = &package->files.entries[i];
        if (*or_empty(path_inside(file->path, folder)))
            tree_add(&inside, path_inside(file->path, folder), file);
    }
    package->tree = tree_build(&inside);
    if (tree_count(package->tree) != package->count)
        return error_set(err, ERR_USAGE, NULL,
                         "each file must come once, and be in the folder of " SKILL_FILE);
    for (size_t i = 0; i < package->count; i++) {
        const char *path = tree_at(package->tree, i)->path;
        if (view_has_folder(&(struct view){.base = package->tree}, path))
            return error_set(err, ERR_USAGE, NULL, "%s is both a file and a folder", path);
    }
    return 0;
}

static int read_front_matter(struct skill_package *package, const char *folder, const char *text,
                             struct error *err)
{
    char *stated = front_matter_field(text, "name");
    package->name = stated ? stated : xstrdup(folder);
    package->description = front_matter_field(text, "description");
    const char *problem = skill_name_problem(package->name, strlen(package->name));
    if (!utf8_valid(text, strlen(text)))
        problem = SKILL_FILE " is not UTF-8";
    else if (!package->description)
        problem = SKILL_FILE " must begin with front matter that has a name and a description";
    else if (utf8_length(package->description) > MAX_SKILL_DESCRIPTION)
        problem = "the description has more than 1,024 characters";
    if (!problem)
        return 0;
    return error_set(err, ERR_USAGE, "docs/memory.md shows the format.",
                     "the upload is not a skill: %s", problem);
}

int skill_package_check(struct skill_package *package, struct error *err)
{
    const char *text = "";
    char *folder = find_folder(package, &text);
    if (!folder)
        return error_set(err, ERR_USAGE,
                         "Upload a folder's files, with paths such as NAME/SKILL.md.",
                         "the upload has no " SKILL_FILE " in its top folder");
    int result = build_tree(package, folder, err);
    if (result == 0)
        result = read_front_matter(package, folder, text, err);
    free(folder);
    return result;
}

struct transaction_blobs {
    struct blobs blobs;
    struct connection *writing;
};

static int put_in_transaction(struct blobs *self, const struct blob *items, size_t count,
                              struct error *err)
{
    (void)err;
    store_blobs_add(((struct transaction_blobs *)self)->writing, items, count);
    return 0;
}

struct hash skill_package_save(const struct skill_package *package, struct connection *writing)
{
    struct transaction_blobs target = {.blobs.put = put_in_transaction, .writing = writing};
    struct hash hash = {0};
    struct error unused; /* database_end reports a failure */
    store_blobs_add(writing, package->blobs, package->count);
    tree_save(package->tree, &target.blobs, &hash, &unused);
    return hash;
}

void skill_package_release(struct skill_package *package)
{
    for (size_t i = 0; i < package->count; i++)
        buf_release(&package->blobs[i].content);
    free(package->blobs);
    free(package->name);
    free(package->description);
    tree_builder_release(&package->files);
    tree_drop(package->tree);
    *package = (struct skill_package){0};
}

static int zip_failed(zip_t *zip, struct error *err)
{
    return error_set(err, ERR_FAILED, NULL, "cannot make the zip: %s",
                     zip ? zip_strerror(zip) : "libzip did not start");
}

static int zip_file(zip_t *zip, const char *folder, const struct entry *file, struct blobs *blobs,
                    struct error *err)
{
    struct buf content = {0};
    if (blobs->get(blobs, &file->hash, &content, err) < 0)
        return -1;
    /* libzip frees the buffer that it is given, unless the size is 0. */
    if (!content.size)
        buf_release(&content);
    char *path = path_join(folder, file->path);
    zip_source_t *source = zip_source_buffer(zip, content.data, content.size, 1);
    zip_int64_t index = source ? zip_file_add(zip, path, source, ZIP_FL_ENC_UTF_8) : -1;
    free(path);
    if (index < 0)
        zip_source_free(source);
    if (index < 0 || zip_file_set_external_attributes(zip, (zip_uint64_t)index, 0, ZIP_OPSYS_UNIX,
                                                      file->mode << 16) < 0)
        return zip_failed(zip, err);
    return 0;
}

static int read_zip(zip_source_t *source, struct buf *out, struct error *err)
{
    zip_int64_t got = -1;
    if (zip_source_open(source) == 0) {
        while ((got = zip_source_read(source, buf_reserve(out, MIB), MIB)) > 0)
            buf_resize(out, out->size + (size_t)got);
        zip_source_close(source);
    }
    if (got < 0)
        return error_set(err, ERR_FAILED, NULL, "cannot read the zip: %s",
                         zip_error_strerror(zip_source_error(source)));
    return 0;
}

int skill_package_zip(const struct tree *tree, const char *name, struct blobs *blobs,
                      struct buf *out, struct error *err)
{
    zip_source_t *target = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = target ? zip_open_from_source(target, ZIP_TRUNCATE, NULL) : NULL;
    int result = zip ? 0 : zip_failed(zip, err);
    if (zip)
        zip_source_keep(target);
    for (size_t i = 0; result == 0 && i < tree_count(tree); i++)
        result = zip_file(zip, name, tree_at(tree, i), blobs, err);
    if (result == 0 && zip_close(zip) < 0)
        result = zip_failed(zip, err);
    if (result < 0)
        zip_discard(zip);
    else
        result = read_zip(target, out, err);
    zip_source_free(target);
    return result;
}
