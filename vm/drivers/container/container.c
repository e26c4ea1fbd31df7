/* The container driver: a Docker or Podman container, on this machine or on one of "hosts". The
 * guest is mounted into it, and the connection runs through the engine's exec command. The record's
 * "root" is the folder of reins on the engine's machine. */
#include "base/clock.h"
#include "base/file.h"
#include "vm/drivers/container/container_args.h"
#include "vm/drivers/container/container_images.h"
#include "vm/drivers/host_program.h"
#include "vm/drivers/ssh/host_pool.h"

#define COMMIT_TIMEOUT_S 1800

/* A paused container cannot enforce its own orphan timeout. So the pause script leaves a shell on
 * the host, in its own process group, that stops the container when the time is up. That shell
 * exits early if its token file is removed or overwritten.
 *
 * The scripts' arguments are the root, the container's name, and the timeout in seconds (0 for a
 * kept container). */
#define TOKEN "token=$1/paused-$2; "
static const char pause_script[] =
    TOKEN "if (($3)); then set -m; echo $$ >\"$token\"; "
          "{ exec 3<> <(:); for ((left = $3; left--;)); do read -t 1 -u 3; "
          "read -r owner <\"$token\" && [[ $owner = $$ ]] || exit; done; rm -f \"$token\"; "
          "\"${engine[@]}\" unpause \"$2\"; \"${engine[@]}\" stop \"$2\"; "
          "} </dev/null &>/dev/null & fi; exec \"${engine[@]}\" pause \"$2\"";
static const char unpause_script[] = TOKEN "rm -f \"$token\"; \"${engine[@]}\" unpause \"$2\"";
static const char remove_script[] =
    TOKEN "\"${engine[@]}\" rm --force --volumes \"$2\" || exit; [[ ! $1 ]] || rm -f \"$token\"";

static struct engine engine_of(const struct vm_spec *spec, const cJSON *record)
{
    return (struct engine){.spec = spec, .host = json_string(record, "host", NULL)};
}

static const char *name_of(const cJSON *record)
{
    return json_string(record, "name", "unnamed");
}

static char *snapshot_image(const char *snapshot)
{
    return xformat("localhost/%s", snapshot);
}

void container_scripts(const cJSON *settings, struct list *scripts)
{
    const char *const all[] = {ENGINE_EXEC_SCRIPT, pause_script, unpause_script, remove_script};
    for (size_t i = 0; i < COUNT(all); i++)
        list_take(scripts, engine_full_script(settings, all[i]));
}

static int run_script(const struct engine *engine, const char *script, const cJSON *record,
                      struct error *err)
{
    struct list arguments = {0};
    list_add_all(&arguments, json_string(record, "root", ""), name_of(record), NULL);
    bool is_kept = json_bool(engine->spec->settings, "keep", false);
    list_take(&arguments,
              xformat("%.0f", is_kept ? 0 : vm_orphan_timeout_s(engine->spec->settings)));
    int result = engine_script(engine, script, &arguments, NULL, err);
    list_release(&arguments);
    return result;
}

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    return json_get(spec->settings, "hosts") ? host_pool_place(spec, record, err) : 0;
}

/* This ignores cancellation, because the engine would finish starting the container even after its
 * client was killed. */
static int start_container(const struct vm_spec *spec, const cJSON *record, const char *image,
                           struct error *err)
{
    struct vm_spec uncancellable = *spec;
    uncancellable.cancelled = NULL;
    struct engine engine = engine_of(&uncancellable, record);
    struct list arguments = {0};
    int result = container_args(spec, record, image, &arguments, err);
    if (result == 0 && engine_run(&engine, &arguments, NULL, err) < 0) {
        result = -1;
        error_context(err, "cannot start a container from %s", image);
        if (!*err->remedy)
            error_remedy(err, "The image needs bash on its PATH; check \"engine_args\" too.");
    }
    list_release(&arguments);
    return result;
}

static int start_from_snapshot(const struct engine *engine, const cJSON *record, struct error *err)
{
    char *image = snapshot_image(json_string(record, "from", ""));
    int result = engine_has_image(engine, image, err);
    if (result == 0)
        result = error_set(err, ERR_NOT_FOUND, NULL, "the image %s is gone", image);
    else if (result > 0)
        result = start_container(engine->spec, record, image, err);
    free(image);
    return result;
}

static int start_from_image(const struct engine *engine, const cJSON *record, struct error *err)
{
    const char *image = json_string(engine->spec->settings, "image", NULL);
    if (!image)
        return error_set(err, ERR_FAILED,
                         "Set \"image\" for the VM, for the project or on the batch's line.",
                         "no image is named for the container");
    int image_lock = container_images_acquire(engine, image, err);
    if (image_lock < 0)
        return -1;
    int result = start_container(engine->spec, record, image, err);
    close_fd(&image_lock);
    if (result == 0)
        container_images_trim(engine);
    return result;
}

/* Starts or unpauses an existing container. `state` is a result of engine_container_state. */
static int start_existing(const struct engine *engine, const cJSON *record, int state,
                          struct error *err)
{
    if (state == CONTAINER_PAUSED)
        return run_script(engine, unpause_script, record, err);
    if (state == CONTAINER_ENDED)
        return engine_run_args(engine, NULL, err, "start", name_of(record), NULL);
    return state < 0 ? -1 : 0;
}

static int create(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    char *root = container_install_guests(&engine, name_of(record), err);
    if (!root)
        return -1;
    json_set_string(record, "root", root);
    free(root);
    int state = CONTAINER_ABSENT;
    if (json_bool(spec->settings, "keep", false))
        state = engine_container_state(&engine, name_of(record), err);
    if (state != CONTAINER_ABSENT)
        return start_existing(&engine, record, state, err);
    if (json_get(record, "from"))
        return start_from_snapshot(&engine, record, err);
    return start_from_image(&engine, record, err);
}

/* A kept container has its workspace inside the job's folder, so that the guest removes both. */
static struct stream *connect_guest(const struct engine *engine, const cJSON *record,
                                    struct guest_welcome *welcome, struct error *err)
{
    const cJSON *settings = engine->spec->settings;
    char *folder = xformat(CONTAINER_JOBS "/%s", name_of(record));
    struct guest_options options = {
        .root = CONTAINER_GUESTS, .folder = folder, .owns_machine = true};
    if (!json_bool(settings, "keep", false))
        options.workspace = json_string(settings, "workdir", "/workspace");
    char *limits = container_limits_format(settings);
    options.limits = limits;
    struct list arguments = {0};
    list_add_all(&arguments, "exec", "--interactive", name_of(record), "bash", "--norc", "-s",
                 NULL);
    struct stream *stream = engine_connect_guest(engine, &arguments, &options, welcome, err);
    list_release(&arguments);
    free(limits);
    free(folder);
    return stream;
}

/* Unpauses the container if necessary. One that has exited counts as gone, because its guest has
 * lost its state. */
static int ensure_running(const struct engine *engine, const cJSON *record, struct error *err)
{
    int state = engine_container_state(engine, name_of(record), err);
    if (state == CONTAINER_ABSENT || state == CONTAINER_ENDED)
        return error_set(err, ERR_GONE, NULL, "the container has ended");
    return start_existing(engine, record, state, err);
}

/* The second attempt handles a container that was left paused, or that lacks this release's
 * guest. */
static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    struct stream *stream = connect_guest(&engine, record, welcome, err);
    if (stream || err->kind == ERR_CANCELLED || ensure_running(&engine, record, err) < 0)
        return stream;
    char *root = container_install_guests(&engine, name_of(record), err);
    guest_welcome_release(welcome);
    stream = root ? connect_guest(&engine, record, welcome, err) : NULL;
    free(root);
    struct error state_err;
    if (!stream && ensure_running(&engine, record, &state_err) < 0)
        *err = state_err;
    return stream;
}

/* The engine's rm also fails if the container is already gone or is being removed automatically, so
 * after a failure the container's state decides. */
static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    struct timeout timeout = vm_timeout(spec);
    while (run_script(&engine, remove_script, record, err) < 0) {
        int state =
            err->kind == ERR_FAILED ? engine_container_state(&engine, name_of(record), err) : -1;
        if (state == CONTAINER_ABSENT)
            break;
        if (state < 0 || host_program_retry_wait(&timeout, 0.2, err) < 0)
            return -1;
    }
    container_images_trim(&engine);
    return 0;
}

/* Pausing needs the cgroup freezer, which a rootless engine on cgroups v1 does not have. */
static int suspend(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    if (run_script(&engine, pause_script, record, err) == 0)
        return 0;
    int state =
        err->kind == ERR_FAILED ? engine_container_state(&engine, name_of(record), err) : -1;
    if (state == CONTAINER_ABSENT || state == CONTAINER_ENDED)
        return error_set(err, ERR_GONE, NULL, "the container has ended");
    if (state == CONTAINER_RUNNING)
        return error_set(err, ERR_NOT_FOUND, NULL, "the engine cannot pause the container");
    return state == CONTAINER_PAUSED ? 0 : -1;
}

static int resume(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    if (run_script(&engine, unpause_script, record, err) == 0)
        return 0;
    return ensure_running(&engine, record, err);
}

static int reset(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    struct guest_welcome welcome = {0};
    int state = engine_container_state(&engine, name_of(record), err);
    if (state == CONTAINER_ABSENT)
        return error_set(err, ERR_GONE, NULL, "the container has been removed");
    if (start_existing(&engine, record, state, err) < 0)
        return -1;
    struct stream *stream = connect_to(spec, record, &welcome, err);
    struct timeout timeout = vm_timeout(spec);
    int result = stream ? bootstrap_destroy(stream, spec->epoch, &timeout, err) : -1;
    if (stream)
        stream->close(stream);
    guest_welcome_release(&welcome);
    if (result < 0)
        return -1;
    return engine_run_args(&engine, NULL, err, "stop", name_of(record), NULL);
}

static enum snapshot_method snapshot_method(const cJSON *settings)
{
    (void)settings;
    return SNAPSHOTS_AS_COPIES;
}

static int save_snapshot(const struct vm_spec *spec, const cJSON *record,
                         struct vm_snapshot *snapshot, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    char *image = snapshot_image(snapshot->name);
    engine.timeout_s = COMMIT_TIMEOUT_S;
    int result = engine_run_args(&engine, NULL, err, "commit", "--pause=false", name_of(record),
                                 image, NULL);
    free(image);
    return result;
}

static int delete_snapshot(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    char *image = snapshot_image(name_of(record));
    bool gone = engine_run_args(&engine, NULL, err, "rmi", "--no-prune", image, NULL) == 0 ||
                engine_has_image(&engine, image, err) == 0;
    free(image);
    return gone ? 0 : -1;
}

static int list_on(const struct vm_spec *spec, const char *host, cJSON *records, struct error *err)
{
    struct buf names = {0};
    int result =
        engine_run_args(&(struct engine){.spec = spec, .host = host}, &names, err, "ps", "--all",
                        "--filter", "label=" CONTAINER_LABEL, "--format", "{{.Names}}", NULL);
    if (result == 0)
        result = host_program_read_names(&names, host, records, err);
    buf_release(&names);
    return result;
}

/* An unreachable host makes this fail, but the VMs on the other hosts are still listed. */
static int list(const struct vm_spec *spec, cJSON *records, struct error *err)
{
    const cJSON *hosts = json_get(spec->settings, "hosts"), *host;
    int result = hosts ? 0 : list_on(spec, NULL, records, err);
    cJSON_ArrayForEach(host, hosts)
        if (list_on(spec, host->valuestring, records, err) < 0)
            result = -1;
    return result;
}

static void describe(const struct vm_spec *spec, struct buf *out)
{
    container_describe(spec->settings, out);
}

const struct driver container_driver = {.name = "container",
                                        .place = place,
                                        .create = create,
                                        .connect = connect_to,
                                        .destroy = destroy,
                                        .suspend = suspend,
                                        .resume = resume,
                                        .reset = reset,
                                        .snapshot_method = snapshot_method,
                                        .save_snapshot = save_snapshot,
                                        .delete_snapshot = delete_snapshot,
                                        .list = list,
                                        .describe = describe};
