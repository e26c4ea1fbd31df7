/* Any Linux host with sshd. A VM is a folder there, with a guest of its own. */
#include "vm/drivers/pool.h"
#include "vm/drivers/ssh_host.h"

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    json_set_string(record, "root", json_string(spec->settings, "root", "/var/tmp/reins-$UID"));
    return host_pool_place(spec, record, err);
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    struct guest_place where = {.root = json_string(record, "root", ""),
                                .name = json_string(record, "name", ""),
                                .workspace = json_string(spec->settings, "workdir", NULL)};
    return ssh_host_meet_guest(spec, json_string(record, "host", ""), &where, welcome, err);
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct guest_welcome welcome = {0};
    struct stream *stream = connect_to(spec, record, &welcome, err);
    struct patience patience = vm_patience(spec);
    int result = stream ? bootstrap_destroy(stream, spec->epoch, &patience, err) : -1;
    if (stream)
        stream->close(stream);
    guest_welcome_release(&welcome);
    return result;
}

const struct driver ssh_driver = {
    .name = "ssh", .place = place, .connect = connect_to, .destroy = destroy};
