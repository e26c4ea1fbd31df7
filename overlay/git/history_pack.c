/* See gitformat-pack(5) for the formats. */
#include "overlay/git/history_pack.h"

#include <endian.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/git/history_cache.h"

#define INDEX_HEADER_SIZE (8 + 256 * 4)
#define LARGE_PACK_BYTES MIB
#define OBJECT_TIME 946684800

int pack_index_open(struct pack_index *index, const struct history_task *task, const char *pack,
                    struct error *err)
{
    struct stat status;
    uint32_t count;
    char *name = xformat("%s.idx", pack);
    int fd = openat(task->folder_fd, name, O_RDONLY | O_CLOEXEC);
    void *bytes = MAP_FAILED;
    free(name);
    *index = (struct pack_index){.id_size = strlen(task->commit) / 2};
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size > INDEX_HEADER_SIZE)
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close_fd(&fd);
    if (bytes == MAP_FAILED)
        return error_errno(err, "cannot read %s/%s.idx", task->folder, pack);
    index->bytes = bytes;
    index->size = (size_t)status.st_size;
    index->ids = (const unsigned char *)bytes + INDEX_HEADER_SIZE;
    memcpy(&count, index->ids - sizeof count, sizeof count);
    index->count = MIN(be32toh(count), (index->size - INDEX_HEADER_SIZE) / index->id_size);
    return 0;
}

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

bool pack_index_has(const struct pack_index *index, const char *id)
{
    unsigned char wanted[32];
    if (strspn(id, "0123456789abcdef") != 2 * index->id_size)
        return false;
    for (size_t i = 0; i < index->id_size; i++)
        wanted[i] = (unsigned char)(digit_value(id[2 * i]) << 4 | digit_value(id[2 * i + 1]));
    for (size_t low = 0, high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = memcmp(wanted, index->ids + middle * index->id_size, index->id_size);
        if (order == 0)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

void pack_index_list(const struct pack_index *index, struct buf *ids)
{
    for (size_t i = 0; i < index->count; i++) {
        buf_hex(ids, index->ids + i * index->id_size, index->id_size);
        buf_putc(ids, '\n');
    }
}

void pack_index_close(struct pack_index *index)
{
    if (index->bytes)
        munmap(index->bytes, index->size);
    *index = (struct pack_index){0};
}

size_t history_pack_size(const struct history_task *task, const char *pack)
{
    struct stat status;
    char *name = xformat("%s.pack", pack);
    size_t size = fstatat(task->folder_fd, name, &status, 0) == 0 ? (size_t)status.st_size : 0;
    free(name);
    return size;
}

/* When git is asked to write an object that a pack already has, it touches that pack, and overlayfs
 * then copies all of it into the sandbox. Git leaves a pack alone if it has an .mtimes file, and
 * writes the one object again instead. */
static int write_mtimes(const struct history_task *task, const char *pack, struct error *err)
{
    struct pack_index index;
    struct buf bytes = {0};
    unsigned char sum[EVP_MAX_MD_SIZE];
    bool is_sha256 = git_is_sha256(task->commit);
    const uint32_t header[] = {htobe32(1), htobe32(is_sha256 ? 2 : 1)}, time = htobe32(OBJECT_TIME);
    if (pack_index_open(&index, task, pack, err) < 0)
        return -1;
    buf_puts(&bytes, "MTME");
    buf_add(&bytes, header, sizeof header);
    for (size_t i = 0; i < index.count; i++)
        buf_add(&bytes, &time, sizeof time);
    buf_unhex(&bytes, pack + strlen("pack-"));
    EVP_Digest(bytes.data, bytes.size, sum, NULL, is_sha256 ? EVP_sha256() : EVP_sha1(), NULL);
    buf_add(&bytes, sum, index.id_size);
    char *path = xformat("%s/%s.mtimes", task->folder, pack);
    int result = file_replace(path, 0600, bytes.data, bytes.size, err);
    free(path);
    buf_release(&bytes);
    pack_index_close(&index);
    return result;
}

static int rename_draft(const struct history_task *task, const char *draft, const char *pack,
                        const char *suffix, struct error *err)
{
    char *from = xformat("%s%s", draft, suffix), *to = xformat("%s%s", pack, suffix);
    int result = 0;
    if (renameat(task->folder_fd, from, task->folder_fd, to) < 0)
        result = error_errno(err, "cannot write %s/%s", task->folder, to);
    free(from);
    free(to);
    return result;
}

/* A pack that is already there stays, because other entries have recorded its time. */
static int install(const struct history_task *task, const char *draft, const char *pack,
                   struct error *err)
{
    if (history_pack_size(task, pack))
        return 0;
    if (rename_draft(task, draft, pack, ".idx", err) < 0 ||
        rename_draft(task, draft, pack, ".pack", err) < 0)
        return -1;
    return history_pack_size(task, pack) < LARGE_PACK_BYTES ? 0 : write_mtimes(task, pack, err);
}

static char *index_draft(const struct history_task *task, const char *draft, struct error *err)
{
    struct buf hash = {0};
    char *path = xformat("%s/%s.pack", task->folder, draft), *pack = NULL;
    if (git_run(&task->git, &hash, err, "-c", "pack.writeReverseIndex=false", "index-pack",
                "--index-version=2", path, NULL) == 0) {
        buf_trim(&hash);
        pack = xformat("pack-%s", buf_text(&hash));
    }
    if (pack && install(task, draft, pack, err) < 0)
        string_set(&pack, NULL);
    buf_release(&hash);
    free(path);
    return pack;
}

/* The pack comes through stdout, because pack-objects would otherwise write temporary files in the
 * user's repository. */
static int pack_to(const struct history_task *task, const struct buf *listing, int fd,
                   struct error *err)
{
    struct git git = task->git;
    git.input = buf_text(listing);
    git.output_fd = fd;
    return git_run(&git, NULL, err, "pack-objects", "-q", "--delta-base-offset", "--stdout", NULL);
}

/* The draft's name is random, because the git of a killed process may still be writing its own. */
static char *write_pack(const struct history_task *task, const struct buf *input, bool is_listing,
                        struct error *err)
{
    char draft[17];
    random_hex(draft, sizeof draft - 1);
    char *path = xformat("%s/%s.pack", task->folder, draft);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), result = 0;
    if (fd < 0 || (!is_listing && file_write_all(fd, input->data, input->size) < 0))
        result = error_errno(err, "cannot write %s", path);
    if (result == 0 && is_listing)
        result = pack_to(task, input, fd, err);
    if (result == 0 && fsync(fd) < 0)
        result = error_errno(err, "cannot write %s", path);
    close_fd(&fd);
    free(path);
    return result < 0 ? NULL : index_draft(task, draft, err);
}

char *history_pack_objects(const struct history_task *task, const struct buf *listing,
                           struct error *err)
{
    return write_pack(task, listing, true, err);
}

char *history_pack_bytes(const struct history_task *task, const struct buf *bytes,
                         struct error *err)
{
    return write_pack(task, bytes, false, err);
}

int history_pack_need(const struct history_task *task, cJSON *entry, const char *pack, bool is_sent,
                      struct error *err)
{
    static const char *const suffixes[] = {"pack", "idx", "mtimes"};
    size_t count = history_pack_size(task, pack) < LARGE_PACK_BYTES ? 2 : 3;
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++) {
        char *path = xformat("objects/pack/%s.%s", pack, suffixes[i]);
        result = history_cache_need(task, entry, path_name(path), is_sent ? path : NULL, err);
        free(path);
    }
    return result;
}
