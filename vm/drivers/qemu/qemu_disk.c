#include "vm/drivers/qemu/qemu_disk.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/file_copy.h"
#include "base/spawner.h"
#include "vm/drivers/disk_snapshot.h"

#define ORIGIN "origin" /* identifies the image; written last, so it marks a complete disk */

struct image {
    const char *path, *format;
    int64_t size;
    char *identity;
};

int64_t qemu_disk_mb(const cJSON *settings)
{
    return json_count(settings, "disk_mb", 16384);
}

static int image_read(struct image *image, struct error *err)
{
    struct {
        char magic[4], unused[20];
        uint64_t size;
    } header;
    struct stat status;
    int fd = open(image->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    errno = fd < 0 ? errno : ENODATA;
    bool got =
        fd >= 0 && fstat(fd, &status) == 0 && read(fd, &header, sizeof header) == sizeof header;
    close_fd(&fd);
    if (!got)
        return error_set(
            err, ERR_FAILED,
            "Build one with config/examples/qemu/build-image, and name it as \"image\".",
            "cannot read the image %s: %s", image->path, strerror(errno));
    bool is_qcow2 = memcmp(header.magic, "QFI\xfb", 4) == 0;
    image->format = is_qcow2 ? "qcow2" : "raw";
    image->size = is_qcow2 ? (int64_t)be64toh(header.size) : status.st_size;
    image->identity = xformat("%lld %lld %s\n", (long long)status.st_size,
                              (long long)nanoseconds(status.st_mtim), image->path);
    return 0;
}

static int make_overlay(const struct vm_spec *spec, const struct vm_folder *folder,
                        const struct image *image, struct error *err)
{
    long long wanted = qemu_disk_mb(spec->settings), min = (image->size - 1) / (int64_t)MIB + 1;
    if (wanted < min)
        return error_set(err, ERR_FAILED, "Raise the VM's \"disk_mb\".",
                         "the image takes %lld MB, and the disk has %lld", min, wanted);
    struct list argv = {0};
    struct spawn_io io = {.timeout_s = 60, .cancelled = spec->cancelled};
    list_add_all(&argv, "qemu-img", "create", "-q", "-f", "qcow2", "-F", image->format, "-b",
                 image->path, QEMU_DISK, NULL);
    list_take(&argv, xformat("%lldM", wanted));
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .folder = folder->path}, &io, err);
    if (result < 0 && starts_with(err->cause, "cannot run"))
        error_remedy(err, "Install it: apt-get install qemu-system-x86 qemu-utils");
    spawn_io_release(&io);
    list_release(&argv);
    return result < 0 ? -1 : vm_folder_write(folder, ORIGIN, 0600, image->identity, err);
}

static int check_origin(const struct vm_folder *folder, const struct image *image, bool is_snapshot,
                        struct error *err)
{
    struct buf origin = {0};
    file_read_at(folder->fd, ORIGIN, 0, 8 * KIB, &origin);
    bool matches = streq(buf_text(&origin), image->identity);
    buf_release(&origin);
    if (matches)
        return 0;
    if (is_snapshot)
        unlinkat(folder->fd, ORIGIN, 0);
    return error_set(err, is_snapshot ? ERR_NOT_FOUND : ERR_GONE, NULL,
                     "the image %s has changed since the VM's disk was made", image->path);
}

int qemu_disk_identify_image(const cJSON *settings, struct buf *id, struct error *err)
{
    struct image image = {.path = json_string(settings, "image", "")};
    if (image_read(&image, err) < 0)
        return -1;
    buf_puts(id, image.identity);
    free(image.identity);
    return 0;
}

int64_t qemu_disk_bytes(const struct vm_folder *folder)
{
    struct stat status;
    return fstatat(folder->fd, QEMU_DISK, &status, 0) < 0 ? 0 : status.st_blocks * 512;
}

bool qemu_disk_exists(const struct vm_folder *folder)
{
    return faccessat(folder->fd, ORIGIN, F_OK, 0) == 0;
}

int qemu_disk_make(const struct vm_spec *spec, const struct vm_folder *folder, const char *from,
                   struct error *err)
{
    struct image image = {.path = json_string(spec->settings, "image", "")};
    if (image_read(&image, err) < 0)
        return -1;
    int result;
    if (qemu_disk_exists(folder))
        result = check_origin(folder, &image, false, err);
    else if (!from)
        result = make_overlay(spec, folder, &image, err);
    else if ((result = disk_snapshot_restore(spec, folder, from, qemu_disk_copy, err)) == 0)
        result = check_origin(folder, &image, true, err);
    free(image.identity);
    return result;
}

int qemu_disk_copy(int from, int to)
{
    static const char *const names[] = {QEMU_DISK, ORIGIN};
    int result = 0;
    for (size_t i = 0; result == 0 && i < COUNT(names); i++) {
        int source = openat(from, names[i], O_RDONLY | O_CLOEXEC);
        int target =
            source < 0 ? -1 : openat(to, names[i], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        result = target < 0 ? -1 : file_copy_bytes(source, target);
        close_fd(&source);
        close_fd(&target);
    }
    return result;
}

int qemu_disk_link(int from, int to)
{
    if (linkat(from, QEMU_DISK, to, QEMU_DISK, 0) < 0)
        return qemu_disk_copy(from, to);
    return linkat(from, ORIGIN, to, ORIGIN, 0);
}
