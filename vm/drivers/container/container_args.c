#include "vm/drivers/container/container_args.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_cgroup.h"
#include "vm/box/box_layout.h"
#include "vm/drivers/box_limits.h"
#include "vm/drivers/container/container_images.h"
#include "vm/drivers/ssh/ssh_host.h"

/* The container's process 1. It waits $1 seconds for the guest to appear, and exits once the guest
 * has gone; the guest exits by itself after its orphan timeout. It counts iterations instead of
 * reading the clock, which keeps running while a container is paused. */
static const char init_script[] =
    "exec 3<> <(:) 2>/dev/null; "
    "is_guest() { read -r name <\"$1\" && [[ $name = reins-guest ]]; }; "
    "for ((left = $1 + 1; left--;)); do read -t 1 -u 3; "
    "is_guest \"$at\" && left=1 || for at in /proc/[0-9]*/comm; do "
    "is_guest \"$at\" && left=1 && break; done; done; exit 0";

/* Enough for root to install packages, and no more. */
static const char *const capabilities[] = {"CHOWN",  "DAC_OVERRIDE", "FOWNER",
                                           "SETUID", "SETGID",       "KILL"};
/* Both engines pass these variables into a container by default, and they may contain a
 * password. */
static const char *const proxy_variables[] = {"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY",
                                              "ALL_PROXY",  "http_proxy",  "https_proxy",
                                              "ftp_proxy",  "all_proxy"};

static char *install_locally(const struct vm_spec *spec, struct error *err)
{
    char *root = path_join(spec->state, "containers"), *folder = path_join(root, "guests");
    const struct guest_program *program;
    int result = folder_make(folder, 0755, err);
    for (size_t i = 0; result == 0 && (program = guest_program_at(i)); i++) {
        char *path = path_join(folder, program->name);
        if (access(path, X_OK) < 0)
            result = file_replace(path, 0755, program->bytes.data, program->bytes.size, err);
        free(path);
    }
    free(folder);
    if (result < 0)
        string_set(&root, NULL);
    return root;
}

/* Connects to a temporary guest on the host, which uploads the right guest program as a side
 * effect. Returns the absolute path of "root" there, or NULL. */
static char *upload(const struct engine *engine, const char *name, struct error *err)
{
    const struct vm_spec *spec = engine->spec;
    struct guest_options options = {
        .root = json_string(spec->settings, "root", "/var/tmp/reins-$UID"), .name = name};
    struct guest_welcome welcome = {0};
    struct stream *stream = ssh_host_connect_guest(spec, engine->host, &options, &welcome, err);
    struct timeout timeout = vm_timeout(spec);
    char *root = NULL;
    timeout.cancelled = NULL;
    if (stream && bootstrap_destroy(stream, spec->epoch, &timeout, err) == 0) {
        char *folder = path_parent(welcome.workspace);
        root = path_parent(folder);
        free(folder);
    }
    if (stream)
        stream->close(stream);
    guest_welcome_release(&welcome);
    return root;
}

/* Links the guests into a subfolder. The root itself is not mounted, because it may contain other
 * jobs' folders. */
static char *install_remotely(const struct engine *engine, const char *name, struct error *err)
{
    static const char script[] = "cd \"$1\" && mkdir -p -m 755 guests && for g in guest-*; do "
                                 "[[ $g = *.* ]] || { chmod 755 \"$g\"; ln \"$g\" guests; "
                                 "[[ -x guests/$g ]]; } || exit; done";
    char *root = upload(engine, name, err);
    if (root && engine_script(engine, script, &(struct list){&root, 1}, NULL, err) < 0)
        string_set(&root, NULL);
    return root;
}

char *container_install_guests(const struct engine *engine, const char *name, struct error *err)
{
    return engine->host ? install_remotely(engine, name, err) : install_locally(engine->spec, err);
}

/* Returns half of the memory of the engine's machine in MiB, or -1. */
static int64_t default_memory(const struct engine *engine, struct error *err)
{
    static const char script[] = "read -r _ kib _ </proc/meminfo && echo $((kib / 2048))";
    struct buf printed = {0};
    if (!engine->host)
        return box_cgroup_default_memory() / (int64_t)MIB;
    int64_t megabytes = -1;
    if (engine_script(engine, script, &(struct list){0}, &printed, err) == 0)
        megabytes = strtoll(buf_text(&printed), NULL, 10);
    buf_release(&printed);
    return megabytes;
}

static bool has_engine_argument(const cJSON *settings, const char *prefix)
{
    const cJSON *argument;
    cJSON_ArrayForEach(argument, json_get(settings, "engine_args"))
        if (starts_with(argument->valuestring, prefix))
            return true;
    return false;
}

static int add_limits(const struct engine *engine, struct list *arguments, struct error *err)
{
    const cJSON *settings = engine->spec->settings;
    long long memory = json_count(settings, "memory_mb", 0), cpus = json_count(settings, "cpus", 0);
    /* If the operator passes --memory, set no default: the engine refuses a --memory above our
     * --memory-swap. */
    bool is_given =
        has_engine_argument(settings, "--memory") || has_engine_argument(settings, "-m");
    if (!memory && !is_given)
        memory = default_memory(engine, err);
    if (memory < 0)
        return -1;
    if (memory) {
        list_take(arguments, xformat("--memory=%lldm", memory));
        list_take(arguments, xformat("--memory-swap=%lldm", memory));
    }
    if (cpus)
        list_take(arguments, xformat("--cpus=%lld", cpus));
    list_take(arguments, xformat("--pids-limit=%lld",
                                 (long long)json_count(settings, "processes", DEFAULT_PROCESSES)));
    list_take(arguments, xformat("--oom-score-adj=%d", SANDBOX_OOM_SCORE));
    return 0;
}

/* The guest's seccomp filter is turned off if the operator passes one of these arguments, because
 * it would block what they allow. */
char *container_limits_format(const cJSON *settings)
{
    static const char *const prefixes[] = {"--privileged", "--cap-add", "--security-opt=seccomp",
                                           "seccomp"};
    bool has_filter = true;
    for (size_t i = 0; i < COUNT(prefixes); i++)
        has_filter &= !has_engine_argument(settings, prefixes[i]);
    return box_limits_format(settings, has_filter);
}

static bool opens_network(const cJSON *settings)
{
    return has_engine_argument(settings, "--net");
}

/* The operator's arguments come last, so they override these. */
static void add_confinement(const cJSON *settings, struct list *arguments)
{
    list_add_all(arguments, "--pull=never", "--entrypoint=bash", "--user=0", "--no-healthcheck",
                 "--stop-timeout=0", "--security-opt=no-new-privileges", "--cap-drop=ALL", NULL);
    for (size_t i = 0; i < COUNT(capabilities); i++)
        list_take(arguments, xformat("--cap-add=%s", capabilities[i]));
    for (size_t i = 0; i < COUNT(proxy_variables); i++)
        list_take(arguments, xformat("--env=%s=", proxy_variables[i]));
    if (!opens_network(settings))
        list_add(arguments, "--network=none");
    json_strings(json_get(settings, "engine_args"), arguments);
}

static int add_mount(const char *source, const char *target, struct list *arguments,
                     struct error *err)
{
    if (strpbrk(source, ",\"\n"))
        return error_set(err, ERR_FAILED, "Use a path without a comma, a quote or a line break.",
                         "a container cannot mount %s", source);
    list_take(arguments, xformat("--mount=type=bind,source=%s,target=%s,readonly", source, target));
    return 0;
}

static int add_mounts(const cJSON *settings, const char *root, struct list *arguments,
                      struct error *err)
{
    char *guests = path_join(root, "guests");
    int result = add_mount(guests, CONTAINER_GUESTS, arguments, err);
    const cJSON *mount;
    cJSON_ArrayForEach(mount, json_get(settings, "mounts"))
        if (result == 0)
            result = add_mount(mount->valuestring, mount->valuestring, arguments, err);
    free(guests);
    return result;
}

int container_options(const struct engine *engine, const cJSON *record, struct list *options,
                      struct error *err)
{
    const cJSON *settings = engine->spec->settings;
    list_add(options, "--log-driver=none");
    list_take(options, xformat("--label=reins.job=%s", json_string(record, "job", "")));
    if (!json_bool(settings, "keep", false)) {
        list_add(options, "--label");
        list_take(options,
                  container_images_label(engine->spec, json_string(settings, "image", "")));
    }
    if (add_mounts(settings, json_string(record, "root", ""), options, err) < 0 ||
        add_limits(engine, options, err) < 0)
        return -1;
    add_confinement(settings, options);
    return 0;
}

static double init_timeout_s(const cJSON *settings)
{
    return MAX(vm_orphan_timeout_s(settings), 30);
}

struct hash_text container_fingerprint(const cJSON *settings, const struct list *options)
{
    struct buf text = {0};
    buf_printf(&text, "%s %.0f", init_script, init_timeout_s(settings));
    for (size_t i = 0; i < options->count; i++)
        buf_add(&text, options->items[i], strlen(options->items[i]) + 1);
    struct hash hash = hash_of(text.data, text.size);
    buf_release(&text);
    return hash_hex(&hash);
}

void container_run_args(const char *name, const struct list *options, struct list *arguments)
{
    list_add_all(arguments, "run", "--name", name, NULL);
    list_take(arguments, xformat("--label=" CONTAINER_LABEL "=%s", name));
    list_extend(arguments, options);
}

void container_vm_args(const cJSON *settings, const struct list *options, const char *image,
                       struct list *arguments)
{
    list_take(arguments, xformat("--label=" OPTIONS_LABEL "=%s",
                                 container_fingerprint(settings, options).text));
    list_add_all(arguments, "--detach", image, "--norc", "-c", init_script, "reins", NULL);
    list_take(arguments, xformat("%.0f", init_timeout_s(settings)));
}

void container_describe(const cJSON *settings, struct buf *out)
{
    buf_puts(out, opens_network(settings) ? "its network is set by \"engine_args\""
                                          : "it has no network");
    buf_puts(out, "; it shares the host's kernel");
}
