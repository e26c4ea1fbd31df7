#include "vm/snapshot.h"

#include <sys/statvfs.h>

/* Twice the default of "min_free_disk_mb", below which commands are killed. */
#define WANTED_FREE_DISK (4.0 * GIB)

double snapshot_missing_disk_space(const char *folder)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) < 0)
        return 0;
    double block = (double)disk.f_frsize;
    return MIN(WANTED_FREE_DISK, (double)disk.f_blocks * block / 5) - (double)disk.f_bavail * block;
}
