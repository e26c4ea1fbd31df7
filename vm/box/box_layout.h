/* The paths and file formats inside a bubblewrap sandbox, which the drivers and the guest share.
 * Names in the code say "box" for such a sandbox, as the ssh driver's setting does. */
#pragma once
#include "base/mnt.h"

/* The contents of files in /etc. The first two are printf formats that take the sandbox's user
 * id. */
#define BOX_PASSWD "root:x:0:0::/:/bin/false\nagent::%u:%u::" BOX_HOME ":/bin/sh\n"
#define BOX_GROUP "root:x:0:\nagent:x:%u:\n"
#define BOX_NAME "box"
#define BOX_HOSTS "127.0.0.1 localhost %s\n::1 localhost\n"

#define BOX_WORKSPACE "/workspace"
#define BOX_MEMORIES "/memories"
#define BOX_SKILLS "/skills"
#define BOX_HOME "/home/agent"
#define BOX_JOB "/run/reins/job"
#define BOX_CONFIG "/run/reins/kit" /* sshd's config and keys, and other generated files */
#define BOX_BIN "/run/reins/bin"
/* While the sandbox starts: the read-only sources of the overlays, and the folder that has their
 * upper layers. In BOX_LOWER, "N" is one of the user's folders, and BOX_SAVED_LAYER "N" a layer of
 * the snapshot that the sandbox starts from. */
#define BOX_LOWER "/run/reins/lower"
#define BOX_SAVED_LAYER BOX_LOWER "/saved-"
#define BOX_LAYERS "/run/reins/layers"
#define BOX_WORK "work" /* in BOX_LAYERS: overlayfs's work folders */
/* If the workspace is an overlay, this folder shows its layers above the base, read-only. The upper
 * layer is BOX_OWN_CHANGES. The name of each other one starts with its snapshot_kind. */
#define BOX_CHANGES "/run/reins/changes"
#define BOX_OWN_CHANGES "own"
/* Stands in for the project's parent folders if their real path is not available in the sandbox. */
#define BOX_HOIST_ROOT "/run/reins/above"
/* With a disk limit, the disk that holds all writable folders. */
#define BOX_DISK "/run/reins/disk"
/* The mount point of that disk in the sandbox's folder on the host. */
#define BOX_DISK_FOLDER "mounted"
#define BOX_READY "reins-box: ready\n"

/* The writable folders of a sandbox: each one's name on the host, and its path in the sandbox. */
static const struct {
    const char *name, *target;
    enum { IN_NO_SNAPSHOT, IN_JOB_SNAPSHOT, IN_EVERY_SNAPSHOT } is_saved;
} box_writable[] = {{"workspace", BOX_WORKSPACE, IN_EVERY_SNAPSHOT},
                    {"home", BOX_HOME, IN_JOB_SNAPSHOT},
                    {"tmp", "/tmp", IN_JOB_SNAPSHOT},
                    {"var-tmp", "/var/tmp", IN_JOB_SNAPSHOT},
                    {"job", BOX_JOB, IN_NO_SNAPSHOT},
                    {"memories", BOX_MEMORIES, IN_NO_SNAPSHOT},
                    {"skills", BOX_SKILLS, IN_NO_SNAPSHOT}};

/* The same for a sandbox with the setting "mnt"; each is in a job's snapshots. */
static const struct {
    const char *name, *target;
} box_mnt_writable[] = {{"mnt-outputs", MNT_OUTPUTS}, {"mnt-user", MNT_USER}};
/* The folder in BOX_JOB that is mounted read-only at MNT_UPLOADS, whose last name it shares. */
#define BOX_UPLOADS "uploads"
/* The folder in BOX_JOB that is mounted at MNT_MEMORY, so that it is in no snapshot. */
#define BOX_STORES "stores"

/* The kinds of mounts that the sandbox's process 1 makes (see vm/guest/box/box_mounts.h). */
#define BOX_BIND "bind"
#define BOX_SETTING "setting" /* a bind mount in /etc, whose mount point is yet to be made */
#define BOX_LAYER_PACKAGES "packages"
/* Skipped if it would have to be copied instead of mounted. */
#define BOX_LAYER_OPTIONAL "optional"
/* A writable folder that continues from the snapshot. */
#define BOX_LAYER_SAVED "saved"
#define BOX_LAYER_MOUNT "mount"
/* A larger file is mounted read-only instead of copied, because copying would delay the start. */
#define BOX_MAX_COPIED_FILE (64 * 1024 * 1024)
/* Names a file that lists the paths to hide. Each entry is one of the letters below, a path and a
 * NUL. */
#define BOX_WITHHOLD "withhold"
#define BOX_WITHHOLD_COVER 'c' /* mount an empty, read-only file or folder over it */
#define BOX_WITHHOLD_EMPTY 'e'
#define BOX_WITHHOLD_REMOVE 'r'

#define BOX_LIMITS_FILE "limits" /* in the job's folder; says how each limit is enforced */
#define BOX_PROXY_FILE "proxy"   /* a file in BOX_JOB: "PORT user:password" */

/* The oom_score_adj of the sandbox's own processes, and of the commands that it runs. */
#define SANDBOX_OOM_SCORE 500
#define COMMAND_OOM_SCORE "1000"

/* An environment variable that is set if the network rules allow at least one host. Its value is
 * passed to box_connects_start. */
#define BOX_NETWORK "NETWORK"
/* An environment variable that is set if folders must be copied instead of mounted as overlays. */
#define BOX_NO_OVERLAYS "NO_OVERLAYS"
