/* The qemu driver: a real VM on this machine. It has no network device; ssh runs over a virtio
 * port. QEMU is the child of a watchdog (vm/guest/qemu_watchdog.c), which kills it once nobody has
 * held a lease for the orphan timeout. A lease is a connection to the socket in the VM's folder. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "vm/drivers/disk_snapshot.h"
#include "vm/drivers/qemu/qemu_control.h"
#include "vm/drivers/qemu/qemu_disk.h"
#include "vm/qemu_watchdog.h"

#define VMS_FOLDER "qemu"
#define WATCHDOG_PROGRAM "keeper"
#define BOOTED "reins-vm: ready"
#define SYNCED "reins-vm: synced"
#define SYNC_TIMEOUT_S 600

static const char sshd_config[] =
    "HostKey /run/reins/host_key\nAuthorizedKeysFile /run/reins/authorized_keys\n"
    "UsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
    "KexAlgorithms ecdh-sha2-nistp256\nDisableForwarding yes\nPrintLastLog no\nLogLevel QUIET\n";

static long long memory_mb(const cJSON *settings)
{
    return json_count(settings, "memory_mb", 2048);
}

static long long cpus(const cJSON *settings)
{
    return json_count(settings, "cpus", 1);
}

/* /dev/kvm alone is not enough, because some KVM variants cannot run an ordinary kernel. */
static bool has_kvm(void)
{
    return access("/dev/kvm", R_OK | W_OK) == 0 &&
           (access("/sys/module/kvm_intel", F_OK) == 0 || access("/sys/module/kvm_amd", F_OK) == 0);
}

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    (void)record;
    if (json_get(spec->settings, "image"))
        return 0;
    return error_set(err, ERR_FAILED, "Give the VM, the project or the job an \"image\".",
                     "the qemu driver has no image");
}

/* If a kernel is stored next to the image, it is booted directly, which skips the boot loader. */
static void add_kernel(struct list *argv, const char *image)
{
    char *kernel = xformat("%s.kernel", image), *initrd = xformat("%s.initrd", image);
    if (access(kernel, F_OK) == 0)
        list_add_all(argv, "-kernel", kernel, "-initrd", initrd, "-append",
                     "console=ttyS0 quiet panic=-1 no_timer_check cryptomgr.notests", NULL);
    free(initrd);
    free(kernel);
}

static int build_argv(const struct vm_spec *spec, const struct vm_folder *folder, struct list *argv,
                      struct error *err)
{
    const cJSON *settings = spec->settings;
    list_take(argv, xformat("%s/" WATCHDOG_PROGRAM, folder->path));
    list_add(argv, "keeper");
    list_take(argv, xformat("%g", vm_orphan_timeout_s(settings)));
    list_add_all(argv, "qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot",
                 "-display", "none", "-nic", "none", "-sandbox",
                 "on,obsolete=deny,elevateprivileges=deny,spawn=deny", "-chardev",
                 "stdio,id=console,signal=off", "-serial", "chardev:console", "-cpu", "max",
                 "-accel", has_kvm() ? "kvm" : "tcg", "-m", NULL);
    list_take(argv, xformat("%lldM", memory_mb(settings)));
    list_add(argv, "-smp");
    list_take(argv, xformat("%lld", cpus(settings)));
    /* Writes are synced only for a kept VM, because no other disk is used again after a host
     * crash. */
    list_add(argv, "-drive");
    list_take(argv, xformat("file=" QEMU_DISK ",format=qcow2,if=virtio,discard=unmap,cache=%s",
                            json_bool(settings, "keep", false) ? "writeback" : "unsafe"));
    add_kernel(argv, json_string(settings, "image", ""));
    return qemu_control_prepare(folder, argv, err);
}

static void add_file(struct buf *init_commands, const char *name, const char *text)
{
    buf_printf(init_commands, "file %s ", name);
    for (; *text; text++) {
        if (*text == '\n')
            buf_puts(init_commands, "\\n");
        else
            buf_putc(init_commands, *text);
    }
    buf_putc(init_commands, '\n');
}

/* Queues the ssh keys and config for the VM's init. Returns the descriptor from
 * qemu_send_to_init. */
static int send_boot_commands(const struct vm_folder *folder, bool is_reused, struct error *err)
{
    struct buf host_key = {0}, authorized = {0}, init_commands = {0};
    int pipe = -1;
    if (vm_folder_make_host_key(folder, &host_key, err) == 0 &&
        vm_folder_make_client_key(folder, &authorized, err) == 0) {
        add_file(&init_commands, "host_key", host_key.data);
        add_file(&init_commands, "authorized_keys", authorized.data);
        add_file(&init_commands, "sshd_config", sshd_config);
        buf_puts(&init_commands, is_reused ? "clear\nready\n" : "ready\n");
        pipe = qemu_send_to_init(folder, init_commands.data, err);
    }
    buf_release(&host_key);
    buf_release(&authorized);
    buf_release(&init_commands);
    return pipe;
}

static void explain_failure(const struct buf *output, double boot_s, struct error *err)
{
    struct buf text = {0}, line = {0};
    const char *all = buf_text(output);
    size_t start = starts_with(all, QEMU_WATCHDOG_READY) ? strlen(QEMU_WATCHDOG_READY) : 0;
    text_fold(&text, all + start, output->size - start);
    buf_trim(&text);
    for (size_t i = 0; i < text.size; i++)
        text.data[i] = (char)(text.data[i] == '\n' ? ' ' : text.data[i]);
    buf_puts(&line, text.size ? text.data + utf8_floor(text.data, text.size - MIN(text.size, 1000))
                              : "its console is empty");
    if (err->kind == ERR_UNAVAILABLE)
        error_fill(err, ERR_FAILED,
                   "Raise \"boot_s\", or use an image from config/examples/qemu/build-image.",
                   "the VM did not boot within %g s: %s", boot_s, line.data);
    else
        error_fill(err, ERR_FAILED,
                   strstr(line.data, "cannot run qemu")
                       ? "Install it: apt-get install qemu-system-x86"
                       : "Check the VM's \"image\", \"memory_mb\" and \"cpus\".",
                   "the VM ended while it booted: %s", line.data);
    buf_release(&text);
    buf_release(&line);
}

static int await_boot(const struct vm_spec *spec, const struct vm_folder *folder, int console,
                      struct error *err)
{
    double boot_s = json_number(spec->settings, "boot_s", 120);
    /* This wait cannot be cancelled, because a watchdog that is not listening yet could not be
     * found and stopped. */
    struct timeout timeout = {vm_timeout(spec).deadline, NULL};
    struct buf output = {0};
    int result = vm_folder_wait_for_output(console, QEMU_WATCHDOG_READY, &timeout, &output, err);
    struct error lease_err;
    int lease = vm_folder_connect(folder, &lease_err);
    if (lease < 0)
        log_failure(LOG_DEBUG, &lease_err, "cannot hold a lease on the booting VM");
    timeout = (struct timeout){clock_steady() + boot_s, spec->cancelled};
    if (result == 0)
        result = vm_folder_wait_for_output(console, BOOTED, &timeout, &output, err);
    if (result < 0 && err->kind != ERR_CANCELLED)
        explain_failure(&output, boot_s, err);
    close_fd(&lease);
    buf_release(&output);
    return result;
}

static int create(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, VMS_FOLDER, record);
    struct list argv = {0};
    bool is_reused = qemu_disk_exists(&folder);
    int init_commands = -1, console = -1;
    bool started = vm_folder_make(spec, &folder, err) == 0 &&
                   vm_folder_stop(spec, &folder, SIGTERM, err) == 0 &&
                   qemu_disk_make(spec, &folder, json_string(record, "from", NULL), err) == 0 &&
                   vm_folder_write_guest(&folder, WATCHDOG_PROGRAM, err) == 0 &&
                   build_argv(spec, &folder, &argv, err) == 0 &&
                   (init_commands = send_boot_commands(&folder, is_reused, err)) >= 0 &&
                   (console = vm_folder_start(&folder, &argv, err)) >= 0 &&
                   await_boot(spec, &folder, console, err) == 0;
    close_fd(&init_commands);
    close_fd(&console);
    list_release(&argv);
    vm_folder_release(&folder);
    return started ? 0 : -1;
}

/* A stream that holds a lease on the VM for as long as it is open. */
struct leased_stream {
    struct stream stream, *inner;
    int lease;
};

static struct stream *inner_of(struct stream *stream)
{
    return ((struct leased_stream *)stream)->inner;
}

static ssize_t leased_read(struct stream *stream, void *bytes, size_t size)
{
    return inner_of(stream)->read(inner_of(stream), bytes, size);
}

static ssize_t leased_write(struct stream *stream, const void *bytes, size_t size)
{
    return inner_of(stream)->write(inner_of(stream), bytes, size);
}

static short leased_waits_for(struct stream *stream)
{
    return inner_of(stream)->waits_for(inner_of(stream));
}

static void leased_close(struct stream *stream)
{
    inner_of(stream)->close(inner_of(stream));
    close(((struct leased_stream *)stream)->lease);
    free(stream);
}

static struct stream *log_in(const struct vm_spec *spec, const struct vm_folder *folder,
                             struct error *err)
{
    struct timeout timeout = vm_timeout(spec);
    int lease = vm_folder_connect(folder, err);
    if (lease < 0)
        return NULL;
    int port = qemu_open_port(folder, "ssh", &timeout, err);
    struct stream *inner =
        port < 0 ? NULL : vm_folder_log_in(spec, folder, port, "root", NULL, err);
    if (!inner) {
        close_fd(&lease);
        return NULL;
    }
    struct leased_stream *leased = NEW(struct leased_stream);
    *leased = (struct leased_stream){
        {inner->fd, leased_read, leased_write, leased_waits_for, leased_close}, inner, lease};
    return &leased->stream;
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    struct guest_options options = {.root = "/var/lib/reins",
                                    .name = json_string(record, "name", "unnamed"),
                                    .workspace =
                                        json_string(spec->settings, "workdir", "/workspace"),
                                    .owns_machine = true};
    struct vm_folder folder = vm_folder_of(spec, VMS_FOLDER, record);
    struct stream *stream = log_in(spec, &folder, err);
    vm_folder_release(&folder);
    return vm_connect_guest(spec, stream, &options, welcome, err);
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, VMS_FOLDER, record);
    int result = vm_folder_stop(spec, &folder, SIGTERM, err);
    if (result == 0)
        result = vm_folder_remove(&folder, err);
    vm_folder_release(&folder);
    return result;
}

static int run_qmp(const struct vm_spec *spec, const cJSON *record, const char *name,
                   struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, VMS_FOLDER, record);
    struct timeout timeout = vm_timeout(spec);
    int lease = vm_folder_connect(&folder, err);
    int result = lease < 0 ? -1 : qemu_monitor_command(&folder, name, &timeout, err);
    close_fd(&lease);
    vm_folder_release(&folder);
    return result;
}

static int suspend(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    return run_qmp(spec, record, "stop", err);
}

static int resume(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    return run_qmp(spec, record, "cont", err);
}

/* Sends the VM's init a command that ends with a sync, then pauses the VM, so that the disk file is
 * consistent. Returns the result of qemu_hold_paused. */
static int sync_and_pause(const struct vm_spec *spec, const struct vm_folder *folder,
                          const char *init_command, struct error *err)
{
    struct timeout timeout = {clock_steady() + SYNC_TIMEOUT_S, spec->cancelled};
    struct buf output = {0};
    int port = qemu_open_port(folder, init_command, &timeout, err);
    int result = port < 0 ? -1 : vm_folder_wait_for_output(port, SYNCED, &timeout, &output, err);
    close_fd(&port);
    buf_release(&output);
    return result < 0 ? -1 : qemu_hold_paused(folder, &timeout, err);
}

static int sync_and_stop(const struct vm_spec *spec, const struct vm_folder *folder,
                         const char *init_command, struct error *err)
{
    int paused = sync_and_pause(spec, folder, init_command, err);
    int result = paused < 0 ? -1 : vm_folder_stop(spec, folder, SIGTERM, err);
    close_fd(&paused);
    return result;
}

static int reset(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, VMS_FOLDER, record);
    int lease = vm_folder_connect(&folder, err);
    /* A VM that has exited needs no cleaning now, because it is cleaned when it boots again. */
    int result = qemu_disk_exists(&folder) ? vm_folder_keep(&folder, err)
                                           : error_set(err, ERR_GONE, NULL, "the VM is gone");
    if (result == 0 && lease >= 0)
        result = sync_and_stop(spec, &folder, "clear\nsync", err);
    close_fd(&lease);
    vm_folder_release(&folder);
    return result;
}

static enum snapshot_method snapshot_method(const cJSON *settings)
{
    (void)settings;
    return SNAPSHOTS_AS_COPIES;
}

static int identify_image(const struct vm_spec *spec, const cJSON *record, struct buf *id,
                          struct error *err)
{
    (void)record;
    return place(spec, NULL, err) < 0 ? -1 : qemu_disk_identify_image(spec->settings, id, err);
}

static int save_disk(const struct vm_spec *spec, const struct vm_folder *folder,
                     struct vm_snapshot *snapshot, struct error *err)
{
    snapshot->bytes = qemu_disk_bytes(folder);
    if (snapshot_check_size(snapshot, snapshot->bytes, err) < 0)
        return -1;
    return disk_snapshot_save(spec, folder, folder->fd, snapshot->name,
                              snapshot->ends_vm ? qemu_disk_link : qemu_disk_copy, err);
}

static int save_running(const struct vm_spec *spec, const struct vm_folder *folder,
                        struct vm_snapshot *snapshot, struct error *err)
{
    int paused = sync_and_pause(spec, folder, "sync", err);
    int result = paused < 0 ? -1 : save_disk(spec, folder, snapshot, err);
    close_fd(&paused);
    struct timeout timeout = {vm_timeout(spec).deadline, NULL};
    struct error why;
    if (qemu_monitor_command(folder, "cont", &timeout, &why) < 0)
        log_failure(LOG_WARN, &why, "cannot resume the VM after a snapshot");
    return result;
}

static int save_snapshot(const struct vm_spec *spec, const cJSON *record,
                         struct vm_snapshot *snapshot, struct error *err)
{
    struct vm_folder folder = vm_folder_of(spec, VMS_FOLDER, record);
    int lease = vm_folder_connect(&folder, err), result = -1;
    if (lease >= 0 && !snapshot->ends_vm)
        result = save_running(spec, &folder, snapshot, err);
    else if (lease >= 0 && sync_and_stop(spec, &folder, "sync", err) == 0)
        result = save_disk(spec, &folder, snapshot, err);
    close_fd(&lease);
    vm_folder_release(&folder);
    return result;
}

static int list(const struct vm_spec *spec, cJSON *records, struct error *err)
{
    return vm_folders_list(spec->state, VMS_FOLDER, records, err);
}

static void describe(const struct vm_spec *spec, struct buf *out)
{
    buf_printf(out, "%s; memory_mb %lld, cpus %lld and disk_mb %lld hold; it has no network device",
               has_kvm() ? "KVM" : "software emulation, which is slow (no KVM for this user)",
               memory_mb(spec->settings), cpus(spec->settings),
               (long long)qemu_disk_mb(spec->settings));
}

/* A VM that has a record may have been stopped just now, so that its disk can be saved. */
static void sweep(const char *state, const struct list *recorded)
{
    vm_folders_sweep(state, VMS_FOLDER, recorded, vm_folder_remove);
}

const struct driver qemu_driver = {.name = "qemu",
                                   .place = place,
                                   .create = create,
                                   .connect = connect_to,
                                   .destroy = destroy,
                                   .suspend = suspend,
                                   .resume = resume,
                                   .reset = reset,
                                   .snapshot_method = snapshot_method,
                                   .identify_image = identify_image,
                                   .save_snapshot = save_snapshot,
                                   .delete_snapshot = disk_snapshot_delete,
                                   .list = list,
                                   .describe = describe,
                                   .sweep = sweep};
