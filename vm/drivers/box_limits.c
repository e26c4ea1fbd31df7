#include "vm/drivers/box_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawner.h"
#include "vm/box/box_layout.h"

#define MKE2FS "/sbin/mke2fs"
#define DEVICE_PATH_SIZE 32

static int open_free_device(char path[DEVICE_PATH_SIZE])
{
    int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
    int number = control < 0 ? -1 : ioctl(control, LOOP_CTL_GET_FREE);
    close_fd(&control);
    snprintf(path, DEVICE_PATH_SIZE, "/dev/loop%d", number);
    return number < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
}

static bool has_loop_devices(void)
{
    char path[DEVICE_PATH_SIZE];
    int device = geteuid() == 0 && access(MKE2FS, X_OK) == 0 ? open_free_device(path) : -1;
    bool has = device >= 0;
    close_fd(&device);
    return has;
}

/* Attaches the file to a loop device that is freed when its last user closes it. It retries because
 * another process may claim the same free device first. */
static int attach_loop_device(int file, char path[DEVICE_PATH_SIZE])
{
    struct loop_config config = {.fd = (uint32_t)file, .info.lo_flags = LO_FLAGS_AUTOCLEAR};
    for (int tries = 0; tries < 1000; tries++) {
        int device = open_free_device(path);
        if (device < 0 || ioctl(device, LOOP_CONFIGURE, &config) == 0)
            return device;
        close_fd(&device);
        if (errno != EBUSY)
            break;
    }
    return -1;
}

static int format_disk(const struct vm_spec *spec, const struct vm_folder *folder,
                       struct error *err)
{
    struct list argv = {0};
    struct spawn_io io = {.timeout_s = 120, .cancelled = spec->cancelled};
    list_add_all(&argv, MKE2FS, "-q", "-t", "ext4", "-m", "0", "-i", "8192", "-O",
                 "^has_journal,^resize_inode", BOX_DISK_FILE, NULL);
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .folder = folder->path}, &io, err);
    if (result < 0)
        error_context(err, "cannot format the box's disk");
    spawn_io_release(&io);
    list_release(&argv);
    return result;
}

static int make_device(const struct vm_spec *spec, const struct vm_folder *folder, off_t size,
                       char path[DEVICE_PATH_SIZE], struct error *err)
{
    int file = openat(folder->fd, BOX_DISK_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int device = -1;
    if (file < 0 || ftruncate(file, size) < 0)
        error_fill_errno(err, "cannot make the box's disk in %s", folder->path);
    else if (format_disk(spec, folder, err) == 0 && (device = attach_loop_device(file, path)) < 0)
        error_fill_errno(err, "cannot give the box's disk a loop device");
    close_fd(&file);
    return device;
}

static int add_disk(const struct vm_spec *spec, const struct vm_folder *folder, struct list *argv,
                    int *device, struct error *err)
{
    off_t size = json_count(spec->settings, "disk_mb", 0) * (off_t)MIB;
    char path[DEVICE_PATH_SIZE] = "";
    if (mkdirat(folder->fd, BOX_DISK_FOLDER, 0700) < 0 && errno != EEXIST)
        return error_errno(err, "cannot make the box's disk in %s", folder->path);
    if (has_loop_devices() && (*device = make_device(spec, folder, size, path, err)) < 0)
        return -1;
    list_take(argv, xformat("%s/bin/%s", folder->path, guest_program_name()));
    list_add_all(argv, "disk", path, NULL);
    list_take(argv, xformat("%lld", (long long)size));
    return 0;
}

char *box_limits_format(const cJSON *settings, bool has_filter)
{
    return xformat("%lld,%lld,%lld,%lld,%d", (long long)json_count(settings, "memory_mb", 0),
                   (long long)json_count(settings, "processes", DEFAULT_PROCESSES),
                   (long long)json_count(settings, "cpus", 0),
                   (long long)json_count(settings, "min_free_disk_mb", 0), has_filter);
}

int box_limits_prepare(const struct vm_spec *spec, const struct vm_folder *folder, bool has_disk,
                       struct list *argv, struct list *options, int *device, struct error *err)
{
    *device = -1;
    list_take(argv, xformat("%s/bin/%s", folder->path, guest_program_name()));
    list_add(argv, "limits");
    list_take(argv, box_limits_format(spec->settings, true));
    if (!has_disk)
        return 0;
    list_add(options, "--bind");
    list_take(options, xformat("%s/" BOX_DISK_FOLDER, folder->path));
    list_add(options, BOX_DISK);
    return add_disk(spec, folder, argv, device, err);
}

void box_limits_describe(const struct vm_spec *spec, struct buf *out)
{
    if (json_get(spec->settings, "disk_mb"))
        buf_printf(out, "disk_mb %lld holds (%s); ",
                   (long long)json_count(spec->settings, "disk_mb", 0),
                   has_loop_devices() ? "loop device" : "tmpfs, so files take memory");
    buf_puts(out, "it shares this machine's kernel");
}
