/* A bubblewrap box on this machine, with an sshd inside. All that belongs to it lies in one folder
 * of the state, and it is reached through a socket there; so it outlives the reins that made it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "base/text.h"
#include "vm/box/box_cgroup.h"
#include "vm/box/box_layout.h"
#include "vm/drivers/box_limits.h"
#include "vm/drivers/disk_snapshots.h"
#include "vm/drivers/local/bwrap_args.h"
#include "vm/drivers/local/toolchains.h"

#define BOXES "boxes"
#define FILLING_S 600 /* to copy layers, a kept home or a saved box */

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    (void)err;
    struct toolchains tools;
    struct buf path = {0};
    toolchains_find(spec, &tools);
    for (size_t i = 0; i < tools.path.count; i++)
        buf_printf(&path, "%s%s", i ? ":" : "PATH=", tools.path.items[i]);
    list_take(&tools.variables, buf_detach(&path));
    list_add(&tools.variables, "SHELL=/bin/bash");
    json_set_strings(record, "env", &tools.variables);
    if (spec->personal)
        json_set_strings(record, "excluded", &tools.layers.excluded);
    toolchains_release(&tools);
    return 0;
}

static void explain_failure(const struct buf *said, struct error *err)
{
    struct buf line = {0};
    text_one_line(&line, said->size ? said->data : "bubblewrap ended without a word", 500);
    const char *remedy = "Bubblewrap needs to make namespaces: allow unprivileged user namespaces "
                         "(in Docker, run with --privileged), or name an ssh VM in the config.";
    if (strstr(line.data, "cannot run bwrap"))
        remedy = "Install it (apt-get install bubblewrap), or name an ssh VM in the config.";
    if (strstr(line.data, "cannot provide"))
        remedy = "Check that your own copy of it is readable, and that the state folder's disk and "
                 "the VM's \"disk_mb\" have room for it.";
    if (strstr(line.data, "cannot fill the disk"))
        remedy = "Raise the VM's \"disk_mb\".";
    error_fill(err, ERR_FAILED, remedy, "the local box cannot start: %s", line.data);
    buf_release(&line);
}

static int await_ready(const struct vm_spec *spec, int pipe, struct error *err)
{
    struct buf said = {0};
    /* Not to be cancelled: a box that has not begun to listen could not be found and ended. */
    struct timeout timeout = {vm_timeout(spec).deadline, NULL};
    if (json_get(spec->settings, "disk_mb") || spec->personal)
        timeout.deadline += FILLING_S;
    int result = vm_folder_await(pipe, BOX_READY, &timeout, &said, err);
    if (result < 0 && err->kind == ERR_GONE)
        explain_failure(&said, err);
    buf_release(&said);
    return result;
}

static int start(const struct vm_spec *spec, const struct vm_folder *folder, cJSON *record,
                 struct error *err)
{
    struct list limits = {0}, argv = {0}, warnings = {0};
    int device, pipe = -1;
    bool started = box_limits_plan(spec, folder, &argv, &limits, &device, err) == 0 &&
                   bwrap_args(spec, folder, &limits, &argv, &warnings, err) == 0 &&
                   (pipe = vm_folder_start(folder, &argv, err)) >= 0 &&
                   await_ready(spec, pipe, err) == 0;
    close_fd(&device);
    close_fd(&pipe);
    json_set_strings(record, "warnings", &warnings);
    list_release(&warnings);
    list_release(&limits);
    list_release(&argv);
    return started ? 0 : -1;
}

/* A running box's own disk, which stays readable for as long as it is open. -1 if it has none. */
static int open_disk(const struct vm_folder *folder)
{
    pid_t id;
    int process = vm_folder_process(folder, &id);
    char *path = xformat("/proc/%d/root" BOX_DISK, id);
    int disk = process < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Once the process has ended, its id may be another's. */
    if (disk >= 0 && poll(&(struct pollfd){process, POLLIN, 0}, 1, 0) != 0)
        close_fd(&disk);
    close_fd(&process);
    free(path);
    return disk;
}

/* The folder's own stays until the one from the disk is whole. */
static int take_back(int disk, int folder, const char *name)
{
    if (folder_remove_at(folder, "taken") < 0 || mkdirat(folder, "taken", 0700) < 0)
        return -1;
    int taken = openat(folder, "taken", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool moved = taken >= 0 && file_copy_folder(disk, taken, name) == 0 &&
                 renameat2(taken, name, folder, name, RENAME_EXCHANGE) == 0;
    close_fd(&taken);
    return moved ? folder_remove_at(folder, "taken") : -1;
}

/* Ends the box, and leaves only its home and the layers in that. */
static int clear(const struct vm_spec *spec, const struct vm_folder *folder, struct error *err)
{
    static const char *const passing[] = {"workspace", "layers/workspace", LAYERS_ABOVE, "job",
                                          "tmp",       "var-tmp",          "kit",        "bin",
                                          "memories",  "skills",           BOX_DISK_FILE};
    int disk = open_disk(folder), result = vm_folder_stop(spec, folder, SIGKILL, err);
    if (result == 0 && disk >= 0 &&
        (take_back(disk, folder->fd, "home") < 0 || take_back(disk, folder->fd, "layers") < 0))
        result = error_errno(err, "cannot copy the box's home to %s", folder->path);
    close_fd(&disk);
    for (size_t i = 0; result == 0 && i < COUNT(passing); i++)
        if (folder_remove_at(folder->fd, passing[i]) < 0)
            result = error_errno(err, "cannot remove %s/%s", folder->path, passing[i]);
    return result < 0 ? -1 : cgroup_remove(folder->path, err);
}

static int copy_writable(int from, int to)
{
    for (size_t i = 0; i < COUNT(box_writable); i++)
        if (!streq(box_writable[i].target, BOX_JOB) &&
            !streq(box_writable[i].target, BOX_MEMORIES) &&
            !streq(box_writable[i].target, BOX_SKILLS) &&
            file_copy_folder(from, to, box_writable[i].name) < 0)
            return -1;
    return 0;
}

/* A layer that was renamed would come back empty. */
static int copy_for_saving(int from, int to)
{
    if (faccessat(from, "layers/" BOX_LAYER_MOVED, F_OK, 0) < 0)
        return copy_writable(from, to);
    errno = EBUSY;
    return -1;
}

static int create(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    const char *from = json_string(record, "from", NULL);
    bool was_there = folder.fd >= 0;
    int result = vm_folder_make(spec, &folder, err);
    if (result == 0 && was_there)
        result = clear(spec, &folder, err);
    else if (result == 0 && from)
        result = disk_snapshot_restore(spec, &folder, from, copy_writable, err);
    if (result == 0)
        result = start(spec, &folder, record, err);
    vm_folder_release(&folder);
    return result;
}

/* A box from before an upgrade lacks this guest, and cannot write to its own "bin". */
static int install_guest(const struct vm_folder *folder, struct error *err)
{
    char *path = xformat("bin/%s", guest_name()), *partial = xformat("%s.%d", path, gettid());
    int result = 0;
    if (faccessat(folder->fd, path, F_OK, 0) < 0) {
        result = vm_folder_write_guest(folder, partial, err);
        if (result == 0 && renameat(folder->fd, partial, folder->fd, path) < 0)
            result = error_errno(err, "cannot write the guest in %s", folder->path);
    }
    free(path);
    free(partial);
    return result;
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    static const struct guest_place where = {
        .root = BOX_BIN, .folder = BOX_JOB, .workspace = BOX_WORKSPACE, .has_top = true};
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    int socket = vm_folder_dial(&folder, err);
    if (socket >= 0 && install_guest(&folder, err) < 0)
        close_fd(&socket);
    struct stream *stream =
        socket < 0 ? NULL : vm_folder_log_in(spec, &folder, socket, "agent", err);
    vm_folder_release(&folder);
    return vm_meet_guest(spec, stream, &where, welcome, err);
}

static int remove_ended(const struct vm_folder *folder, struct error *err)
{
    return cgroup_remove(folder->path, err) < 0 ? -1 : vm_folder_remove(folder, err);
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    int result = vm_folder_stop(spec, &folder, SIGKILL, err) < 0 ? -1 : remove_ended(&folder, err);
    vm_folder_release(&folder);
    return result;
}

static int reset(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    int result = folder.fd < 0 ? error_set(err, ERR_GONE, NULL, "the local box is gone")
                               : vm_folder_keep(&folder, err);
    if (result == 0)
        result = clear(spec, &folder, err);
    vm_folder_release(&folder);
    return result;
}

static int save(const struct vm_spec *spec, const cJSON *record, const char *copy,
                struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    bool has_disk = json_get(spec->settings, "disk_mb");
    int disk = has_disk ? open_disk(&folder) : -1, from = has_disk ? disk : folder.fd;
    int result = from < 0 ? error_set(err, ERR_GONE, NULL, "the local box has ended")
                          : disk_snapshot_save(spec, &folder, from, copy, copy_for_saving, err);
    close_fd(&disk);
    vm_folder_release(&folder);
    return result;
}

static int list(const struct vm_spec *spec, cJSON *records, struct error *err)
{
    return vm_folders_list(spec->state, BOXES, records, err);
}

static void sweep(const char *state)
{
    vm_folders_sweep(state, BOXES, remove_ended);
}

const struct driver local_driver = {.name = "local",
                                    .place = place,
                                    .create = create,
                                    .connect = connect_to,
                                    .destroy = destroy,
                                    .reset = reset,
                                    .save_snapshot = save,
                                    .delete_snapshot = disk_snapshot_forget,
                                    .list = list,
                                    .describe = box_limits_describe,
                                    .sweep = sweep};
