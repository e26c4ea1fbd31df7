/* The ssh driver, for any Linux host with sshd. A VM is a folder on the host with its own guest
 * process. With "box", the guest runs in a bubblewrap sandbox, which has snapshots. The first
 * connection creates the VM, so that starting one takes a single login. */
#include <stdio.h>

#include "vm/drivers/box_limits.h"
#include "vm/drivers/ssh/host_pool.h"
#include "vm/drivers/ssh/ssh_host.h"

/* A host deletes what has been unused for this many times as long as the server would keep it. */
#define HOST_LIFETIME_FACTOR 2

/* The guest whose sandbox this thread has just saved and removed. `destroy` follows, and then needs
 * no login of its own. */
static _Thread_local char removed_instance[32];

static bool has_box(const cJSON *settings)
{
    return json_bool(settings, "box", false);
}

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    json_set_string(record, "root", json_string(spec->settings, "root", "/var/tmp/reins-$UID"));
    json_set_bool(record, "has_cache", !has_box(spec->settings));
    return host_pool_place(spec, record, err);
}

static struct guest_options default_options(const cJSON *record)
{
    return (struct guest_options){.root = json_string(record, "root", ""),
                                  .name = json_string(record, "name", "")};
}

static char *format_lifetime(const cJSON *settings, enum snapshot_kind kind)
{
    double seconds = SNAPSHOT_LIFETIME_S;
    if (kind == SNAPSHOT_JOB)
        seconds = MIN(json_number(settings, "state_s", seconds), INT32_MAX);
    return xformat("%.0f", HOST_LIFETIME_FACTOR * seconds);
}

/* Only a kept sandbox is started again after it has ended. Any other is saved as it was left. */
static void add_box_options(const cJSON *settings, const cJSON *record, struct list *box)
{
    const cJSON *mount;
    cJSON_ArrayForEach(mount, json_get(settings, "mounts"))
        list_add_all(box, "--mount", mount->valuestring, NULL);
    if (json_bool(settings, "keep", false))
        return;
    if (json_get(record, "instance"))
        list_add(box, "--existing");
    if (json_get(record, "from"))
        list_add_all(box, "--from", json_string(record, "from", ""), NULL);
    if (!json_bool(settings, "copy_on_write", true))
        list_add(box, "--copy");
    if (json_bool(settings, "mnt", false))
        list_add(box, "--mnt");
    list_add(box, "--lifetime");
    if (json_bool(record, "builds_base", false)) {
        list_add_all(box, "0", "--base", NULL);
        return;
    }
    list_take(box, format_lifetime(settings, SNAPSHOT_JOB));
    list_add(box, "--max-bytes");
    list_take(box, xformat("%.0f", json_number(settings, "state_mb", DEFAULT_STATE_MB) * MIB));
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    struct guest_options options = default_options(record);
    struct list box = {0};
    char *limits = NULL;
    options.has_cache = !has_box(spec->settings);
    if (has_box(spec->settings)) {
        limits = box_limits_format(spec->settings, true);
        add_box_options(spec->settings, record, &box);
        options.limits = limits;
        options.box = &box;
    }
    struct stream *stream =
        ssh_host_connect_guest(spec, json_string(record, "host", ""), &options, welcome, err);
    list_release(&box);
    free(limits);
    return stream;
}

/* Runs a command of vm/guest/box/host_commands.c on the record's sandbox or snapshot, and releases
 * `command`. */
static int run_on_host(const struct vm_spec *spec, const cJSON *record, struct list *command,
                       struct buf *answer, struct error *err)
{
    struct guest_options options = default_options(record);
    int result =
        ssh_host_run_guest(spec, json_string(record, "host", ""), &options, command, answer, err);
    list_release(command);
    return result;
}

static int remove_from_host(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct list command = {0};
    struct buf answer = {0};
    list_add(&command, "remove");
    int result = run_on_host(spec, record, &command, &answer, err);
    buf_release(&answer);
    return result;
}

/* If the guest has exited, a new one is started only to remove the folder. */
static int destroy_unboxed(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct guest_options options = default_options(record);
    struct guest_welcome welcome = {0};
    struct stream *stream =
        ssh_host_connect_guest(spec, json_string(record, "host", ""), &options, &welcome, err);
    struct timeout timeout = vm_timeout(spec);
    int result = stream ? bootstrap_destroy(stream, spec->epoch, &timeout, err) : -1;
    if (stream)
        stream->close(stream);
    guest_welcome_release(&welcome);
    return result;
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    if (!has_box(spec->settings))
        return destroy_unboxed(spec, record, err);
    if (*removed_instance && streq(json_string(record, "instance", NULL), removed_instance))
        return 0;
    return remove_from_host(spec, record, err);
}

static enum snapshot_method snapshot_method(const cJSON *settings)
{
    return has_box(settings) ? SNAPSHOTS_AS_LAYERS : SNAPSHOTS_NONE;
}

static int save_snapshot(const struct vm_spec *spec, const cJSON *record,
                         struct vm_snapshot *snapshot, struct error *err)
{
    struct list command = {0};
    struct buf answer = {0};
    char *rest;
    list_add_all(&command, "save", snapshot->name, (char[]){(char)snapshot->kind, '\0'}, NULL);
    list_take(&command, xformat("%lld", (long long)snapshot->max_bytes));
    list_take(&command, format_lifetime(spec->settings, snapshot->kind));
    list_add(&command, snapshot->ends_vm ? "end" : "copy");
    int result = run_on_host(spec, record, &command, &answer, err);
    long long bytes = strtoll(buf_text(&answer), &rest, 10);
    snapshot->bytes = MAX(bytes, 0);
    if (streq(rest, " removed"))
        snprintf(removed_instance, sizeof removed_instance, "%s",
                 json_string(record, "instance", ""));
    buf_release(&answer);
    return result;
}

/* An eviction must not wait for a host that is down once for each of its snapshots. Their records
 * stay, so a later sweep deletes them. */
static int delete_snapshot(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    const char *host = json_string(record, "host", "");
    if (host_pool_is_down(spec, host))
        return error_set(err, ERR_UNAVAILABLE, NULL, "%s: the host is down", host);
    return remove_from_host(spec, record, err);
}

static void describe(const struct vm_spec *spec, struct buf *out)
{
    buf_puts(out, has_box(spec->settings)
                      ? "each job has a box with no network"
                      : "no box, so commands have the user's files, keys and network, and other "
                        "jobs' folders; no limit on memory, processes or disk");
    if (json_get(spec->settings, "slots"))
        buf_printf(out, "; slots on each host: %.0f", json_number(spec->settings, "slots", 0));
}

const struct driver ssh_driver = {.name = "ssh",
                                  .place = place,
                                  .connect = connect_to,
                                  .destroy = destroy,
                                  .snapshot_method = snapshot_method,
                                  .save_snapshot = save_snapshot,
                                  .delete_snapshot = delete_snapshot,
                                  .describe = describe};
