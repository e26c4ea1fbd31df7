#include "vm/drivers/disk_snapshots.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define COPIES "vm-copies"
#define DRAFT "draft"
/* It is the first to go, so that a copy that is half removed is never used. */
#define WHOLE "whole"

static int write_draft(int folder, int from, disk_snapshot_function *copy)
{
    if (folder_remove_at(folder, DRAFT) < 0 || mkdirat(folder, DRAFT, 0700) < 0)
        return -1;
    int draft = openat(folder, DRAFT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool written = draft >= 0 && copy(from, draft) == 0 &&
                   file_create_at(draft, WHOLE, 0600, "", 0) == 0 && syncfs(draft) == 0;
    close_fd(&draft);
    return written ? 0 : -1;
}

static int forget(const struct vm_folder *copy, struct error *err)
{
    flock(copy->fd, LOCK_EX);
    unlinkat(copy->fd, WHOLE, 0);
    return vm_folder_remove(copy, err);
}

int disk_snapshot_save(const struct vm_spec *spec, const struct vm_folder *folder, int from,
                       const char *name, disk_snapshot_function *copy, struct error *err)
{
    struct vm_folder saved = vm_folder_open(spec->state, COPIES, name);
    char *all = path_parent(saved.path);
    int result = folder_make(all, 0700, err) < 0 ? -1 : forget(&saved, err);
    if (result == 0 && (write_draft(folder->fd, from, copy) < 0 ||
                        renameat(folder->fd, DRAFT, AT_FDCWD, saved.path) < 0))
        result = error_errno(err, "cannot save the VM as %s", saved.path);
    folder_remove_at(folder->fd, DRAFT);
    free(all);
    vm_folder_release(&saved);
    return result;
}

int disk_snapshot_restore(const struct vm_spec *spec, const struct vm_folder *folder,
                          const char *name, disk_snapshot_function *copy, struct error *err)
{
    struct vm_folder saved = vm_folder_open(spec->state, COPIES, name);
    int result = 0;
    if (flock(saved.fd, LOCK_SH) < 0 || faccessat(saved.fd, WHOLE, F_OK, 0) < 0)
        result = error_set(err, ERR_NOT_FOUND, NULL, "the saved VM %s is gone", saved.path);
    else if (copy(saved.fd, folder->fd) < 0)
        result = error_errno(err, "cannot copy the saved VM %s", saved.path);
    vm_folder_release(&saved);
    return result;
}

int disk_snapshot_forget(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder saved = vm_folder_of(spec, COPIES, record);
    int result = forget(&saved, err);
    vm_folder_release(&saved);
    return result;
}
