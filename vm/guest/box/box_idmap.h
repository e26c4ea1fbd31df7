/* Idmapped mounts for layers. A sandbox that root starts runs as nobody, who could otherwise
 * neither write to root's caches nor read the private ones. */
#pragma once
#include <sys/stat.h>

/* Mounts over `path` a view of it in which the files of `owner`'s user and group belong to `user`.
 * Returns -1 if the kernel or the file system does not support idmapped mounts. */
int box_idmap(const char *path, const struct stat *owner, uid_t user);
