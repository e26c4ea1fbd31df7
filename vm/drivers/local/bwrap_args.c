#include "vm/drivers/local/bwrap_args.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_system.h"
#include "vm/drivers/local/replaced_layers.h"
#include "vm/drivers/local/withheld.h"
#include "vm/task_layout.h"

#define NOBODY 65534

struct builder {
    const struct vm_spec *spec;
    const struct vm_folder *folder;
    struct box_plan *plan;
    /* In a user namespace, root's files would belong to the sandbox's user. So when root starts a
     * sandbox, it gets no user namespace and runs as nobody instead. */
    bool as_root;
    unsigned user;
    struct toolchains tools;
    struct withheld withheld;
    struct list *argv;
    struct list mount_args; /* arguments for the guest; see vm/guest/box/box_mounts.h */
    size_t layer_count;
    struct error *err;
};

/* This sshd asks for no key. It is reachable only through a socket in a private folder, which is
 * the same protection that a client key in that folder would have. Checking a key would cost 15 ms,
 * and sshd's Curve25519 takes 5 ms longer than P-256. */
static const char sshd_config[] = "HostKey " BOX_CONFIG "/host_key\n"
                                  "KexAlgorithms ecdh-sha2-nistp256\nAddressFamily inet\n"
                                  "UsePAM no\nPermitEmptyPasswords yes\nAllowUsers agent\n"
                                  "KbdInteractiveAuthentication no\nDisableForwarding yes\n"
                                  "PermitUserRC no\nPrintLastLog no\nLogLevel QUIET\n";

static int chown_to_user(struct builder *b, const char *name)
{
    return b->as_root ? fchownat(b->folder->fd, name, b->user, b->user, AT_SYMLINK_NOFOLLOW) : 0;
}

/* Makes sure that `name` is an accessible folder. An earlier sandbox may have replaced it with a
 * symlink or removed its permissions. */
static int force_folder(int parent, const char *name)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
        return fchmodat(parent, name, status.st_mode | 0700, 0);
    unlinkat(parent, name, 0);
    return mkdirat(parent, name, 0755);
}

/* Creates a folder and its parents, owned by the sandbox's user. */
static int make_folder(struct builder *b, const char *name)
{
    char *parent = path_parent(name);
    int result = *parent ? make_folder(b, parent) : 0;
    free(parent);
    if (result == 0 && (force_folder(b->folder->fd, name) < 0 || chown_to_user(b, name) < 0))
        return error_errno(b->err, "cannot make %s/%s", b->folder->path, name);
    return result;
}

static int make_file(struct builder *b, const char *name, const char *text)
{
    if (vm_folder_write(b->folder, name, 0600, text, b->err) < 0)
        return -1;
    if (chown_to_user(b, name) < 0)
        return error_errno(b->err, "cannot give %s/%s to the box's user", b->folder->path, name);
    return 0;
}

static int make_host_key(struct builder *b)
{
    struct buf key = {0};
    int result = vm_folder_make_host_key(b->folder, &key, b->err);
    if (result == 0)
        result = make_file(b, "kit/host_key", key.data);
    buf_release(&key);
    return result;
}

static int make_config_files(struct builder *b)
{
    bool made = make_folder(b, "kit") == 0 && make_file(b, "kit/empty", "") == 0 &&
                make_file(b, "kit/empty.xml", "<settings/>\n") == 0 &&
                make_file(b, "kit/sshd_config", sshd_config) == 0 && make_host_key(b) == 0;
    return made ? 0 : -1;
}

static void bind_from_folder(struct builder *b, const char *how, const char *name,
                             const char *target)
{
    list_add(b->argv, how);
    list_take(b->argv, path_join(b->folder->path, name));
    list_add(b->argv, target);
}

static void add_system(struct builder *b)
{
    box_system_add(b->argv, &b->mount_args);
    bind_from_folder(b, "--ro-bind", "kit", BOX_CONFIG);
    const char *home = getenv("HOME");
    if (home && toolchains_in_system(home) && access(home, F_OK) == 0)
        list_add_all(b->argv, "--tmpfs", home, NULL);
}

/* Makes a writable folder part of the sandbox's snapshots. */
static void add_saved_folder(struct builder *b, const char *name, const char *target)
{
    list_add(&b->plan->uppers, name);
    if (b->plan->saved.count)
        list_add_all(&b->mount_args, BOX_LAYER_SAVED, target, name, NULL);
}

static int add_writable(struct builder *b)
{
    unsigned saved = b->plan->builds_base ? IN_EVERY_SNAPSHOT : IN_JOB_SNAPSHOT;
    for (size_t i = 0; i < COUNT(box_writable); i++) {
        if (make_folder(b, box_writable[i].name) < 0)
            return -1;
        bind_from_folder(b, "--bind", box_writable[i].name, box_writable[i].target);
        if (box_writable[i].is_saved >= saved)
            add_saved_folder(b, box_writable[i].name, box_writable[i].target);
    }
    for (size_t i = 0; i < b->plan->saved.count; i++) {
        list_add_all(b->argv, "--ro-bind", b->plan->saved.items[i], NULL);
        list_take(b->argv, xformat(BOX_SAVED_LAYER "%zu", i));
    }
    return json_get(b->spec->settings, "disk_mb") ? make_folder(b, "layers") : 0;
}

/* The folders are in "layers", which is on the sandbox's disk if it has one. */
static int add_task_folders(struct builder *b)
{
    int result = 0;
    if (!json_get(b->spec->settings, "task"))
        return 0;
    for (size_t i = 0; result == 0 && i < COUNT(task_folders); i++) {
        char *name = xformat("layers%s", task_folders[i]);
        result = make_folder(b, name);
        bind_from_folder(b, "--bind", name, task_folders[i]);
        add_saved_folder(b, name, task_folders[i]);
        free(name);
    }
    for (size_t i = 0; result == 0 && !b->plan->saved.count && i < COUNT(task_log_folders); i++) {
        char *name = xformat("layers%s", task_log_folders[i]);
        result = make_folder(b, name);
        free(name);
    }
    return result;
}

static int add_mnt_folders(struct builder *b)
{
    if (!json_bool(b->spec->settings, "mnt", false))
        return 0;
    if (make_folder(b, "job/" BOX_STORES) < 0)
        return -1;
    int result = make_folder(b, "job/" BOX_UPLOADS);
    list_add_all(b->argv, "--dir", "/mnt/session", NULL);
    bind_from_folder(b, "--ro-bind", "job/" BOX_UPLOADS, MNT_UPLOADS);
    bind_from_folder(b, "--bind", "job/" BOX_STORES, MNT_MEMORY);
    for (size_t i = 0; result == 0 && i < COUNT(box_mnt_writable); i++) {
        char *name = path_join("layers", box_mnt_writable[i].name);
        result = make_folder(b, name);
        bind_from_folder(b, "--bind", name, box_mnt_writable[i].target);
        if (!b->plan->builds_base)
            add_saved_folder(b, name, box_mnt_writable[i].target);
        free(name);
    }
    return result;
}

/* Process 1 hides this folder once it has made the mounts. */
static void add_upper_folders(struct builder *b)
{
    bool has_disk = json_get(b->spec->settings, "disk_mb") && !b->plan->builds_base;
    if (b->layer_count || b->plan->saved.count)
        bind_from_folder(b, "--bind", has_disk ? BOX_DISK_FOLDER : ".", BOX_LAYERS);
    if (!json_bool(b->spec->settings, "copy_on_write", true))
        list_add_all(b->argv, "--setenv", BOX_NO_OVERLAYS, "1", NULL);
}

/* If bubblewrap created a mount point's parents by itself, the sandbox's user could not enter
 * them. */
static void add_parents(struct builder *b, const char *path)
{
    list_add(b->argv, "--dir");
    list_take(b->argv, path_parent(path));
}

/* The entries are passed in a file, because there may be too many for a command line. */
static int add_withheld(struct builder *b, const char *name, const struct buf *entries)
{
    if (!entries->size)
        return 0;
    char *path = path_join("kit", name), *in_box = path_join(BOX_CONFIG, name);
    int result = file_create_at(b->folder->fd, path, 0600, entries->data, entries->size);
    if (result < 0)
        error_fill_errno(b->err, "cannot write %s/%s", b->folder->path, path);
    list_add_all(&b->mount_args, BOX_WITHHOLD, in_box, "-", NULL);
    free(path);
    free(in_box);
    return result;
}

static int add_mounts(struct builder *b)
{
    struct list mounts = {0};
    list_extend(&mounts, &b->tools.mounts);
    list_extend(&mounts, &b->tools.layers.mounts);
    int result = 0;
    bool exposes_state = toolchains_in_system(b->spec->state);
    for (size_t i = 0; result == 0 && i < mounts.count; i++) {
        if (access(mounts.items[i], F_OK) < 0)
            result = error_set(b->err, ERR_FAILED, "Take it out of the VM's \"mounts\".",
                               "cannot mount %s: %s", mounts.items[i], strerror(errno));
        add_parents(b, mounts.items[i]);
        list_add_all(b->argv, "--ro-bind", mounts.items[i], mounts.items[i], NULL);
        exposes_state |= path_inside(b->spec->state, mounts.items[i]) != NULL;
    }
    if (exposes_state)
        list_add_all(b->argv, "--tmpfs", b->spec->state, NULL);
    list_release(&mounts);
    return result < 0 ? -1 : add_withheld(b, "covers", &b->withheld.covers);
}

static int add_layer(struct builder *b, const struct layer *layer)
{
    struct stat status = {0};
    bool is_folder = stat(layer->source, &status) == 0 && S_ISDIR(status.st_mode);
    /* A large file is mounted over an empty one, which is all that a snapshot has of it. */
    bool is_mounted_file = !is_folder && status.st_size > BOX_MAX_COPIED_FILE;
    if ((is_folder && layer_is_replaced_in_box(layer, b->folder->fd)) ||
        (!is_mounted_file && layer_is_replaced_in_snapshot(layer, &b->plan->saved, is_folder)))
        return 0;
    char *upper = path_join(layer->storage, "upper"), *parent = path_parent(layer->mount_point);
    bool made = is_folder ? make_folder(b, upper) == 0 && make_folder(b, layer->mount_point) == 0
                          : make_folder(b, parent) == 0;
    list_add_all(b->argv, "--ro-bind", layer->source, NULL);
    list_take(b->argv, xformat(BOX_LOWER "/%zu", b->layer_count++));
    list_add_all(&b->mount_args, layer->kind, layer->target, upper, NULL);
    if (is_folder)
        list_add(&b->plan->uppers, upper);
    free(upper);
    free(parent);
    return made ? 0 : -1;
}

static void add_bind_mount(struct builder *b, const char *folder, const char *path)
{
    list_add_all(&b->mount_args, BOX_BIND, folder, path, NULL);
}

static int add_layers(struct builder *b)
{
    const struct layers *layers = &b->tools.layers;
    for (size_t i = 0; i < layers->count; i++) {
        bool is_withheld = list_has(&b->withheld.layers, layers->items[i].target);
        if (!is_withheld && add_layer(b, &layers->items[i]) < 0)
            return -1;
    }
    if (add_withheld(b, "removals", &b->withheld.removals) < 0)
        return -1;
    for (size_t i = 0; i < layers->count; i++)
        if (layers->items[i].alias)
            add_bind_mount(b, layers->items[i].target, layers->items[i].alias);
    return 0;
}

/* Call this before add_mounts, because bubblewrap cannot create folders inside read-only mounts. */
static void add_alias_folders(struct builder *b)
{
    const struct layers *layers = &b->tools.layers;
    for (size_t i = 0; i < layers->count; i++)
        if (layers->items[i].alias)
            list_add_all(b->argv, "--dir", layers->items[i].alias, NULL);
}

/* Also mounts the workspace at the project's real path, or a task's working folder, unless that
 * would cover a folder that the sandbox needs. */
static void add_project_paths(struct builder *b)
{
    const struct layers *layers = &b->tools.layers;
    const char *project =
        json_string(b->spec->settings, "workdir", b->spec->personal ? b->spec->project : NULL);
    if (project && layers_path_is_free(project)) {
        list_add_all(b->argv, "--dir", project, NULL);
        add_bind_mount(b, BOX_WORKSPACE, project);
    }
    if (streq(layers->hoist_root, BOX_HOIST_ROOT)) {
        char *path = path_join(BOX_HOIST_ROOT, layers->project_path);
        add_bind_mount(b, BOX_WORKSPACE, path);
        free(path);
    }
}

static int add_merged_packages(struct builder *b)
{
    const char *name = LAYERS_HOIST "/node_modules";
    folder_remove_at(b->folder->fd, name);
    if (make_folder(b, name) < 0)
        return -1;
    int fd = openat(b->folder->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int result = layers_link_packages(&b->tools.layers, fd);
    if (result < 0)
        error_fill_errno(b->err, "cannot link the hoisted packages in %s", b->folder->path);
    close_fd(&fd);
    bind_from_folder(b, "--bind", name, "/node_modules");
    return result;
}

/* The only parent of /workspace is the root folder, so tools look for hoisted dependencies there.
 * The root gets a symlink to the nearest hoisted folder of each name. Several node_modules are
 * merged, because Node searches all of them. */
static int add_hoisted_links(struct builder *b)
{
    const struct layers *layers = &b->tools.layers;
    struct list linked = {0};
    size_t node_modules = 0;
    for (size_t i = 0; i < layers->count; i++)
        node_modules += layers->items[i].is_hoisted && layer_is_node_modules(&layers->items[i]);
    if (node_modules > 1)
        list_add(&linked, "/node_modules");
    for (size_t i = 0; i < layers->count; i++) {
        const struct layer *layer = &layers->items[i];
        char *link = xformat("/%s", path_name(layer->target));
        bool is_free =
            layer_is_node_modules(layer) || (layers_path_is_free(link) && access(link, F_OK) < 0);
        if (layer->is_hoisted && is_free && !list_has(&linked, link)) {
            list_add_all(b->argv, "--symlink", layer->target, link, NULL);
            list_add(&linked, link);
        }
        free(link);
    }
    list_release(&linked);
    return node_modules > 1 ? add_merged_packages(b) : 0;
}

/* Mounts a writable stand-in for the project's parent folders, which contains only the hoisted
 * layers. */
static int add_hoist_root(struct builder *b)
{
    const struct layers *layers = &b->tools.layers;
    if (!layers->hoist_root)
        return 0;
    char *project = path_join(LAYERS_HOIST_TREE, layers->project_path);
    int result = make_folder(b, project);
    free(project);
    add_parents(b, layers->hoist_root);
    bind_from_folder(b, "--bind", LAYERS_HOIST_TREE, layers->hoist_root);
    add_saved_folder(b, LAYERS_HOIST_TREE, layers->hoist_root);
    return result < 0 ? -1 : add_hoisted_links(b);
}

/* If no network rule allows anything, the sandbox needs neither a DNS server nor redirected
 * connections. */
static int add_network(struct builder *b)
{
    struct list rules = {0};
    struct buf loopback = {0};
    const cJSON *network = json_get(b->spec->settings, "network");
    const cJSON *setup_network = json_get(b->spec->settings, "setup_network");
    json_strings(network, &rules);
    json_strings(setup_network, &rules);
    bool has_rule = rules.count || streq(cJSON_GetStringValue(network), "open") ||
                    streq(cJSON_GetStringValue(setup_network), "open");
    for (size_t i = 0; i < rules.count; i++)
        if (starts_with(rules.items[i], "127.") || starts_with(rules.items[i], "[::1]"))
            buf_printf(&loopback, "%s ", rules.items[i]);
    if (has_rule) {
        list_add_all(b->argv, "--setenv", BOX_NETWORK, buf_text(&loopback), NULL);
        bind_from_folder(b, "--ro-bind", "kit/resolv.conf", "/etc/resolv.conf");
    }
    list_release(&rules);
    buf_release(&loopback);
    return has_rule ? make_file(b, "kit/resolv.conf", "nameserver 127.0.0.1\n") : 0;
}

const char *box_sshd(void)
{
    static const char *const sshds[] = {"/usr/sbin/sshd", "/usr/bin/sshd", "/usr/local/sbin/sshd"};
    for (size_t i = 0; i < COUNT(sshds); i++)
        if (access(sshds[i], X_OK) == 0)
            return sshds[i];
    return NULL;
}

static int add_guest(struct builder *b)
{
    const char *sshd = box_sshd();
    if (!sshd)
        return error_set(b->err, ERR_FAILED, "Install it: apt-get install openssh-server",
                         "the local box needs sshd, and there is none in /usr/sbin");
    char *own = xformat("bin/%s", guest_program_name());
    bool made = make_folder(b, "bin") == 0 && vm_folder_write_guest(b->folder, own, b->err) == 0;
    free(own);
    if (!made)
        return -1;
    bind_from_folder(b, "--ro-bind", "bin", BOX_BIN);
    add_project_paths(b);
    add_upper_folders(b);
    list_add_all(b->argv, "--remount-ro", "/", "--chdir", "/", NULL);
    list_take(b->argv, xformat(BOX_BIN "/%s", guest_program_name()));
    list_add(b->argv, "box");
    list_take(b->argv, xformat("%u", b->user));
    list_take(b->argv, xformat("%g", vm_orphan_timeout_s(b->spec->settings)));
    list_add(b->argv, sshd);
    list_extend(b->argv, &b->mount_args);
    return 0;
}

int bwrap_args(const struct vm_spec *spec, const struct vm_folder *folder, struct box_plan *plan,
               struct list *argv, struct error *err)
{
    struct builder b = {.spec = spec, .folder = folder, .plan = plan, .argv = argv, .err = err};
    b.as_root = geteuid() == 0;
    b.user = b.as_root ? NOBODY : 1000;
    toolchains_find(spec, &b.tools);
    if (plan->builds_base)
        layers_keep_only_mounts(&b.tools.layers);
    /* The guest needs the capabilities for its mounts, and drops them before anything else runs. */
    list_add_all(argv, "bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
                 "--unshare-cgroup-try", "--new-session", "--clearenv", "--as-pid-1", "--cap-add",
                 "ALL", "--dir", "/run/reins", "--dir", BOX_LOWER, "--dir", BOX_CHANGES, "--dir",
                 "/home", "--dir", "/var", NULL);
    if (!b.as_root)
        list_add_all(argv, "--unshare-user", "--uid", "1000", "--gid", "1000", NULL);
    list_extend(argv, &plan->limits);
    add_system(&b);
    bool made = make_config_files(&b) == 0 && add_network(&b) == 0 && add_writable(&b) == 0 &&
                add_task_folders(&b) == 0 && add_mnt_folders(&b) == 0 && add_hoist_root(&b) == 0;
    add_alias_folders(&b);
    made = made && withheld_find(spec, &b.tools, &b.withheld, err) == 0 && add_mounts(&b) == 0 &&
           add_layers(&b) == 0 && add_guest(&b) == 0;
    list_extend(&plan->warnings, &b.withheld.warnings);
    withheld_release(&b.withheld);
    toolchains_release(&b.tools);
    list_release(&b.mount_args);
    return made ? 0 : -1;
}
