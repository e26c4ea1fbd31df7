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

int snapshot_check_size(const struct vm_snapshot *snapshot, int64_t bytes, struct error *err)
{
    if (bytes <= snapshot->max_bytes)
        return 0;
    return error_set(err, ERR_QUOTA, NULL, "its files take %lld MB, and the limit is %lld MB",
                     (long long)(bytes / (int64_t)MIB),
                     (long long)(snapshot->max_bytes / (int64_t)MIB));
}
