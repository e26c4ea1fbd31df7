#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_system.h"
#include "vm/guest/box/host_box.h"
#include "vm/guest/guest.h"

#define NOBODY 65534
#define BOX_GUEST BOX_BIN "/guest"

struct plan {
    struct list *argv;
    char *home, *keys, *root; /* real paths on the host, or NULL */
    struct list masks;
    struct error *err;
};

static const struct {
    const char *name, *target;
    bool lasts; /* over a restart of the host */
} own_folders[] = {{"workspace", BOX_WORKSPACE, true},
                   {"home", BOX_HOME, true},
                   {"var-tmp", "/var/tmp", true},
                   {"tmp", "/tmp", false},
                   {"memories", BOX_MEMORIES, false},
                   {"skills", BOX_SKILLS, false},
                   {"job", BOX_JOB, false}};

/* In a user namespace root's files would be the box's own. So root's box has none, and is nobody's.
 */
uid_t host_box_owner(void)
{
    return geteuid() ? geteuid() : NOBODY;
}

static void bind_own(struct plan *p, const char *how, const char *name, const char *target)
{
    list_add(p->argv, how);
    list_take(p->argv, path_join(guest.folder, name));
    list_add(p->argv, target);
}

static int add_folders(struct plan *p)
{
    for (size_t i = 0; i < COUNT(own_folders); i++) {
        const char *name = own_folders[i].name;
        if ((!own_folders[i].lasts && folder_remove_at(guest.folder_fd, name) < 0) ||
            (mkdirat(guest.folder_fd, name, 0755) < 0 && errno != EEXIST) ||
            (!geteuid() && fchownat(guest.folder_fd, name, NOBODY, NOBODY, 0) < 0))
            return error_errno(p->err, "cannot make %s/%s", guest.folder, name);
        bind_own(p, "--bind", name, own_folders[i].target);
    }
    return 0;
}

/* Takes `text`. */
static int add_setting(struct plan *p, const char *target, char *text)
{
    const char *name = path_name(target);
    unlinkat(guest.folder_fd, name, 0);
    int result = file_create_at(guest.folder_fd, name, 0644, text, strlen(text));
    if (result < 0)
        error_fill_errno(p->err, "cannot write %s/%s", guest.folder, name);
    bind_own(p, "--ro-bind", name, target);
    free(text);
    return result;
}

static int add_settings(struct plan *p, unsigned user)
{
    if (add_setting(p, "/etc/passwd", xformat(BOX_PASSWD, user, user)) < 0 ||
        add_setting(p, "/etc/group", xformat(BOX_GROUP, user)) < 0)
        return -1;
    return add_setting(p, "/etc/hosts", xstrdup(BOX_HOSTS));
}

/* Covers what a shown folder holds of the user's home, their keys and the other jobs. */
static void add_masks(struct plan *p, const char *source, const char *target)
{
    const char *private[] = {p->home, p->keys, p->root};
    for (size_t i = 0; i < COUNT(private); i++) {
        const char *rest = private[i] ? path_inside(private[i], source) : NULL;
        if (!rest || !*rest)
            continue;
        char *mask = path_join(target, rest);
        list_add_all(p->argv, "--tmpfs", mask, NULL);
        list_take(&p->masks, mask);
    }
}

static const char *mount_problem(const struct plan *p, const char *source, const char *target)
{
    static const char *const needed[] = {"/etc", "/proc", "/dev", BOX_GUEST};
    bool covers = path_inside(target, BOX_WORKSPACE);
    for (size_t i = 0; i < COUNT(needed); i++)
        covers |= path_inside(needed[i], target) != NULL;
    for (size_t i = 0; i < COUNT(own_folders); i++)
        covers |= path_inside(own_folders[i].target, target) != NULL;
    if (covers)
        return "it would cover a folder of the box's own";
    if (p->root && path_inside(source, p->root))
        return "it is in the folder of all jobs";
    return p->keys && path_inside(source, p->keys) ? "it has the user's keys" : NULL;
}

/* An earlier job may have left a link on the way to a mount point, which bubblewrap would follow.
 */
static bool way_is_plain(const char *target)
{
    bool plain = true;
    for (size_t i = 0; i < COUNT(own_folders); i++) {
        const char *rest = path_inside(target, own_folders[i].target);
        if (!rest)
            continue;
        struct stat status;
        char *path = path_join(own_folders[i].name, rest);
        int parent = folder_open_parent(guest.folder_fd, path, true);
        plain =
            parent >= 0 && (fstatat(parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW) < 0 ||
                            !S_ISLNK(status.st_mode));
        close_fd(&parent);
        free(path);
    }
    return plain;
}

static int add_mount(struct plan *p, const char *target)
{
    char *source = realpath(target, NULL);
    const char *problem = source ? mount_problem(p, source, target) : strerror(errno);
    if (!problem && !way_is_plain(target))
        problem = "the box has something else at that path";
    if (problem) {
        error_fill(p->err, ERR_FAILED, "Take it out of the VM's \"mounts\".",
                   "cannot mount %s in the box: %s", target, problem);
    } else {
        /* Left to bubblewrap, the folders above a mount point would be closed to the box's user. */
        list_add(p->argv, "--dir");
        list_take(p->argv, path_parent(target));
        list_add_all(p->argv, "--ro-bind", source, target, NULL);
        add_masks(p, source, target);
    }
    free(source);
    return problem ? -1 : 0;
}

static int add_shown(struct plan *p, const struct list *mounts)
{
    for (const char *const *folder = box_system_folders; *folder; folder++)
        add_masks(p, *folder, *folder);
    for (size_t i = 0; i < mounts->count; i++)
        if (add_mount(p, mounts->items[i]) < 0)
            return -1;
    for (size_t i = 0; i < p->masks.count; i++)
        list_add_all(p->argv, "--remount-ro", p->masks.items[i], NULL);
    return 0;
}

static char *real_path(const char *folder, const char *name)
{
    char *path = path_join(folder ? folder : "/", name), *real = realpath(path, NULL);
    free(path);
    return real;
}

int host_box_plan(const struct host_box *box, struct list *argv, struct error *err)
{
    struct plan p = {.argv = argv,
                     .home = real_path(getenv("HOME"), "."),
                     .keys = real_path(getenv("HOME"), ".ssh"),
                     .root = real_path(guest.folder, ".."),
                     .err = err};
    unsigned user = geteuid() ? 1000 : NOBODY;
    list_add_all(argv, "bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
                 "--unshare-cgroup-try", "--hostname", "box", "--new-session", "--as-pid-1",
                 "--dir", BOX_BIN, "--dir", "/home", "--dir", "/var", NULL);
    if (geteuid())
        list_add_all(argv, "--unshare-user", "--uid", "1000", "--gid", "1000", NULL);
    else
        list_add_all(argv, "--cap-add", "ALL", NULL); /* to become nobody, and drop them */
    box_system_add(argv);
    bool made =
        add_folders(&p) == 0 && add_settings(&p, user) == 0 && add_shown(&p, &box->mounts) == 0;
    list_add_all(argv, "--ro-bind", box->program, BOX_GUEST, "--remount-ro", "/", "--chdir", "/",
                 BOX_GUEST, "boxed", NULL);
    list_take(argv, xformat("%u", user));
    list_release(&p.masks);
    free(p.home);
    free(p.keys);
    free(p.root);
    return made ? 0 : -1;
}
