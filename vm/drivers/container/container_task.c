#include "vm/drivers/container/container_task.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "vm/container_layout.h"
#include "vm/task_layout.h"

#define DEFAULT_BUILD_S 600

/* Podman would pass on the proxy variables, which may have a password. All output goes to stderr,
 * which is what an error quotes. */
const char container_build_script[] =
    "[[ $(e build --help) != *--http-proxy* ]] || set -- --http-proxy=false \"$@\"; "
    "exec \"${engine[@]}\" build --force-rm \"$@\" >&2";

/* Runs as root, and prints the working folder. The arguments are that folder or "" for the
 * image's, the user, whether this is a grader's container, and the folders to make. */
static const char prepare_script[] =
    "folder=${1:-$PWD} user=$2; [[ $3 ]] && { rm -rf /tests /logs/verifier || exit; }; shift 3; "
    "[[ $folder != / ]] || folder=" TASK_SPARE_WORKSPACE "; "
    "[[ -d $folder ]] || set -- \"$@\" \"$folder\"; "
    "[[ ! $user ]] || set -- \"$@\" " CONTAINER_JOBS " /memories /skills; "
    "for new; do [[ -d $new ]] || rm -f \"$new\"; done; "
    "mkdir -p \"$@\" && chmod 777 \"$@\" && rm -rf " CONTAINER_JOBS "/reins-* && "
    "cd \"$folder\" && pwd -P";

static int run_build(const struct engine *engine, const char *image, const char *context,
                     struct error *err)
{
    const cJSON *settings = engine->spec->settings;
    struct engine slow = *engine;
    struct list arguments = {0};
    double began = clock_steady();
    slow.timeout_s = json_number(json_get(settings, "task"), "build_s", DEFAULT_BUILD_S);
    json_strings(json_get(settings, "build_args"), &arguments);
    list_add_all(&arguments, "--tag", image, "--file", NULL);
    list_take(&arguments, path_join(context, "Dockerfile"));
    list_add(&arguments, context);
    int result = engine_script(&slow, container_build_script, &arguments, NULL, err);
    list_release(&arguments);
    if (result < 0 && err->kind == ERR_UNAVAILABLE && clock_steady() - began >= slow.timeout_s) {
        err->kind = ERR_FAILED;
        error_context(err, "the task's image was not built within %g s", slow.timeout_s);
        error_remedy(err, "Add --retry to continue from the steps that have finished.");
    } else if (result < 0 && err->kind == ERR_FAILED) {
        error_context(err, "cannot build the task's image");
        error_remedy(err, "Fix its Dockerfile, or use --vm to run without it.");
    }
    return result;
}

int container_task_build(const struct engine *engine, const char *image, const char *scratch,
                         struct error *err)
{
    const struct vm_spec *spec = engine->spec;
    if (!spec->write_build_files)
        return error_set(err, ERR_FAILED, NULL, "the image %s is gone", image);
    log_info("building the image %s", image);
    folder_remove_at(AT_FDCWD, scratch);
    bool built = folder_make(scratch, 0755, err) == 0 &&
                 spec->write_build_files(spec, scratch, err) == 0 &&
                 run_build(engine, image, scratch, err) == 0;
    folder_remove_at(AT_FDCWD, scratch);
    return built ? 0 : -1;
}

/* The container's own config has our user and entry point. */
static int read_image(const struct engine *engine, cJSON *record, struct error *err)
{
    const cJSON *settings = engine->spec->settings;
    const char *user = json_string(json_get(settings, "task"), "user", NULL);
    struct buf printed = {0};
    if (!user)
        return 0;
    int result = engine_run_args(engine, &printed, err, "image", "inspect", "--format",
                                 "{{json .Config}}", json_string(settings, "image", ""), NULL);
    cJSON *config = json_parse_text(buf_text(&printed));
    if (!*user)
        user = json_string(config, "User", "");
    if (*user && !streq(user, "root") && !streq(user, "0"))
        json_set_string(record, "run_as", user);
    if (cJSON_GetArraySize(json_get(config, "Entrypoint")))
        json_set(record, "warnings", json_parse_text("[\"not applied: the image's ENTRYPOINT\"]"));
    cJSON_Delete(config);
    buf_release(&printed);
    return result;
}

int container_task_prepare(const struct engine *engine, cJSON *record, struct error *err)
{
    const cJSON *settings = engine->spec->settings, *task = json_get(settings, "task");
    struct list arguments = {0};
    struct buf folder = {0};
    if (!task || read_image(engine, record, err) < 0)
        return task ? -1 : 0;
    list_add_all(
        &arguments, "exec", json_string(record, "name", ""), "bash", "--norc", "-c", prepare_script,
        "reins",
        json_bool(task, "has_image_workdir", false) ? "" : json_string(settings, "workdir", ""),
        json_string(record, "run_as", ""), json_bool(task, "is_grader", false) ? "1" : "", NULL);
    for (size_t i = 0; i < COUNT(task_folders); i++)
        list_add(&arguments, task_folders[i]);
    for (size_t i = 0; i < COUNT(task_log_folders); i++)
        list_add(&arguments, task_log_folders[i]);
    int result = engine_run(engine, &arguments, &folder, err);
    if (result == 0 && (*buf_text(&folder) != '/' || path_problem(folder.data + 1)))
        result = error_set(err, ERR_FAILED, NULL, "its working folder cannot be a workspace");
    if (result == 0)
        json_set_string(record, "workdir", folder.data);
    else
        error_context(err, "cannot make the task's folders in its container");
    list_release(&arguments);
    buf_release(&folder);
    return result;
}
