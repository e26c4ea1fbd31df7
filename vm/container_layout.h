/* The paths inside a container, which the container driver and the guest share. */
#pragma once

#define CONTAINER_WORKSPACE "/workspace"
/* The parent of each job's folder, and of the read-only folder of guest programs. */
#define CONTAINER_JOBS "/.reins"
#define CONTAINER_GUESTS_NAME "bin"
#define CONTAINER_GUESTS CONTAINER_JOBS "/" CONTAINER_GUESTS_NAME
/* An empty folder in a layer of its own, right above a large base. Whatever has an older ctime is
 * still as in the base, and git's index knows the inode numbers of those files. */
#define CONTAINER_BASE_MARKER "/.reins-base"
