#include "vm/guest/sync/mnt_folders.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/box/box_layout.h"
#include "vm/guest/guest.h"

static int root = -1;
/* A bubblewrap sandbox mounts BOX_UPLOADS read-only, so the guest writes to that folder instead. */
static bool has_read_only_uploads;

void mnt_folders_start(void)
{
    if (root >= 0)
        return;
    root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    has_read_only_uploads = streq(guest.folder, BOX_JOB);
}

bool mnt_folders_are_on(void)
{
    return root >= 0;
}

const char *mnt_folders_make(void)
{
    for (size_t i = 0; root >= 0 && i < COUNT(mnt_folders); i++) {
        struct error unused; /* errno says enough */
        int access_mode = has_read_only_uploads ? F_OK : W_OK;
        if (access(mnt_folders[i], access_mode) < 0 &&
            (errno != ENOENT || folder_make(mnt_folders[i], 0755, &unused) < 0))
            return mnt_folders[i];
    }
    return NULL;
}

bool mnt_folders_have(const char *path)
{
    return root >= 0 && mnt_has(path);
}

int mnt_folders_locate(const char **path)
{
    if (!mnt_folders_have(*path))
        return guest.workspace_fd;
    if (has_read_only_uploads && path_inside(*path, MNT_UPLOADS_IN_VIEW)) {
        *path += strlen(MNT_UPLOADS_IN_VIEW) - strlen(BOX_UPLOADS);
        return guest.folder_fd;
    }
    *path += strlen(MNT_PREFIX);
    return root;
}
