#include "vm/guest/box/host_bwrap_args.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_system.h"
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

static void bind_from_folder(struct builder *b, const char *how, const char *name,
                             const char *target)
{
    list_add(b->argv, how);
    list_take(b->argv, path_join(guest.folder, name));
    list_add(b->argv, target);
}

static bool is_saved(const struct host_box *box, size_t folder)
{
    return box_writable[folder].is_saved >=
           (box->builds_base ? IN_EVERY_SNAPSHOT : IN_JOB_SNAPSHOT);
}

static size_t saved_mnt_count(const struct host_box *box)
{
    return box->has_mnt && !box->builds_base ? COUNT(box_mnt_writable) : 0;
}

static int make_folder(const char *name, bool is_persistent, struct error *err)
{
    if ((!is_persistent && folder_remove_at(guest.folder_fd, name) < 0) ||
        (mkdirat(guest.folder_fd, name, 0755) < 0 && errno != EEXIST) ||
        (!geteuid() && fchownat(guest.folder_fd, name, NOBODY, NOBODY, 0) < 0))
        return error_errno(err, "cannot make %s/%s", guest.folder, name);
    return 0;
}

/* A kept sandbox is started again after a reboot, and then has what a machine would keep. */
int host_bwrap_make_folders(const struct host_box *box, struct list *saved, struct error *err)
{
    for (size_t i = 0; i < COUNT(box_writable); i++) {
        const char *name = box_writable[i].name;
        bool is_persistent = box_writable[i].is_saved != IN_NO_SNAPSHOT && !streq(name, "tmp");
        if (make_folder(name, is_persistent, err) < 0)
            return -1;
        if (is_saved(box, i))
            list_add(saved, name);
    }
    for (size_t i = 0; box->has_mnt && i < COUNT(box_mnt_writable); i++)
        if (make_folder(box_mnt_writable[i].name, true, err) < 0)
            return -1;
    for (size_t i = 0; i < saved_mnt_count(box); i++)
        list_add(saved, box_mnt_writable[i].name);
    if (box->has_mnt && make_folder("job/" BOX_STORES, true, err) < 0)
        return -1;
    return box->has_mnt ? make_folder("job/" BOX_UPLOADS, true, err) : 0;
}

static void add_mnt_folders(struct builder *b)
{
    list_add_all(b->argv, "--dir", "/mnt/session", NULL);
    bind_from_folder(b, "--ro-bind", "job/" BOX_UPLOADS, MNT_UPLOADS);
    bind_from_folder(b, "--bind", "job/" BOX_STORES, MNT_MEMORY);
    for (size_t i = 0; i < COUNT(box_mnt_writable); i++)
        bind_from_folder(b, "--bind", box_mnt_writable[i].name, box_mnt_writable[i].target);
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
    return add_etc_file(b, "/etc/hosts", xformat(BOX_HOSTS, BOX_NAME));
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
    for (size_t i = 0; i < COUNT(box_writable); i++)
        covers |= path_inside(box_writable[i].target, target) != NULL;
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
    for (size_t i = 0; i < COUNT(box_writable); i++) {
        const char *rest = path_inside(target, box_writable[i].target);
        if (!rest)
            continue;
        struct stat status;
        char *path = path_join(box_writable[i].name, rest);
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

/* In a user namespace, root's files would belong to the sandbox's user. So when root starts a
 * sandbox, it gets no user namespace and runs as nobody instead. The guest needs capabilities for
 * that and for mounting, and drops them before anything else runs. */
static void add_namespaces(struct list *argv, bool mounts)
{
    list_add_all(argv, "bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
                 "--unshare-cgroup-try", "--hostname", BOX_NAME, "--new-session", "--as-pid-1",
                 "--dir", BOX_BIN, "--dir", BOX_CHANGES, "--dir", "/home", "--dir", "/var", NULL);
    if (geteuid())
        list_add_all(argv, "--unshare-user", "--uid", "1000", "--gid", "1000", NULL);
    if (!geteuid() || mounts)
        list_add_all(argv, "--cap-add", "ALL", NULL);
    box_system_add(argv, NULL);
}

/* Process 1 hides the layers and the job's folder once it has made the mounts. */
static void add_guest(struct list *argv, const struct host_box *box, const struct list *layers)
{
    for (size_t i = 0; i < layers->count; i++) {
        list_add_all(argv, "--ro-bind", layers->items[i], NULL);
        list_take(argv, xformat(BOX_SAVED_LAYER "%zu", i));
    }
    if (layers->count)
        list_add_all(argv, "--bind", guest.folder, BOX_LAYERS, NULL);
    list_add_all(argv, "--ro-bind", box->program, BOX_GUEST, "--remount-ro", "/", "--chdir", "/",
                 BOX_GUEST, NULL);
}

int host_bwrap_args(const struct host_box *box, const struct list *layers, struct list *argv,
                    struct error *err)
{
    struct builder b = {.argv = argv,
                        .home = real_path(getenv("HOME"), "."),
                        .keys = real_path(getenv("HOME"), ".ssh"),
                        .root = real_path(guest.folder, ".."),
                        .err = err};
    unsigned user = geteuid() ? 1000 : NOBODY;
    add_namespaces(argv, layers->count);
    for (size_t i = 0; i < COUNT(box_writable); i++)
        bind_from_folder(&b, "--bind", box_writable[i].name, box_writable[i].target);
    if (box->has_mnt)
        add_mnt_folders(&b);
    bool made = add_etc_files(&b, user) == 0 && add_mounts(&b, &box->mounts) == 0;
    add_guest(argv, box, layers);
    list_add(argv, "boxed");
    list_take(argv, xformat("%u", user));
    for (size_t i = 0; layers->count && i < COUNT(box_writable); i++)
        if (is_saved(box, i))
            list_add_all(argv, BOX_LAYER_SAVED, box_writable[i].target, box_writable[i].name, NULL);
    for (size_t i = 0; layers->count && i < saved_mnt_count(box); i++)
        list_add_all(argv, BOX_LAYER_SAVED, box_mnt_writable[i].target, box_mnt_writable[i].name,
                     NULL);
    list_release(&b.masks);
    free(b.home);
    free(b.keys);
    free(b.root);
    return made ? 0 : -1;
}

void host_bwrap_unpack_args(const struct host_box *box, const struct list *layers,
                            struct list *argv)
{
    add_namespaces(argv, false);
    add_guest(argv, box, layers);
    list_add(argv, "unpack");
    for (size_t i = 0; i < COUNT(box_writable); i++)
        if (is_saved(box, i))
            list_add(argv, box_writable[i].name);
    for (size_t i = 0; i < saved_mnt_count(box); i++)
        list_add(argv, box_mnt_writable[i].name);
}
