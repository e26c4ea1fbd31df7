/* Copies trees that another, hostile process may be changing: no link is ever followed. */
#pragma once
#include <sys/types.h>

#include "base/alloc.h"

/* Copies what the folder `name` in `from` holds into the folder of that name in `to`, which is made
 * if need be. It keeps modes, owners, times, hard links, holes and extended attributes, and shares
 * blocks where the file system can. Sockets are left out. -1 and errno; ELOOP if it is too deep. */
int file_copy_folder(int from, int to, const char *name);
/* The same, but `name` may also be a file or a link. */
int file_copy_entry(int from, int to, const char *name);
/* Copies all that may be read in `from` into `to`. Root's copy belongs to `owner`. */
int file_copy_readable(int from, int to, uid_t owner);
/* The bytes of a whole file into an empty one, in the same way. */
int file_copy_bytes(int from, int to);
