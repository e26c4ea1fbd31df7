#include "vm/drivers/container/container_snapshots.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "vm/drivers/container/container_args.h"
#include "vm/drivers/container/container_images.h"

#define DELETED_IMAGES "localhost/reins-deleted"
#define SOURCE_IMAGES "localhost/source-of-reins"
/* For a smaller base, a second layer costs more time than it saves. */
#define MIN_INDEXED_BYTES (256 * (int64_t)KIB)

#define LABEL_OF(label, name)                                                                      \
    "$(e container inspect --format '{{index .Config.Labels \"" label "\"}}' \"" name "\")"
#define SWEEP                                                                                      \
    "for name in $(e images --format '{{.Repository}}:{{.Tag}}' " DELETED_IMAGES "); do "          \
    "[[ $name != " DELETED_IMAGES ":* ]] || names+=(\"$name\"); done; "                            \
    "[[ ! $names ]] || e rmi \"${names[@]}\"; true"

/* The first argument of these scripts is the snapshot's name. */

/* $2 is the VM's name, and $3 its fingerprint. */
static const char take_script[] =
    "[[ " LABEL_OF(OPTIONS_LABEL, "$1") " = \"$3\" ]] || exit 0; "
                                        "e rename \"$1\" \"$2\" && e start \"$2\"";
/* A container that was taken is labelled with the name that it was created under. */
static const char give_back_script[] =
    "first=" LABEL_OF(CONTAINER_LABEL, "$2") " || exit; [[ $first != \"$2\" ]] || exit 0; "
                                             "e stop \"$2\" && e rename \"$2\" \"$1\"";
static const char commit_script[] =
    "e image inspect \"localhost/$1\" &>/dev/null || e commit \"$1\" \"localhost/$1\" || exit; "
    "e rm --volumes \"$1\"; true";
/* Removing one of an image's two names always works. */
static const char delete_script[] =
    "if e tag \"localhost/$1\" \"" DELETED_IMAGES
    ":$1-$RANDOM\"; then e rmi \"localhost/$1\" || exit; "
    "else ! e image inspect \"localhost/$1\" &>/dev/null || exit; fi; " SWEEP;
static const char sweep_script[] = SWEEP;

/* Runs in a container. A commit gives every file a new inode, so without this, git would read them
 * all again in each job. The arguments are the paths of the repositories. */
static const char index_script[] =
    "for path; do cd \"" CONTAINER_WORKSPACE "/$path\" || exit; [[ ! -e .git ]] || "
    "git update-index -q --refresh || exit; done; "
    "rm -rf " CONTAINER_BASE_MARKER " && mkdir " CONTAINER_BASE_MARKER;

void container_snapshots_scripts(struct list *scripts)
{
    list_add_all(scripts, take_script, give_back_script, commit_script, delete_script, sweep_script,
                 NULL);
}

static char *image_of(const char *name)
{
    return xformat("localhost/%s", name);
}

static struct engine for_commits(const struct engine *engine)
{
    return (struct engine){engine->spec, engine->host, COMMIT_TIMEOUT_S};
}

/* Adds what the container has written to the snapshot's size. The engine leaves mounts out of an
 * image, so a workspace that has one cannot be saved. */
static int measure(const struct engine *engine, const char *container, const char *workspace,
                   struct vm_snapshot *snapshot, struct error *err)
{
    static const char format[] =
        "{{.SizeRw}}{{range .Mounts}}{{println}}{{.Destination}}{{end}}"
        "{{range $path, $options := .HostConfig.Tmpfs}}{{println}}{{$path}}{{end}}";
    struct buf printed = {0};
    struct list lines = {0};
    int result = engine_run_args(engine, &printed, err, "container", "inspect", "--size",
                                 "--format", format, container, NULL);
    list_split(&lines, buf_text(&printed), '\n');
    for (size_t i = 1; result == 0 && i < lines.count; i++) {
        const char *mount = lines.items[i];
        if (path_inside(mount, workspace) || path_inside(workspace, mount))
            result = error_set(err, ERR_NOT_FOUND, NULL, "%s is a mount", mount);
    }
    snapshot->bytes += MAX(strtoll(buf_text(&printed), NULL, 10), 0);
    list_release(&lines);
    buf_release(&printed);
    return result < 0 ? -1 : snapshot_check_size(snapshot, snapshot->bytes, err);
}

/* Pausing would need the cgroup freezer, and would interfere with the job that owns the VM. */
static int commit(const struct engine *engine, const char *container, const char *name,
                  struct error *err)
{
    char *image = image_of(name);
    int result =
        engine_run_args(engine, NULL, err, "commit", "--pause=false", container, image, NULL);
    free(image);
    return result;
}

/* The container has the snapshot's name, so that it is deleted with that if this process dies. */
static int run_index_script(const struct engine *engine, const cJSON *record, const char *name,
                            struct error *err)
{
    struct list options = {0}, arguments = {0};
    const cJSON *repository;
    int result = container_options(engine, record, &options, err);
    container_run_args(name, &options, &arguments);
    list_take(&arguments, image_of(name));
    list_add_all(&arguments, "--norc", "-c", index_script, "reins", NULL);
    cJSON_ArrayForEach(repository, json_get(record, "repositories"))
        list_add(&arguments, json_string(repository, "path", ""));
    if (result == 0)
        result = engine_run(engine, &arguments, NULL, err);
    list_release(&arguments);
    list_release(&options);
    return result;
}

/* The base also works without this layer. */
static int add_index_layer(const struct engine *engine, const cJSON *record,
                           struct vm_snapshot *snapshot, struct error *err)
{
    const char *name = snapshot->name;
    if (run_index_script(engine, record, name, err) < 0)
        log_failure(LOG_DEBUG, err, "cannot refresh git's index in the base %s", name);
    else if (measure(engine, name, CONTAINER_WORKSPACE, snapshot, err) < 0 ||
             commit(engine, name, name, err) < 0)
        return -1;
    return engine_run_args(engine, NULL, err, "rm", "--force", "--volumes", name, NULL);
}

int container_snapshots_save(const struct engine *engine, const cJSON *record,
                             const char *workspace, struct vm_snapshot *snapshot, struct error *err)
{
    struct engine slow = for_commits(engine);
    const char *container = json_string(record, "name", "");
    if (measure(&slow, container, workspace, snapshot, err) < 0)
        return -1;
    if (snapshot->kind == SNAPSHOT_JOB && snapshot->ends_vm)
        return engine_run_args(engine, NULL, err, "rename", container, snapshot->name, NULL);
    if (commit(&slow, container, snapshot->name, err) < 0)
        return -1;
    if (snapshot->kind != SNAPSHOT_BASE || snapshot->bytes < MIN_INDEXED_BYTES)
        return 0;
    return add_index_layer(&slow, record, snapshot, err);
}

/* Once it has begun, this is not cancelled, for the same reason as starting a new container. */
int container_snapshots_take(const struct engine *engine, const cJSON *record,
                             const struct list *options, struct error *err)
{
    if (!json_bool(record, "may_take_from", false))
        return false;
    const char *from = json_string(record, "from", "");
    struct vm_spec uncancellable = *engine->spec;
    uncancellable.cancelled = NULL;
    struct engine steady = engine_of(&uncancellable, record);
    struct buf started = {0};
    int lock = container_images_lock_snapshot(engine, from, err), result = -1;
    if (lock >= 0 && engine_script_args(
                         &steady, take_script, &started, err, from, json_string(record, "name", ""),
                         container_fingerprint(uncancellable.settings, options).text, NULL) == 0)
        result = started.size > 0;
    close_fd(&lock);
    buf_release(&started);
    return result;
}

int container_snapshots_give_back(const struct engine *engine, const cJSON *record,
                                  struct error *err)
{
    const char *name = json_string(record, "name", "");
    if (!json_bool(record, "may_take_from", false) || !json_bool(record, "keeps_base", false) ||
        json_bool(record, "ready", false) ||
        engine_script_args(engine, give_back_script, NULL, err, json_string(record, "from", ""),
                           name, NULL) == 0)
        return 0;
    /* If the engine is only down, a later attempt can still do it. */
    return err->kind == ERR_FAILED && engine_container_state(engine, name, err) >= 0 ? 0 : -1;
}

static int commit_saved_container(const struct engine *engine, const char *name, struct error *err)
{
    struct engine slow = for_commits(engine);
    int lock = container_images_lock_snapshot(engine, name, err);
    int result = lock < 0 ? -1 : engine_script_args(&slow, commit_script, NULL, err, name, NULL);
    struct error why;
    if (result < 0 && err->kind == ERR_FAILED &&
        engine_container_state(engine, name, &why) == CONTAINER_ABSENT)
        error_fill(err, ERR_NOT_FOUND, NULL, "the engine no longer has the snapshot %s", name);
    close_fd(&lock);
    return result;
}

char *container_snapshots_image(const struct engine *engine, const char *name, struct error *err)
{
    char *image = image_of(name);
    int result = engine_has_image(engine, image, NULL, err);
    if (result == 0)
        result = commit_saved_container(engine, name, err);
    if (result < 0)
        string_set(&image, NULL);
    return image;
}

int container_snapshots_list(const struct engine *engine, cJSON *records, struct error *err)
{
    struct buf printed = {0};
    struct list images = {0};
    int result = engine_run_args(engine, &printed, err, "images", "--filter",
                                 "label=" CONTAINER_LABEL, "--format", "{{.Repository}}", NULL);
    list_split(&images, buf_text(&printed), '\n');
    for (size_t i = 0; result == 0 && i < images.count; i++) {
        const char *name = path_inside(images.items[i], "localhost");
        if (!name || streq(images.items[i], DELETED_IMAGES))
            continue;
        cJSON *record = cJSON_CreateObject();
        json_set_string(record, "name", name);
        json_set_string(record, "host", engine->host);
        json_set_bool(record, "is_copy", true);
        cJSON_AddItemToArray(records, record);
    }
    list_release(&images);
    buf_release(&printed);
    return result;
}

int container_snapshots_delete_image(const struct engine *engine, const char *name,
                                     struct error *err)
{
    struct engine slow = for_commits(engine);
    return engine_script_args(&slow, delete_script, NULL, err, name, NULL);
}

void container_snapshots_sweep(const struct engine *engine)
{
    struct error err;
    if (engine_script_args(engine, sweep_script, NULL, &err, NULL) < 0)
        log_failure(LOG_DEBUG, &err, "cannot remove the images of deleted snapshots");
}

static const char *digits_of(const char *id)
{
    return starts_with(id, "sha256:") ? id + strlen("sha256:") : id;
}

int container_snapshots_protect(const struct engine *engine, const char *image, const char *id,
                                struct error *err)
{
    if (!starts_with(digits_of(or_empty(id)), digits_of(image)))
        return 0;
    char *name = xformat(SOURCE_IMAGES ":%s", digits_of(id));
    int result = engine_run_args(engine, NULL, err, "tag", image, name, NULL);
    free(name);
    return result;
}
