#include "store/probe.h"

#include <fcntl.h>
#include <math.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"

/* SQLite's log is allocated ahead, so a small write can succeed on a disk that no job could use. */
#define MIN_FREE_MIB 16

double probe_free_bytes(const char *folder)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) < 0 || !disk.f_blocks)
        return INFINITY;
    return (double)disk.f_bavail * (double)disk.f_frsize;
}

int probe_folder(const char *folder, struct error *err)
{
    char random[17];
    random_hex(random, sizeof random - 1);
    char *path = xformat("%s/.probe-%s", folder, random);
    int result = file_create_at(AT_FDCWD, path, 0600, random, sizeof random);
    if (result < 0)
        error_fill_errno(err, "cannot write in %s", folder);
    unlink(path);
    free(path);
    if (result == 0 && probe_free_bytes(folder) < MIN_FREE_MIB * MIB)
        return error_set(err, ERR_UNAVAILABLE, "Make room on it, for example with `reins gc`.",
                         "the disk of %s is full: less than %d MiB is free", folder, MIN_FREE_MIB);
    return result;
}

/* No other transaction sees the row, so servers do not wait for each other. */
int probe_database(struct store *store, struct error *err)
{
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    database_send(writing, "INSERT INTO identity VALUES ($1)", VALUES(TEXT("probe")));
    database_send(writing, "DELETE FROM identity WHERE id = $1", VALUES(TEXT("probe")));
    return database_end(writing);
}
