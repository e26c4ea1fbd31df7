/* Root's box runs as nobody, who could neither change root's caches nor read the private ones. */
#pragma once
#include <sys/stat.h>

/* Covers the mount at `path` with one in which the files of `owner`'s user and group belong to
 * `user`. -1 if the kernel or the file system has no idmapped mounts. */
int box_idmap(const char *path, const struct stat *owner, uid_t user);
