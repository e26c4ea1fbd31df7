#include "vm/drivers/box_plan.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box_layout.h"
#include "vm/box_system.h"
#include "vm/drivers/toolchains.h"

#define NOBODY 65534

struct plan {
    const struct vm_spec *spec;
    const struct vm_folder *folder;
    /* In a user namespace root's files would be the box's own. So root's box has no such
     * namespace, and drops to nobody instead. */
    bool as_root;
    unsigned user;
    struct toolchains tools;
    struct list *argv;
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

static int add_mounts(struct plan *p)
{
    struct list mounts = {0};
    const char *home = getenv("HOME");
    if (home && toolchains_in_system(home) && access(home, F_OK) == 0)
        list_add_all(p->argv, "--tmpfs", home, NULL);
    list_extend(&mounts, &p->tools.mounts);
    json_strings(json_get(p->spec->settings, "mounts"), &mounts);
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
    for (size_t i = 0; i < p->tools.masks.count; i++)
        bind_own(p, "--ro-bind", "kit/empty", p->tools.masks.items[i]);
    list_release(&mounts);
    return result;
}

static int add_layer(struct plan *p, size_t index)
{
    const char *source = p->tools.sources.items[index], *target = p->tools.targets.items[index];
    const char *in_workspace = path_inside(target, BOX_WORKSPACE);
    char *names[] = {xformat("layers%s/upper", target), xformat("layers%s/work", target),
                     in_workspace ? path_join("workspace", in_workspace)
                                  : path_join("home", path_inside(target, BOX_HOME))};
    int result = 0;
    for (size_t i = 0; i < COUNT(names); i++) {
        result = result < 0 ? -1 : make_folder(p, names[i]);
        free(names[i]);
    }
    list_add_all(p->argv, "--ro-bind", source, NULL);
    list_take(p->argv, xformat(BOX_LOWER "/%zu", index));
    return result;
}

/* The project's own path shows the workspace, unless that would cover the box's own folders. */
static const char *second_path(const char *project)
{
    static const char *const needed[] = {BOX_WORKSPACE, BOX_HOME, BOX_JOB,
                                         "/usr/bin",    "/tmp",   "/etc"};
    if (!project || path_inside(project, BOX_WORKSPACE) || path_inside(project, BOX_MEMORIES) ||
        path_inside(project, BOX_SKILLS))
        return "";
    for (size_t i = 0; i < COUNT(needed); i++)
        if (path_inside(needed[i], project))
            return "";
    return project;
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
    const char *project = second_path(p->spec->personal ? p->spec->project : NULL);
    bind_own(p, "--ro-bind", "bin", BOX_BIN);
    if (*project)
        list_add_all(p->argv, "--dir", project, NULL);
    list_add_all(p->argv, "--remount-ro", "/", "--chdir", "/", NULL);
    list_take(p->argv, xformat(BOX_BIN "/%s", guest_name()));
    list_add(p->argv, "box");
    list_take(p->argv, xformat("%u", p->user));
    list_take(p->argv, xformat("%g", vm_orphan_s(p->spec->settings)));
    list_add_all(p->argv, sshd, project, NULL);
    list_extend(p->argv, &p->tools.targets);
    return 0;
}

int box_plan(const struct vm_spec *spec, const struct vm_folder *folder, const struct list *limits,
             struct list *argv, struct error *err)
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
    int result = make_kit(&p) == 0 && add_writable(&p) == 0 ? add_mounts(&p) : -1;
    for (size_t i = 0; result == 0 && i < p.tools.sources.count; i++)
        result = add_layer(&p, i);
    result = result == 0 ? add_guest(&p) : -1;
    toolchains_release(&p.tools);
    return result;
}
