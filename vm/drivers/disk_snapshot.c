#include "vm/drivers/disk_snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define SNAPSHOTS_FOLDER "vm-copies"
#define DRAFT "draft"
/* This file marks a snapshot as complete. It is deleted first, so that a half-deleted snapshot is
 * never used. */
#define COMPLETE_MARKER "whole"

static int write_draft(int folder, int from, disk_snapshot_function *copy)
{
    if (folder_remove_at(folder, DRAFT) < 0 || mkdirat(folder, DRAFT, 0700) < 0)
        return -1;
    int draft = openat(folder, DRAFT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool written = draft >= 0 && copy(from, draft) == 0 &&
                   file_create_at(draft, COMPLETE_MARKER, 0600, "", 0) == 0 && syncfs(draft) == 0;
    close_fd(&draft);
    return written ? 0 : -1;
}

static int remove_snapshot(const struct vm_folder *snapshot, struct error *err)
{
    flock(snapshot->fd, LOCK_EX);
    unlinkat(snapshot->fd, COMPLETE_MARKER, 0);
    return vm_folder_remove(snapshot, err);
}

int disk_snapshot_save(const struct vm_spec *spec, const struct vm_folder *folder, int from,
                       const char *name, disk_snapshot_function *copy, struct error *err)
{
    struct vm_folder saved = vm_folder_open(spec->state, SNAPSHOTS_FOLDER, name);
    char *parent = path_parent(saved.path);
    int result = folder_make(parent, 0700, err);
    if (result == 0)
        result = remove_snapshot(&saved, err);
    if (result == 0 && (write_draft(folder->fd, from, copy) < 0 ||
                        renameat(folder->fd, DRAFT, AT_FDCWD, saved.path) < 0))
        result = error_errno(err, "cannot save the VM as %s", saved.path);
    folder_remove_at(folder->fd, DRAFT);
    free(parent);
    vm_folder_release(&saved);
    return result;
}

int disk_snapshot_restore(const struct vm_spec *spec, const struct vm_folder *folder,
                          const char *name, disk_snapshot_function *copy, struct error *err)
{
    struct vm_folder saved = vm_folder_open(spec->state, SNAPSHOTS_FOLDER, name);
    int result = 0;
    if (flock(saved.fd, LOCK_SH) < 0 || faccessat(saved.fd, COMPLETE_MARKER, F_OK, 0) < 0)
        result = error_set(err, ERR_NOT_FOUND, NULL, "the saved VM %s is gone", saved.path);
    else if (copy(saved.fd, folder->fd) < 0)
        result = error_errno(err, "cannot copy the saved VM %s", saved.path);
    vm_folder_release(&saved);
    return result;
}

int disk_snapshot_delete(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct vm_folder saved = vm_folder_of(spec, SNAPSHOTS_FOLDER, record);
    int result = remove_snapshot(&saved, err);
    vm_folder_release(&saved);
    return result;
}
