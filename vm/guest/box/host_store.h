/* What sandboxes keep in an ssh host's `root` folder, which any number of servers may share:
 *
 *   NAME         a sandbox's folder
 *   snapshots/   the store of box_snapshots.h
 *   expiry/NAME  the lifetime of a snapshot or a sandbox in seconds; its mtime is the last use
 *
 * Each name starts with the id of its server's store. A server deletes what it no longer needs, so
 * the lifetimes only matter if it never comes back. An expiry file is written first and removed
 * last, so the sweep also finds whatever a killed process has left. */
#pragma once
#include "base/error.h"

/* All functions take the `path` root/NAME, for a snapshot too. */

/* Returns the path of the store of snapshots. */
char *host_store_snapshots(const char *path);
int host_store_set_lifetime(const char *path, int64_t seconds, struct error *err);
/* Starts the lifetime again. */
void host_store_renew(const char *path);
/* Removes a snapshot, or a sandbox that is not running. */
int host_store_remove(const char *path, struct error *err);
/* Removes everything in the root that has expired, unless that was done a short while ago. */
void host_store_sweep(const char *path);
/* While the disk is short of space, deletes the other snapshots of this snapshot's server, the
 * least recently used first. */
void host_store_make_room(const char *path);
/* Returns root/`name`. */
char *host_store_sibling(const char *path, const char *name);
