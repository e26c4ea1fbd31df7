/* Copies trees that a hostile process may be changing, so no symlink is ever followed. */
#pragma once
#include <sys/types.h>

#include "base/alloc.h"

/* Copies the contents of the folder `name` in `from` into the folder of that name in `to`, which is
 * created if necessary. Keeps modes, owners, times, hard links, holes and extended attributes, and
 * shares blocks where the file system can. Skips sockets. Returns -1 and sets errno on failure, to
 * ELOOP if the tree is too deep. */
int file_copy_folder(int from, int to, const char *name);
/* Like file_copy_folder, but makes hard links to the files where it can, and `name` may also be a
 * file or a link. */
int file_link_tree(int from, int to, const char *name);
/* Copies everything readable in `from` that `to` lacks. When run as root, the copy belongs to
 * `owner`. */
int file_copy_readable(int from, int to, uid_t owner);
/* Copies a whole file into an empty one, keeping holes and sharing blocks if possible. */
int file_copy_bytes(int from, int to);
