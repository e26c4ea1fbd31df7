/* Blocking file work, for workers and commands. Without an error argument: -1 and errno. */
#pragma once
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* Appends what is left in `fd`; EFBIG past `limit`. */
int file_read_fd(int fd, size_t limit, struct buf *out);
int file_read_at(int folder, const char *path, int flags, size_t limit, struct buf *out);
int file_read(const char *path, size_t limit, struct buf *out, struct error *err);
/* A file's bytes or a link's target, by its git mode. It never follows the link. */
int file_read_content(int folder, const char *name, uint32_t mode, struct buf *out);
int file_write_all(int fd, const void *bytes, size_t size);
/* Makes a new file, without a sync. */
int file_create_at(int folder, const char *name, mode_t mode, const void *bytes, size_t size);

/* A file that gets its name only when it is whole and on the disk. */
struct draft {
    int fd;
    char *path, *temporary;
};
int draft_open(struct draft *draft, const char *path, mode_t mode, struct error *err);
int draft_commit(struct draft *draft, struct error *err);
void draft_discard(struct draft *draft);
int file_replace(const char *path, mode_t mode, const void *bytes, size_t size, struct error *err);

int folder_make(const char *path, mode_t mode, struct error *err);
/* Makes a new private folder in TMPDIR, which the caller removes. */
char *folder_make_temporary(struct error *err);
/* Opens the folder that holds `path`, below `root`, and never through a link. */
int folder_open_parent(int root, const char *path, bool create);
/* The sorted names in an open folder. */
int folder_list(int fd, struct list *names);
/* Removes a tree of any depth and any permissions, and follows no link. Absence is success. */
int folder_remove_at(int parent, const char *name);

void close_fd(int *fd);
/* A path to `name` that fits a socket's address, however long the folder's own path is. */
int socket_in_folder(int folder, const char *name, bool server);
/* Writes `digits` random hex digits and a NUL. */
void random_hex(char *out, size_t digits);
