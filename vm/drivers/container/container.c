/* The container driver: a Docker or Podman container, on this machine or on one of "hosts". The
 * guest is mounted into it, and the connection runs through the engine's exec command. The record's
 * "root" is the folder of reins on the engine's machine. */
#include "base/clock.h"
#include "base/file.h"
#include "vm/drivers/container/container_args.h"
#include "vm/drivers/container/container_images.h"
#include "vm/drivers/container/container_snapshots.h"
#include "vm/drivers/container/container_task.h"
#include "vm/drivers/host_program.h"
#include "vm/drivers/ssh/host_pool.h"

/* Podman allows 2,048 containers in all by default, and gets slower with each one. */
#define MAX_SAVED_CONTAINERS 200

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
          "e unpause \"$2\"; e stop \"$2\"; "
          "} </dev/null &>/dev/null & fi; exec \"${engine[@]}\" pause \"$2\"";
static const char unpause_script[] = TOKEN "rm -f \"$token\"; e unpause \"$2\"";
/* Podman refuses to stop a paused container. */
static const char stop_script[] = TOKEN "rm -f \"$token\"; e stop \"$2\" || "
                                        "{ e unpause \"$2\" && e stop \"$2\"; }";
/* Prints the name if there was such a container. */
static const char remove_script[] =
    TOKEN "e rm --force --volumes \"$2\" || exit; [[ ! $1 ]] || rm -f \"$token\"";

static const char *name_of(const cJSON *record)
{
    return json_string(record, "name", "unnamed");
}

void container_scripts(const cJSON *settings, struct list *scripts)
{
    struct list all = {0};
    list_add_all(&all, ENGINE_EXEC_SCRIPT, pause_script, unpause_script, stop_script, remove_script,
                 container_remove_image_script, container_build_script, NULL);
    container_snapshots_scripts(&all);
    for (size_t i = 0; i < all.count; i++)
        list_take(scripts, engine_full_script(settings, all.items[i]));
    list_release(&all);
}

static int run_script(const struct engine *engine, const char *script, const cJSON *record,
                      struct buf *output, struct error *err)
{
    bool is_kept = json_bool(engine->spec->settings, "keep", false);
    char *timeout = xformat("%.0f", is_kept ? 0 : vm_orphan_timeout_s(engine->spec->settings));
    int result = engine_script_args(engine, script, output, err, json_string(record, "root", ""),
                                    name_of(record), timeout, NULL);
    free(timeout);
    return result;
}

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    return json_get(spec->settings, "hosts") ? host_pool_place(spec, record, err) : 0;
}

/* This ignores cancellation, because the engine would finish starting the container even after its
 * client was killed. */
static int start_container(const struct vm_spec *spec, const cJSON *record,
                           const struct list *options, const char *image, struct error *err)
{
    struct vm_spec uncancellable = *spec;
    uncancellable.cancelled = NULL;
    struct engine engine = engine_of(&uncancellable, record);
    struct list arguments = {0};
    container_run_args(name_of(record), options, &arguments);
    container_vm_args(spec->settings, options, image, &arguments);
    int result = engine_run(&engine, &arguments, NULL, err);
    if (result < 0) {
        error_context(err, "cannot start a container from %s", image);
        if (!*err->remedy)
            error_remedy(err, "The image needs bash on its PATH; check \"engine_args\" too.");
    }
    list_release(&arguments);
    return result;
}

static int start_from_snapshot(const struct engine *engine, const cJSON *record,
                               const struct list *options, struct error *err)
{
    int taken = container_snapshots_take(engine, record, options, err);
    if (taken)
        return MIN(taken, 0);
    char *image = container_snapshots_image(engine, json_string(record, "from", ""), err);
    int result = image ? start_container(engine->spec, record, options, image, err) : -1;
    free(image);
    return result;
}

static int start_from_image(const struct engine *engine, const cJSON *record,
                            const struct list *options, struct error *err)
{
    const char *image = json_string(engine->spec->settings, "image", NULL);
    struct buf id = {0};
    int image_lock = container_images_acquire(engine, &id, err);
    int result = image_lock < 0 ? -1 : container_snapshots_protect(engine, image, id.data, err);
    if (result == 0)
        result = start_container(engine->spec, record, options, image, err);
    close_fd(&image_lock);
    buf_release(&id);
    if (result == 0)
        container_images_trim(engine);
    return result;
}

static int start_new(const struct engine *engine, const cJSON *record, struct error *err)
{
    struct list options = {0};
    int result = container_options(engine, record, &options, err);
    if (result == 0 && json_get(record, "from"))
        result = start_from_snapshot(engine, record, &options, err);
    else if (result == 0)
        result = start_from_image(engine, record, &options, err);
    list_release(&options);
    return result;
}

/* Starts or unpauses an existing container. `state` is a result of engine_container_state. */
static int start_existing(const struct engine *engine, const cJSON *record, int state,
                          struct error *err)
{
    if (state == CONTAINER_PAUSED)
        return run_script(engine, unpause_script, record, NULL, err);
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
    if (start_new(&engine, record, err) < 0)
        return -1;
    return container_task_prepare(&engine, record, err);
}

static const char *workspace_of(const cJSON *settings, const cJSON *record)
{
    return json_string(record, "workdir", json_string(settings, "workdir", CONTAINER_WORKSPACE));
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
        options.workspace = workspace_of(settings, record);
    char *limits = container_limits_format(settings);
    options.limits = limits;
    struct list arguments = {0};
    list_add_all(&arguments, "exec", "--interactive", NULL);
    if (json_get(record, "run_as"))
        list_take(&arguments, xformat("--user=%s", json_string(record, "run_as", "")));
    list_add_all(&arguments, name_of(record), "bash", "--norc", "-s", NULL);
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

/* The engine's rm also fails if the container is already gone or is being removed, so
 * after a failure the container's state decides. */
static int remove_container(const struct engine *engine, const cJSON *record, struct buf *removed,
                            struct error *err)
{
    struct timeout timeout = vm_timeout(engine->spec);
    while (run_script(engine, remove_script, record, removed, err) < 0) {
        int state =
            err->kind == ERR_FAILED ? engine_container_state(engine, name_of(record), err) : -1;
        if (state == CONTAINER_ABSENT)
            break;
        if (state < 0 || host_program_retry_wait(&timeout, 0.2, err) < 0)
            return -1;
    }
    return 0;
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    struct buf removed = {0};
    int result = container_snapshots_give_back(&engine, record, err);
    if (result == 0)
        result = remove_container(&engine, record, &removed, err);
    if (result == 0 && removed.size && json_get(record, "from"))
        container_snapshots_sweep(&engine);
    if (result == 0)
        container_images_trim(&engine);
    buf_release(&removed);
    return result;
}

/* Pausing needs the cgroup freezer, which a rootless engine on cgroups v1 does not have. */
static int suspend(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    if (run_script(&engine, pause_script, record, NULL, err) == 0)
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
    if (run_script(&engine, unpause_script, record, NULL, err) == 0)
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
    return SNAPSHOTS_AS_LAYERS;
}

static int identify_image(const struct vm_spec *spec, const cJSON *record, struct buf *id,
                          struct error *err)
{
    struct engine engine = engine_of(spec, record);
    int image_lock = container_images_acquire(&engine, id, err);
    if (image_lock < 0)
        return -1;
    close_fd(&image_lock);
    return 0;
}

/* Other jobs start from a base or a setup, so the guest first removes its own folder. */
static int save_snapshot(const struct vm_spec *spec, const cJSON *record,
                         struct vm_snapshot *snapshot, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    int result = 0;
    if (snapshot->kind != SNAPSHOT_JOB)
        result = reset(spec, record, err);
    else if (snapshot->ends_vm)
        result = run_script(&engine, stop_script, record, NULL, err);
    if (result < 0)
        return -1;
    return container_snapshots_save(&engine, record, workspace_of(spec->settings, record), snapshot,
                                    err);
}

/* A container has the snapshot's name if it has not been committed yet. */
static int delete_snapshot(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct engine engine = engine_of(spec, record);
    int lock = container_images_lock_snapshot(&engine, name_of(record), err);
    int result = lock < 0 ? -1 : remove_container(&engine, record, NULL, err);
    if (result == 0)
        result = container_snapshots_delete_image(&engine, name_of(record), err);
    close_fd(&lock);
    return result;
}

static int list_on(const struct vm_spec *spec, const char *host, cJSON *records, struct error *err)
{
    struct engine engine = {.spec = spec, .host = host};
    struct buf names = {0};
    int result = engine_run_args(&engine, &names, err, "ps", "--all", "--filter",
                                 "label=" CONTAINER_LABEL, "--format", "{{.Names}}", NULL);
    if (result == 0)
        result = host_program_read_names(&names, host, records, err);
    buf_release(&names);
    return result < 0 ? -1 : container_snapshots_list(&engine, records, err);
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
                                        .identify_image = identify_image,
                                        .save_snapshot = save_snapshot,
                                        .delete_snapshot = delete_snapshot,
                                        .max_snapshots = MAX_SAVED_CONTAINERS,
                                        .list = list,
                                        .describe = describe};
