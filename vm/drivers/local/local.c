/* The local driver: a bubblewrap sandbox on this machine, with an sshd inside. Its files are in one
 * folder of the state folder (see vm_folder.h), and it is reached through a socket there, so it can
 * outlive the reins process that created it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "base/path.h"
#include "base/text.h"
#include "vm/box/box_cgroup.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_snapshots.h"
#include "vm/drivers/box_limits.h"
#include "vm/drivers/disk_snapshot.h"
#include "vm/drivers/local/bwrap_args.h"
#include "vm/drivers/local/toolchains.h"

#define BOXES "boxes"
#define SNAPSHOTS "snapshots"
#define COPY_TIMEOUT_S 600 /* extra startup time for copying layers, a kept home or a snapshot */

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

/* The first row whose `message` is in the output applies. */
static const struct {
    const char *message, *remedy;
} remedies[] = {
    {"cannot run bwrap",
     "Install it (apt-get install bubblewrap), or name an ssh VM in the config."},
    {"cannot fill the disk", "Raise the VM's \"disk_mb\"."},
    {"cannot provide",
     "Check that your own copy of it is readable, and that the state folder's disk and "
     "the VM's \"disk_mb\" have room for it."},
    {"Can't mount proc",
     "Parts of /proc are masked. Start the container with --security-opt "
     "systempaths=unconfined (Docker) or unmask=/proc/* (Podman). Under systemd, remove the "
     "settings that docs/deploy.md lists."},
    {"Failed to make / slave: Permission denied",
     "Mounts are forbidden, usually by AppArmor. Start the container with "
     "--security-opt apparmor=unconfined, or name an ssh VM in the config."},
    {"", "Bubblewrap needs to make namespaces: allow unprivileged user namespaces (in Docker, "
         "with --security-opt seccomp=unconfined), or name an ssh VM in the config."},
};

static void explain_failure(const struct buf *output, struct error *err)
{
    struct buf line = {0};
    text_one_line(&line, output->size ? output->data : "bubblewrap exited without a message", 500);
    size_t row = 0;
    while (!strstr(line.data, remedies[row].message))
        row++;
    const char *remedy = remedies[row].remedy;
    error_fill(err, ERR_FAILED, remedy, "the local box cannot start: %s", line.data);
    buf_release(&line);
}

static int await_ready(const struct vm_spec *spec, int pipe, struct error *err)
{
    struct buf output = {0};
    /* This wait cannot be cancelled, because a sandbox that is not listening yet could not be found
     * and stopped. */
    struct timeout timeout = {vm_timeout(spec).deadline, NULL};
    timeout.deadline += COPY_TIMEOUT_S;
    int result = vm_folder_wait_for_output(pipe, BOX_READY, &timeout, &output, err);
    if (result < 0 && err->kind == ERR_GONE)
        explain_failure(&output, err);
    buf_release(&output);
    return result;
}

/* A base is built on the host's disk, from where it can be moved instead of copied. */
static bool has_disk(const struct vm_spec *spec, const cJSON *record)
{
    return json_get(spec->settings, "disk_mb") && !json_bool(record, "builds_base", false);
}

static int start(const struct vm_spec *spec, const struct vm_folder *folder, cJSON *record,
                 struct error *err)
{
    struct box_plan plan = {.builds_base = json_bool(record, "builds_base", false)};
    struct list argv = {0};
    char *store = path_join(spec->state, SNAPSHOTS);
    const char *from = json_string(record, "from", NULL);
    int device = -1, pipe = -1;
    bool started = box_snapshot_use(store, from, folder->fd, &plan.saved, err) == 0 &&
                   box_limits_prepare(spec, folder, has_disk(spec, record), &argv, &plan.limits,
                                      &device, err) == 0 &&
                   bwrap_args(spec, folder, &plan, &argv, err) == 0 &&
                   (pipe = vm_folder_start(folder, &argv, err)) >= 0 &&
                   await_ready(spec, pipe, err) == 0 &&
                   box_snapshot_allow(folder->fd, &plan.uppers, err) == 0;
    close_fd(&device);
    close_fd(&pipe);
    if (plan.warnings.count || json_get(record, "warnings"))
        json_set_strings(record, "warnings", &plan.warnings);
    struct list *lists[] = {&plan.limits, &plan.saved, &plan.uppers, &plan.warnings, &argv};
    for (size_t i = 0; i < COUNT(lists); i++)
        list_release(lists[i]);
    free(store);
    return started ? 0 : -1;
}

/* Opens the fixed-size disk of a running sandbox, or returns -1 if it has none. The descriptor
 * keeps the disk readable after the sandbox exits. */
static int open_disk(const struct vm_folder *folder)
{
    pid_t id;
    int process = vm_folder_process(folder, &id);
    char *path = xformat("/proc/%d/root" BOX_DISK, id);
    int disk = process < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* If the process has exited meanwhile, the pid may have been reused. */
    if (disk >= 0 && poll(&(struct pollfd){process, POLLIN, 0}, 1, 0) != 0)
        close_fd(&disk);
    close_fd(&process);
    free(path);
    return disk;
}

/* Copies `name` from the sandbox's disk back into its folder. The old copy stays until the new one
 * is complete. */
static int copy_from_disk(int disk, int folder, const char *name)
{
    if (folder_remove_at(folder, "taken") < 0 || mkdirat(folder, "taken", 0700) < 0)
        return -1;
    int staging = openat(folder, "taken", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool moved = staging >= 0 && file_copy_folder(disk, staging, name) == 0 &&
                 renameat2(staging, name, folder, name, RENAME_EXCHANGE) == 0;
    close_fd(&staging);
    return moved ? folder_remove_at(folder, "taken") : -1;
}

/* Stops the sandbox, and removes everything except its home and the layers inside the home. */
static int stop_and_clear(const struct vm_spec *spec, const struct vm_folder *folder,
                          struct error *err)
{
    static const char *const per_job_paths[] = {
        "workspace", "layers/workspace", LAYERS_HOIST, "job",         "tmp",   "var-tmp", "kit",
        "bin",       "memories",         "skills",     BOX_DISK_FILE, BOX_WORK};
    int disk = open_disk(folder), result = vm_folder_stop(spec, folder, SIGKILL, err);
    if (result == 0 && disk >= 0 &&
        (copy_from_disk(disk, folder->fd, "home") < 0 ||
         copy_from_disk(disk, folder->fd, "layers") < 0))
        result = error_errno(err, "cannot copy the box's home to %s", folder->path);
    close_fd(&disk);
    for (size_t i = 0; result == 0 && i < COUNT(per_job_paths); i++)
        if (folder_remove_at(folder->fd, per_job_paths[i]) < 0)
            result = error_errno(err, "cannot remove %s/%s", folder->path, per_job_paths[i]);
    return result < 0 ? -1 : box_cgroup_remove(folder->path, err);
}

static int create(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    bool was_there = folder.fd >= 0;
    int result = vm_folder_make(spec, &folder, err);
    if (result == 0 && was_there)
        result = stop_and_clear(spec, &folder, err);
    if (result == 0)
        result = start(spec, &folder, record, err);
    vm_folder_release(&folder);
    return result;
}

/* A sandbox that was started before an upgrade lacks this release's guest, and cannot upload it
 * because its "bin" is read-only. */
static int install_guest(const struct vm_folder *folder, struct error *err)
{
    char *path = xformat("bin/%s", guest_program_name()),
         *partial = xformat("%s.%d", path, gettid());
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
    static const struct guest_options options = {.is_started = true};
    char *relay = xformat("exec " BOX_BIN "/%s relay " BOX_JOB " " BOX_WORKSPACE " --top 2>&1",
                          guest_program_name());
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    int socket = vm_folder_connect(&folder, err);
    if (socket >= 0 && install_guest(&folder, err) < 0)
        close_fd(&socket);
    struct stream *stream = NULL;
    if (socket >= 0)
        stream = vm_folder_log_in(spec, &folder, socket, "agent", relay, err);
    free(relay);
    vm_folder_release(&folder);
    return vm_connect_guest(spec, stream, &options, welcome, err);
}

static int remove_leftovers(const struct vm_folder *folder, struct error *err)
{
    if (box_cgroup_remove(folder->path, err) < 0)
        return -1;
    char *store = xformat("%s/../../" SNAPSHOTS, folder->path);
    box_snapshot_release(store, folder->fd);
    free(store);
    return vm_folder_remove(folder, err);
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    int result = vm_folder_stop(spec, &folder, SIGKILL, err);
    if (result == 0)
        result = remove_leftovers(&folder, err);
    vm_folder_release(&folder);
    return result;
}

static int reset(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    int result = folder.fd < 0 ? error_set(err, ERR_GONE, NULL, "the local box is gone")
                               : vm_folder_keep(&folder, err);
    if (result == 0)
        result = stop_and_clear(spec, &folder, err);
    vm_folder_release(&folder);
    return result;
}

static enum snapshot_method snapshot_method(const cJSON *settings)
{
    (void)settings;
    return SNAPSHOTS_AS_LAYERS;
}

static int save_snapshot(const struct vm_spec *spec, const cJSON *record,
                         struct vm_snapshot *snapshot, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, BOXES, record);
    char *store = path_join(spec->state, SNAPSHOTS);
    int own_disk = has_disk(spec, record) ? open_disk(&folder) : -1;
    int result = snapshot->ends_vm ? vm_folder_stop(spec, &folder, SIGKILL, err) : 0;
    if (result == 0)
        result = box_snapshot_save(store, folder.fd, has_disk(spec, record) ? own_disk : folder.fd,
                                   snapshot, err);
    close_fd(&own_disk);
    free(store);
    vm_folder_release(&folder);
    return result;
}

/* The last release stored each snapshot as a plain copy. */
static int delete_snapshot(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    if (!json_get(record, "kind"))
        return disk_snapshot_delete(spec, record, err);
    char *store = path_join(spec->state, SNAPSHOTS);
    int result = box_snapshot_delete(store, json_string(record, "name", "unnamed"), err);
    free(store);
    return result;
}

static int list(const struct vm_spec *spec, cJSON *records, struct error *err)
{
    return vm_folders_list(spec->state, BOXES, records, err);
}

static void sweep(const char *state, const struct list *recorded)
{
    char *store = path_join(state, SNAPSHOTS);
    vm_folders_sweep(state, BOXES, recorded, remove_leftovers);
    box_snapshots_sweep(store);
    free(store);
}

const struct driver local_driver = {.name = "local",
                                    .place = place,
                                    .create = create,
                                    .connect = connect_to,
                                    .destroy = destroy,
                                    .reset = reset,
                                    .save_snapshot = save_snapshot,
                                    .snapshot_method = snapshot_method,
                                    .delete_snapshot = delete_snapshot,
                                    .list = list,
                                    .describe = box_limits_describe,
                                    .sweep = sweep};
