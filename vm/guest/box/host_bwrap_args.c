/* Builds the bubblewrap command for a sandbox on an ssh host (see host_box.h). */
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

struct builder {
    struct list *argv;
    /* The user's home, ~/.ssh and the folder of all jobs; NULL if missing. */
    char *home, *keys, *root;
    struct list masks;
    struct error *err;
};

static const struct {
    const char *name, *target;
    bool is_persistent; /* kept when the sandbox is started again, as after a reboot */
} writable_folders[] = {{"workspace", BOX_WORKSPACE, true},
                        {"home", BOX_HOME, true},
                        {"var-tmp", "/var/tmp", true},
                        {"tmp", "/tmp", false},
                        {"memories", BOX_MEMORIES, false},
                        {"skills", BOX_SKILLS, false},
                        {"job", BOX_JOB, false}};

/* In a user namespace, root's files would belong to the sandbox's user. So when root starts a
 * sandbox, it gets no user namespace and runs as nobody instead. */
uid_t host_box_owner(void)
{
    return geteuid() ? geteuid() : NOBODY;
}

static void bind_from_folder(struct builder *b, const char *how, const char *name,
                             const char *target)
{
    list_add(b->argv, how);
    list_take(b->argv, path_join(guest.folder, name));
    list_add(b->argv, target);
}

static int add_folders(struct builder *b)
{
    for (size_t i = 0; i < COUNT(writable_folders); i++) {
        const char *name = writable_folders[i].name;
        if ((!writable_folders[i].is_persistent && folder_remove_at(guest.folder_fd, name) < 0) ||
            (mkdirat(guest.folder_fd, name, 0755) < 0 && errno != EEXIST) ||
            (!geteuid() && fchownat(guest.folder_fd, name, NOBODY, NOBODY, 0) < 0))
            return error_errno(b->err, "cannot make %s/%s", guest.folder, name);
        bind_from_folder(b, "--bind", name, writable_folders[i].target);
    }
    return 0;
}

/* Writes a file and mounts it at `target`. Takes ownership of `text`. */
static int add_etc_file(struct builder *b, const char *target, char *text)
{
    const char *name = path_name(target);
    unlinkat(guest.folder_fd, name, 0);
    int result = file_create_at(guest.folder_fd, name, 0644, text, strlen(text));
    if (result < 0)
        error_fill_errno(b->err, "cannot write %s/%s", guest.folder, name);
    bind_from_folder(b, "--ro-bind", name, target);
    free(text);
    return result;
}

static int add_etc_files(struct builder *b, unsigned user)
{
    if (add_etc_file(b, "/etc/passwd", xformat(BOX_PASSWD, user, user)) < 0 ||
        add_etc_file(b, "/etc/group", xformat(BOX_GROUP, user)) < 0)
        return -1;
    return add_etc_file(b, "/etc/hosts", xstrdup(BOX_HOSTS));
}

/* Hides the user's home, ssh keys and other jobs' folders if they are inside a mounted folder. */
static void add_masks(struct builder *b, const char *source, const char *target)
{
    const char *private[] = {b->home, b->keys, b->root};
    for (size_t i = 0; i < COUNT(private); i++) {
        const char *rest = private[i] ? path_inside(private[i], source) : NULL;
        if (!rest || !*rest)
            continue;
        char *mask = path_join(target, rest);
        list_add_all(b->argv, "--tmpfs", mask, NULL);
        list_take(&b->masks, mask);
    }
}

static const char *mount_problem(const struct builder *b, const char *source, const char *target)
{
    static const char *const needed[] = {"/etc", "/proc", "/dev", BOX_GUEST};
    bool covers = path_inside(target, BOX_WORKSPACE);
    for (size_t i = 0; i < COUNT(needed); i++)
        covers |= path_inside(needed[i], target) != NULL;
    for (size_t i = 0; i < COUNT(writable_folders); i++)
        covers |= path_inside(writable_folders[i].target, target) != NULL;
    if (covers)
        return "it would cover a folder of the box's own";
    if (b->root && path_inside(source, b->root))
        return "it is in the folder of all jobs";
    return b->keys && path_inside(source, b->keys) ? "it has the user's keys" : NULL;
}

/* Returns false if the mount point's path contains a symlink. An earlier job may have planted one,
 * and bubblewrap would follow it. */
static bool has_no_symlinks(const char *target)
{
    bool plain = true;
    for (size_t i = 0; i < COUNT(writable_folders); i++) {
        const char *rest = path_inside(target, writable_folders[i].target);
        if (!rest)
            continue;
        struct stat status;
        char *path = path_join(writable_folders[i].name, rest);
        int parent = folder_open_parent(guest.folder_fd, path, true);
        plain =
            parent >= 0 && (fstatat(parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW) < 0 ||
                            !S_ISLNK(status.st_mode));
        close_fd(&parent);
        free(path);
    }
    return plain;
}

static int add_mount(struct builder *b, const char *target)
{
    char *source = realpath(target, NULL);
    const char *problem = source ? mount_problem(b, source, target) : strerror(errno);
    if (!problem && !has_no_symlinks(target))
        problem = "the box has something else at that path";
    if (problem) {
        error_fill(b->err, ERR_FAILED, "Take it out of the VM's \"mounts\".",
                   "cannot mount %s in the box: %s", target, problem);
    } else {
        /* If bubblewrap created a mount point's parents by itself, the sandbox's user could not
         * enter them. */
        list_add(b->argv, "--dir");
        list_take(b->argv, path_parent(target));
        list_add_all(b->argv, "--ro-bind", source, target, NULL);
        add_masks(b, source, target);
    }
    free(source);
    return problem ? -1 : 0;
}

static int add_mounts(struct builder *b, const struct list *mounts)
{
    for (const char *const *folder = box_system_folders; *folder; folder++)
        add_masks(b, *folder, *folder);
    for (size_t i = 0; i < mounts->count; i++)
        if (add_mount(b, mounts->items[i]) < 0)
            return -1;
    for (size_t i = 0; i < b->masks.count; i++)
        list_add_all(b->argv, "--remount-ro", b->masks.items[i], NULL);
    return 0;
}

static char *real_path(const char *folder, const char *name)
{
    char *path = path_join(folder ? folder : "/", name), *real = realpath(path, NULL);
    free(path);
    return real;
}

int host_box_prepare(const struct host_box *box, struct list *argv, struct error *err)
{
    struct builder b = {.argv = argv,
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
        list_add_all(argv, "--cap-add", "ALL", NULL); /* needed to switch to nobody, then dropped */
    box_system_add(argv);
    bool made =
        add_folders(&b) == 0 && add_etc_files(&b, user) == 0 && add_mounts(&b, &box->mounts) == 0;
    list_add_all(argv, "--ro-bind", box->program, BOX_GUEST, "--remount-ro", "/", "--chdir", "/",
                 BOX_GUEST, "boxed", NULL);
    list_take(argv, xformat("%u", user));
    list_release(&b.masks);
    free(b.home);
    free(b.keys);
    free(b.root);
    return made ? 0 : -1;
}
