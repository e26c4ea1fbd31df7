#include "vm/drivers/local/bwrap_args.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_system.h"
#include "vm/drivers/local/box_withheld.h"

#define NOBODY 65534

struct plan {
    const struct vm_spec *spec;
    const struct vm_folder *folder;
    /* In a user namespace root's files would be the box's own. So root's box has no such
     * namespace, and drops to nobody instead. */
    bool as_root;
    unsigned user;
    struct toolchains tools;
    struct withheld withheld;
    struct list *argv;
    struct list orders; /* for the guest; see guest/box_mounts.h */
    size_t layer_count;
    struct error *err;
};

/* The only way to this sshd is a socket in a folder that is closed to other users, as a client key
 * there would be. Checking one costs 15 ms, and sshd's own Curve25519 5 ms more than P-256. */
static const char sshd_config[] = "HostKey " BOX_KIT "/host_key\n"
                                  "KexAlgorithms ecdh-sha2-nistp256\nAddressFamily inet\n"
                                  "UsePAM no\nPermitEmptyPasswords yes\nAllowUsers agent\n"
                                  "KbdInteractiveAuthentication no\nDisableForwarding yes\n"
                                  "PermitUserRC no\nPrintLastLog no\nLogLevel QUIET\n";

static int give_away(struct plan *p, const char *name)
{
    return p->as_root ? fchownat(p->folder->fd, name, p->user, p->user, AT_SYMLINK_NOFOLLOW) : 0;
}

/* An earlier box may have left a link in its place, or closed it. */
static int force_folder(int parent, const char *name)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
        return fchmodat(parent, name, status.st_mode | 0700, 0);
    unlinkat(parent, name, 0);
    return mkdirat(parent, name, 0755);
}

/* Makes a folder of the box's user, and those above it. */
static int make_folder(struct plan *p, const char *name)
{
    char *parent = path_parent(name);
    int result = *parent ? make_folder(p, parent) : 0;
    free(parent);
    if (result == 0 && (force_folder(p->folder->fd, name) < 0 || give_away(p, name) < 0))
        return error_errno(p->err, "cannot make %s/%s", p->folder->path, name);
    return result;
}

static int make_file(struct plan *p, const char *name, const char *text)
{
    if (vm_folder_write(p->folder, name, 0600, text, p->err) < 0)
        return -1;
    if (give_away(p, name) < 0)
        return error_errno(p->err, "cannot give %s/%s to the box's user", p->folder->path, name);
    return 0;
}

static int make_host_key(struct plan *p)
{
    struct buf key = {0};
    int result = vm_folder_make_host_key(p->folder, &key, p->err) < 0
                     ? -1
                     : make_file(p, "kit/host_key", key.data);
    buf_release(&key);
    return result;
}

static int make_kit(struct plan *p)
{
    char *passwd = xformat(BOX_PASSWD, p->user, p->user);
    char *group = xformat(BOX_GROUP, p->user);
    bool made = make_folder(p, "kit") == 0 && make_file(p, "kit/passwd", passwd) == 0 &&
                make_file(p, "kit/group", group) == 0 && make_file(p, "kit/empty", "") == 0 &&
                make_file(p, "kit/empty.xml", "<settings/>\n") == 0 &&
                make_file(p, "kit/hosts", BOX_HOSTS) == 0 &&
                make_file(p, "kit/sshd_config", sshd_config) == 0 && make_host_key(p) == 0;
    free(passwd);
    free(group);
    return made ? 0 : -1;
}

static void bind_own(struct plan *p, const char *how, const char *name, const char *target)
{
    list_add(p->argv, how);
    list_take(p->argv, path_join(p->folder->path, name));
    list_add(p->argv, target);
}

static void add_system(struct plan *p)
{
    box_system_add(p->argv);
    bind_own(p, "--ro-bind", "kit/passwd", "/etc/passwd");
    bind_own(p, "--ro-bind", "kit/group", "/etc/group");
    bind_own(p, "--ro-bind", "kit/hosts", "/etc/hosts");
    bind_own(p, "--ro-bind", "kit", BOX_KIT);
    const char *home = getenv("HOME");
    if (home && toolchains_in_system(home) && access(home, F_OK) == 0)
        list_add_all(p->argv, "--tmpfs", home, NULL);
}

static int add_writable(struct plan *p)
{
    for (size_t i = 0; i < COUNT(box_writable); i++) {
        if (make_folder(p, box_writable[i].name) < 0)
            return -1;
        bind_own(p, "--bind", box_writable[i].name, box_writable[i].target);
    }
    return 0;
}

/* Left to bubblewrap, the folders above a mount point would be closed to the box's user. */
static void add_parents(struct plan *p, const char *path)
{
    list_add(p->argv, "--dir");
    list_take(p->argv, path_parent(path));
}

/* There may be too many orders for a command line. */
static int add_withheld(struct plan *p, const char *name, const struct buf *orders)
{
    if (!orders->size)
        return 0;
    char *path = path_join("kit", name), *in_box = path_join(BOX_KIT, name);
    int result = file_create_at(p->folder->fd, path, 0600, orders->data, orders->size);
    if (result < 0)
        error_fill_errno(p->err, "cannot write %s/%s", p->folder->path, path);
    list_add_all(&p->orders, BOX_WITHHOLD, in_box, "-", NULL);
    free(path);
    free(in_box);
    return result;
}

static int add_mounts(struct plan *p)
{
    struct list mounts = {0};
    list_extend(&mounts, &p->tools.mounts);
    list_extend(&mounts, &p->tools.layers.mounts);
    int result = 0;
    bool shows_state = toolchains_in_system(p->spec->state);
    for (size_t i = 0; result == 0 && i < mounts.count; i++) {
        if (access(mounts.items[i], F_OK) < 0)
            result = error_set(p->err, ERR_FAILED, "Take it out of the VM's \"mounts\".",
                               "cannot mount %s: %s", mounts.items[i], strerror(errno));
        add_parents(p, mounts.items[i]);
        list_add_all(p->argv, "--ro-bind", mounts.items[i], mounts.items[i], NULL);
        shows_state |= path_inside(p->spec->state, mounts.items[i]) != NULL;
    }
    if (shows_state)
        list_add_all(p->argv, "--tmpfs", p->spec->state, NULL);
    list_release(&mounts);
    return result < 0 ? -1 : add_withheld(p, "covers", &p->withheld.covers);
}

/* A saved or kept box may have removed or replaced the layer's folder. It then stays that way. */
static bool is_replaced(const struct plan *p, const struct layer *layer)
{
    struct list names = {0};
    int parent = folder_open_parent(p->folder->fd, layer->mount_point, false);
    int fd = openat(parent, path_name(layer->mount_point),
                    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool was_layer = faccessat(p->folder->fd, layer->storage, F_OK, 0) == 0;
    bool replaced = folder_list(fd, &names) == 0 ? names.count > 0 : was_layer;
    close_fd(&fd);
    close_fd(&parent);
    list_release(&names);
    return replaced;
}

static int add_layer(struct plan *p, const struct layer *layer)
{
    struct stat status;
    bool is_folder = stat(layer->source, &status) == 0 && S_ISDIR(status.st_mode);
    if (is_folder && is_replaced(p, layer))
        return 0;
    char *upper = path_join(layer->storage, "upper"), *parent = path_parent(layer->mount_point);
    bool made = is_folder ? make_folder(p, upper) == 0 && make_folder(p, layer->mount_point) == 0
                          : make_folder(p, parent) == 0;
    list_add_all(p->argv, "--ro-bind", layer->source, NULL);
    list_take(p->argv, xformat(BOX_LOWER "/%zu", p->layer_count++));
    list_add_all(&p->orders, layer->kind, layer->target, path_inside(layer->storage, "layers"),
                 NULL);
    free(upper);
    free(parent);
    return made ? 0 : -1;
}

static void add_second_path(struct plan *p, const char *folder, const char *path)
{
    list_add_all(&p->orders, BOX_BIND, folder, path, NULL);
}

static int add_layers(struct plan *p)
{
    const struct layers *layers = &p->tools.layers;
    for (size_t i = 0; i < layers->count; i++) {
        bool is_withheld = list_has(&p->withheld.layers, layers->items[i].target);
        if (!is_withheld && add_layer(p, &layers->items[i]) < 0)
            return -1;
    }
    if (add_withheld(p, "removals", &p->withheld.removals) < 0)
        return -1;
    for (size_t i = 0; i < layers->count; i++)
        if (layers->items[i].alias)
            add_second_path(p, layers->items[i].target, layers->items[i].alias);
    return 0;
}

/* They come before the read-only mounts, in which bubblewrap could make no folder. */
static void add_alias_folders(struct plan *p)
{
    const struct layers *layers = &p->tools.layers;
    for (size_t i = 0; i < layers->count; i++)
        if (layers->items[i].alias)
            list_add_all(p->argv, "--dir", layers->items[i].alias, NULL);
}

/* The project's own path shows the workspace, unless that would cover the box's own folders. */
static void add_project_paths(struct plan *p)
{
    const struct layers *layers = &p->tools.layers;
    const char *project = p->spec->personal ? p->spec->project : NULL;
    if (project && layers_path_is_free(project)) {
        list_add_all(p->argv, "--dir", project, NULL);
        add_second_path(p, BOX_WORKSPACE, project);
    }
    if (streq(layers->above, BOX_ABOVE)) {
        char *path = path_join(BOX_ABOVE, layers->below);
        add_second_path(p, BOX_WORKSPACE, path);
        free(path);
    }
}

static int add_merged_packages(struct plan *p)
{
    const char *name = LAYERS_ABOVE "/node_modules";
    folder_remove_at(p->folder->fd, name);
    if (make_folder(p, name) < 0)
        return -1;
    int fd = openat(p->folder->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int result = layers_link_packages(&p->tools.layers, fd);
    if (result < 0)
        error_fill_errno(p->err, "cannot link the hoisted packages in %s", p->folder->path);
    close_fd(&fd);
    bind_own(p, "--bind", name, "/node_modules");
    return result;
}

/* Seen from /workspace, every folder above the project is the root. So the root has a link to the
 * nearest hoisted folder of each name; several node_modules are merged, since Node searches all. */
static int add_hoisted_links(struct plan *p)
{
    const struct layers *layers = &p->tools.layers;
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
            list_add_all(p->argv, "--symlink", layer->target, link, NULL);
            list_add(&linked, link);
        }
        free(link);
    }
    list_release(&linked);
    return node_modules > 1 ? add_merged_packages(p) : 0;
}

/* A writable stand-in for the folders above the project, with nothing but the hoisted layers. */
static int add_above(struct plan *p)
{
    const struct layers *layers = &p->tools.layers;
    if (!layers->above)
        return 0;
    char *project = path_join(LAYERS_ABOVE_TREE, layers->below);
    int result = make_folder(p, project);
    free(project);
    add_parents(p, layers->above);
    bind_own(p, "--bind", LAYERS_ABOVE_TREE, layers->above);
    return result < 0 ? -1 : add_hoisted_links(p);
}

/* Without a rule the box needs no name server, and its connections need no supervisor. */
static int add_network(struct plan *p)
{
    struct list rules = {0};
    struct buf loopback = {0};
    const cJSON *network = json_get(p->spec->settings, "network");
    const cJSON *setup_network = json_get(p->spec->settings, "setup_network");
    json_strings(network, &rules);
    json_strings(setup_network, &rules);
    bool has_rule = rules.count || streq(cJSON_GetStringValue(network), "open") ||
                    streq(cJSON_GetStringValue(setup_network), "open");
    for (size_t i = 0; i < rules.count; i++)
        if (starts_with(rules.items[i], "127.") || starts_with(rules.items[i], "[::1]"))
            buf_printf(&loopback, "%s ", rules.items[i]);
    if (has_rule) {
        list_add_all(p->argv, "--setenv", BOX_NETWORK, buf_text(&loopback), NULL);
        bind_own(p, "--ro-bind", "kit/resolv.conf", "/etc/resolv.conf");
    }
    list_release(&rules);
    buf_release(&loopback);
    return has_rule ? make_file(p, "kit/resolv.conf", "nameserver 127.0.0.1\n") : 0;
}

const char *box_sshd(void)
{
    static const char *const sshds[] = {"/usr/sbin/sshd", "/usr/bin/sshd", "/usr/local/sbin/sshd"};
    for (size_t i = 0; i < COUNT(sshds); i++)
        if (access(sshds[i], X_OK) == 0)
            return sshds[i];
    return NULL;
}

static int add_guest(struct plan *p)
{
    const char *sshd = box_sshd();
    if (!sshd)
        return error_set(p->err, ERR_FAILED, "Install it: apt-get install openssh-server",
                         "the local box needs sshd, and there is none in /usr/sbin");
    char *own = xformat("bin/%s", guest_name());
    bool made = make_folder(p, "bin") == 0 && vm_folder_write_guest(p->folder, own, p->err) == 0;
    free(own);
    if (!made)
        return -1;
    bind_own(p, "--ro-bind", "bin", BOX_BIN);
    add_project_paths(p);
    list_add_all(p->argv, "--remount-ro", "/", "--chdir", "/", NULL);
    list_take(p->argv, xformat(BOX_BIN "/%s", guest_name()));
    list_add(p->argv, "box");
    list_take(p->argv, xformat("%u", p->user));
    list_take(p->argv, xformat("%g", vm_orphan_timeout_s(p->spec->settings)));
    list_add(p->argv, sshd);
    list_extend(p->argv, &p->orders);
    return 0;
}

int bwrap_args(const struct vm_spec *spec, const struct vm_folder *folder,
               const struct list *limits, struct list *argv, struct list *warnings,
               struct error *err)
{
    struct plan p = {.spec = spec, .folder = folder, .argv = argv, .err = err};
    p.as_root = geteuid() == 0;
    p.user = p.as_root ? NOBODY : 1000;
    toolchains_find(spec, &p.tools);
    /* The capabilities are for the guest's mounts; it drops them before anything else runs. */
    list_add_all(argv, "bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
                 "--unshare-cgroup-try", "--hostname", "box", "--new-session", "--clearenv",
                 "--as-pid-1", "--cap-add", "ALL", "--dir", "/run/reins", "--dir", BOX_LOWER,
                 "--dir", "/home", "--dir", "/var", NULL);
    if (!p.as_root)
        list_add_all(argv, "--unshare-user", "--uid", "1000", "--gid", "1000", NULL);
    list_extend(argv, limits);
    add_system(&p);
    bool made =
        make_kit(&p) == 0 && add_network(&p) == 0 && add_writable(&p) == 0 && add_above(&p) == 0;
    add_alias_folders(&p);
    made = made && withheld_find(spec, &p.tools, &p.withheld, err) == 0 && add_mounts(&p) == 0 &&
           add_layers(&p) == 0 && add_guest(&p) == 0;
    list_extend(warnings, &p.withheld.warnings);
    withheld_release(&p.withheld);
    toolchains_release(&p.tools);
    list_release(&p.orders);
    return made ? 0 : -1;
}
