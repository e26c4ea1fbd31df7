/* Blocking file operations, for worker threads and commands. A function that has no `err` argument
 * returns -1 and sets errno on failure. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* Appends the rest of `fd` to `out`. Fails with EFBIG if that is more than `limit` bytes. */
int file_read_fd(int fd, size_t limit, struct buf *out);
int file_read_at(int folder, const char *path, int flags, size_t limit, struct buf *out);
int file_read(const char *path, size_t limit, struct buf *out, struct error *err);
/* Reads a file's bytes or a symlink's target, depending on the git `mode`. Never follows a link. */
int file_read_content(int folder, const char *name, uint32_t mode, struct buf *out);
int file_write_all(int fd, const void *bytes, size_t size);
/* The same for a file that may grow large. It sends the data to the disk as it goes, because
 * syncing it all at the end would stall the syncs of every other file. */
int file_write_paced(int fd, const void *bytes, size_t size);
/* Creates a file that must not exist yet. Does not sync it. */
int file_create_at(int folder, const char *name, mode_t mode, const void *bytes, size_t size);

/* A file that is written under a temporary name, then synced and renamed by draft_commit. */
struct draft {
    int fd;
    char *path, *temporary;
};
int draft_open(struct draft *draft, const char *path, mode_t mode, struct error *err);
int draft_commit(struct draft *draft, struct error *err);
void draft_discard(struct draft *draft);
/* Writes a whole file atomically, through a draft. */
int file_replace(const char *path, mode_t mode, const void *bytes, size_t size, struct error *err);

/* Creates the folder and any missing parents. */
int folder_make(const char *path, mode_t mode, struct error *err);
/* Makes a new private folder in TMPDIR, which the caller removes. */
char *folder_make_temporary(struct error *err);
/* Opens the parent folder of `path`, relative to `root`, without following any symlink. */
int folder_open_parent(int root, const char *path, bool create);
/* Adds the names in an open folder, and sorts the list. */
int folder_list(int fd, struct list *names);
/* Removes a tree of any depth and any permissions, without following symlinks. It is not an error
 * if `name` does not exist. */
int folder_remove_at(int parent, const char *name);

/* Closes *fd if it is open and sets it to -1. Preserves errno. */
void close_fd(int *fd);
/* Returns a Unix socket that is bound (if `server`) or connected to `name` in an open folder. It
 * works even if the folder's path is too long for a socket address. */
int socket_in_folder(int folder, const char *name, bool server);
/* Writes `digits` random hex digits and a NUL. */
void random_hex(char *out, size_t digits);
