#include "config/task_sandbox.h"

#include "base/hash.h"
#include "base/path.h"

/* With the engine's default, an evaluation of many tasks would lose the states of its trials. */
#define KEPT_IMAGES 200

struct applying {
    const cJSON *wanted;
    cJSON *vm, *task;
    const char *driver;
    bool may_widen; /* the task may get more than the VM's entry gives */
    struct list not_applied;
};

const cJSON *task_sandbox_of(const struct job_spec *spec)
{
    return json_get(spec->trial, "sandbox");
}

const char *task_sandbox_choose_vm(const struct config *config, const struct job_spec *spec)
{
    const cJSON *vm;
    if (!task_sandbox_of(spec) || spec->vm)
        return NULL;
    cJSON_ArrayForEach(vm, json_get(config->root, "vms"))
        if (json_bool(vm, "task_images", false))
            return vm->string;
    return spec->owner ? NULL : TASK_VM;
}

cJSON *task_sandbox_default_vm(void)
{
    cJSON *vm = cJSON_CreateObject();
    json_set_string(vm, "driver", "container");
    json_set_bool(vm, "task_images", true);
    json_set_number(vm, "keep_images", KEPT_IMAGES);
    return vm;
}

static void copy_key(cJSON *to, const cJSON *from, const char *key)
{
    if (json_get(from, key))
        json_set(to, key, cJSON_Duplicate(json_get(from, key), true));
}

/* The name has the owner in it, since users share nothing. */
static void apply_build(struct applying *a, const struct job_spec *spec)
{
    struct buf text = {0};
    buf_printf(&text, "%s\n", or_empty(spec->owner));
    json_print(&text, json_get(a->wanted, "build"));
    if (json_get(a->vm, "build_args"))
        json_print(&text, json_get(a->vm, "build_args"));
    struct hash hash = hash_of(text.data, text.size);
    char *image = xformat("localhost/task-of-reins:%.32s", hash_hex(&hash).text);
    json_set_string(a->vm, "image", image);
    copy_key(a->task, a->wanted, "build");
    copy_key(a->task, a->wanted, "build_s");
    free(image);
    buf_release(&text);
}

static bool uses_task_image(const struct applying *a)
{
    return streq(a->driver, "container") && a->may_widen &&
           json_bool(a->vm, "task_images", !json_get(a->vm, "image"));
}

/* A local sandbox can show its workspace only where it has nothing else. */
static bool fits_local(const char *workdir)
{
    static const char *const taken[] = {
        "/usr",    "/bin",   "/sbin",     "/lib",  "/lib32",    "/lib64",      "/etc",
        "/proc",   "/dev",   "/run",      "/tmp",  "/var/tmp",  "/home/agent", "/memories",
        "/skills", "/tests", "/solution", "/logs", "/workspace"};
    for (size_t i = 0; i < COUNT(taken); i++)
        if (path_inside(workdir, taken[i]) || path_inside(taken[i], workdir))
            return streq(workdir, "/workspace");
    return true;
}

static bool fits_driver(const char *driver, const char *workdir)
{
    if (streq(driver, "local"))
        return fits_local(workdir);
    return streq(driver, "container") || !streq(workdir, "/");
}

static void apply_workdir(struct applying *a, bool has_image)
{
    const char *usual = has_image ? NULL : json_string(a->wanted, "usual_workdir", NULL);
    const char *workdir = json_string(a->wanted, "workdir", usual);
    if (workdir && !fits_driver(a->driver, workdir)) {
        list_take(&a->not_applied, xformat("the working folder %s", workdir));
        workdir = NULL;
    }
    json_set_bool(a->task, "has_image_workdir", has_image && !workdir);
    json_set_string(a->vm, "workdir",
                    or_default(workdir, json_string(a->vm, "workdir", "/workspace")));
}

static bool is_root(const char *user)
{
    return streq(user, "root") || streq(user, "0");
}

static void apply_user(struct applying *a, const cJSON *wanted, cJSON *into, bool has_image)
{
    const char *user = json_string(wanted, "user", NULL);
    if (has_image)
        json_set_string(into, "user", or_empty(user));
    else if (user && (!is_root(user) || streq(a->driver, "local")))
        list_take(&a->not_applied,
                  xformat("the %suser %s", wanted == a->wanted ? "" : "grader's ", user));
}

static void apply_limit(struct applying *a, const char *key)
{
    double wanted = json_number(a->wanted, key, 0);
    if (!wanted)
        return;
    if (wanted <= json_number(a->vm, key, a->may_widen ? wanted : 0))
        json_set_number(a->vm, key, wanted);
    else
        list_take(&a->not_applied, xformat("%s = %g", key, wanted));
}

static bool has_engine_network(const cJSON *vm)
{
    const cJSON *argument;
    cJSON_ArrayForEach(argument, json_get(vm, "engine_args"))
        if (starts_with(argument->valuestring, "--net"))
            return true;
    return false;
}

/* Under "open", the hosts that the VM's entry lists stay, since they may be private mirrors. */
static void apply_network(struct applying *a, const cJSON *wanted, cJSON *into)
{
    const cJSON *network = json_get(wanted, "network"), *own = json_get(a->vm, "network");
    const char *mode = cJSON_GetStringValue(network);
    struct list hosts = {0};
    if (!network)
        return;
    if (has_engine_network(a->vm)) {
        list_add_once(&a->not_applied, "the network mode, since \"engine_args\" sets the network");
    } else if (!streq(mode, "none") && !a->may_widen && !streq(cJSON_GetStringValue(own), "open")) {
        list_add_once(&a->not_applied, "the task's access to the network");
        json_set(into, "network", own ? cJSON_Duplicate(own, true) : cJSON_CreateString("none"));
    } else if (streq(mode, "open") && cJSON_IsArray(own)) {
        list_add(&hosts, "*:*");
        json_strings(own, &hosts);
        json_set_strings(into, "network", &hosts);
    } else {
        copy_key(into, wanted, "network");
    }
    list_release(&hosts);
}

/* A variable such as BASH_ENV would run the task's code with what only `setup` may reach. */
static void apply_env(struct applying *a)
{
    const cJSON *env = json_get(a->wanted, "env");
    if (!env || !env->child)
        return;
    if (json_get(a->vm, "setup_network")) {
        list_add(&a->not_applied, "the variables, since the VM has \"setup_network\"");
        return;
    }
    if (!json_get(a->vm, "env"))
        json_set(a->vm, "env", cJSON_CreateObject());
    json_merge(json_get(a->vm, "env"), env);
}

static int apply_image(struct applying *a, const struct job_spec *spec, const char *vm_name,
                       struct error *err)
{
    bool builds = json_get(a->wanted, "build");
    if (!uses_task_image(a)) {
        list_add(&a->not_applied, builds ? "the Dockerfile" : "the image");
        return 0;
    }
    if (builds && json_get(a->vm, "hosts"))
        return error_set(err, ERR_USAGE, "Build the image there, and name it as docker_image.",
                         "the VM \"%s\" has \"hosts\", where no Dockerfile can be built", vm_name);
    if (builds)
        apply_build(a, spec);
    else
        copy_key(a->vm, a->wanted, "image");
    return 0;
}

static void describe_not_applied(struct applying *a, const char *vm_name)
{
    struct buf text = {0};
    if (!a->not_applied.count)
        return;
    buf_printf(&text, "not applied on the VM \"%s\": ", vm_name);
    list_join(&text, &a->not_applied, 20);
    json_set_string(a->task, "warning", text.data);
    buf_release(&text);
    list_release(&a->not_applied);
}

static int apply_project(struct applying *a, const char *vm_name, struct error *err)
{
    static const char *const defaults[] = {"workdir", "shell_init"};
    if (!streq(a->driver, "container") || !a->may_widen)
        return error_set(err, ERR_USAGE,
                         "Take \"image\" out of the line, or add a container VM with "
                         "\"task_images\" to the config.",
                         "the VM \"%s\" cannot run the task's image", vm_name);
    copy_key(a->vm, a->wanted, "image");
    for (size_t i = 0; i < COUNT(defaults); i++)
        if (!json_get(a->vm, defaults[i]))
            copy_key(a->vm, a->wanted, defaults[i]);
    cJSON_DeleteItemFromObjectCaseSensitive(a->vm, "warm");
    return 0;
}

int task_sandbox_apply(const struct job_spec *spec, const char *vm_name, cJSON *vm,
                       struct error *err)
{
    struct applying a = {.wanted = task_sandbox_of(spec),
                         .vm = vm,
                         .driver = json_string(vm, "driver", "local"),
                         .may_widen = !spec->owner || json_bool(vm, "task_images", false)};
    if (!a.wanted)
        return 0;
    if (json_bool(a.wanted, "is_project", false))
        return apply_project(&a, vm_name, err);
    if (!strstr("local container qemu", a.driver) || json_number(vm, "state_s", 1) <= 0)
        return error_set(
            err, ERR_USAGE, "Use the driver local, container or qemu, with \"state_s\" above 0.",
            "the VM \"%s\" cannot keep the whole sandbox for the task's grader", vm_name);
    bool has_image = uses_task_image(&a);
    a.task = json_set(vm, "task", cJSON_CreateObject());
    if (apply_image(&a, spec, vm_name, err) < 0)
        return -1;
    cJSON *grader = json_set(a.task, "grader", cJSON_CreateObject());
    apply_workdir(&a, has_image);
    apply_user(&a, a.wanted, a.task, has_image);
    apply_user(&a, json_get(a.wanted, "grader"), grader, has_image);
    apply_limit(&a, "cpus");
    apply_limit(&a, "memory_mb");
    apply_network(&a, json_get(a.wanted, "grader"), grader);
    apply_network(&a, a.wanted, vm);
    apply_env(&a);
    cJSON_DeleteItemFromObjectCaseSensitive(vm, "warm");
    describe_not_applied(&a, vm_name);
    return 0;
}

void task_sandbox_for_grader(cJSON *vm)
{
    cJSON *task = json_get(vm, "task");
    if (!task)
        return;
    json_set_bool(task, "is_grader", true);
    copy_key(task, json_get(task, "grader"), "user");
    copy_key(vm, json_get(task, "grader"), "network");
}
