/* The ssh driver, for any Linux host with sshd. A VM is a folder on the host with its own guest
 * process. With "box", the guest runs in a bubblewrap sandbox. */
#include "vm/drivers/box_limits.h"
#include "vm/drivers/ssh/host_pool.h"
#include "vm/drivers/ssh/ssh_host.h"

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    json_set_string(record, "root", json_string(spec->settings, "root", "/var/tmp/reins-$UID"));
    json_set_bool(record, "has_cache", true);
    return host_pool_place(spec, record, err);
}

static struct guest_options default_options(const cJSON *record)
{
    return (struct guest_options){.root = json_string(record, "root", ""),
                                  .name = json_string(record, "name", "")};
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    struct guest_options options = default_options(record);
    options.workspace = json_string(spec->settings, "workdir", NULL);
    options.has_cache = true;
    options.has_box = json_bool(spec->settings, "box", false);
    char *limits = options.has_box ? box_limits_format(spec->settings, true) : NULL;
    options.limits = limits;
    json_strings(json_get(spec->settings, "mounts"), &options.mounts);
    struct stream *stream =
        ssh_host_connect_guest(spec, json_string(record, "host", ""), &options, welcome, err);
    list_release(&options.mounts);
    free(limits);
    return stream;
}

/* If the guest has exited, a new one is started only to remove the folder, which needs no
 * sandbox. */
static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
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

static void describe(const struct vm_spec *spec, struct buf *out)
{
    buf_puts(out, json_bool(spec->settings, "box", false)
                      ? "each job has a box with no network"
                      : "no box, so commands have the user's files, keys and network, and other "
                        "jobs' folders; no limit on memory, processes or disk");
    if (json_get(spec->settings, "slots"))
        buf_printf(out, "; slots on each host: %.0f", json_number(spec->settings, "slots", 0));
}

const struct driver ssh_driver = {
    .name = "ssh", .place = place, .connect = connect_to, .destroy = destroy, .describe = describe};
