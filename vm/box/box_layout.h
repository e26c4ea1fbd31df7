/* The paths and file formats inside a bubblewrap sandbox, which the drivers and the guest share.
 * Names in the code say "box" for such a sandbox, as the ssh driver's setting does. */
#pragma once

/* The contents of files in /etc. The first two are printf formats that take the sandbox's user
 * id. */
#define BOX_PASSWD "root:x:0:0::/:/bin/false\nagent::%u:%u::" BOX_HOME ":/bin/sh\n"
#define BOX_GROUP "root:x:0:\nagent:x:%u:\n"
#define BOX_HOSTS "127.0.0.1 localhost box\n::1 localhost\n"

#define BOX_WORKSPACE "/workspace"
#define BOX_MEMORIES "/memories"
#define BOX_SKILLS "/skills"
#define BOX_HOME "/home/agent"
#define BOX_JOB "/run/reins/job"
#define BOX_CONFIG "/run/reins/kit" /* sshd's config and keys, and other generated files */
#define BOX_BIN "/run/reins/bin"
/* The read-only sources of the copy-on-write layers, and the changes made to them. */
#define BOX_LOWER "/run/reins/lower"
#define BOX_LAYERS "/run/reins/layers"
/* Stands in for the project's parent folders if their real path is not available in the sandbox. */
#define BOX_HOIST_ROOT "/run/reins/above"
#define BOX_DISK                                                                                   \
    "/run/reins/disk" /* with a disk limit, the disk that holds all writable folders               \
                       */
/* The mount point of that disk in the sandbox's folder on the host. */
#define BOX_DISK_FOLDER "mounted"
#define BOX_READY "reins-box: ready\n"

/* The writable folders of a sandbox: each one's name on the host, and its path in the sandbox. */
static const struct {
    const char *name, *target;
} box_writable[] = {{"workspace", BOX_WORKSPACE}, {"home", BOX_HOME},    {"tmp", "/tmp"},
                    {"var-tmp", "/var/tmp"},      {"job", BOX_JOB},      {"layers", BOX_LAYERS},
                    {"memories", BOX_MEMORIES},   {"skills", BOX_SKILLS}};

/* The kinds of mounts that the sandbox's process 1 makes (see vm/guest/box/box_mounts.h). */
#define BOX_BIND "bind"
#define BOX_LAYER_PACKAGES "packages"
#define BOX_LAYER_OPTIONAL                                                                         \
    "optional" /* skipped if it would have to be copied instead of mounted                         \
                */
#define BOX_LAYER_MOUNT "mount"
/* Names a file that lists the paths to hide. Each entry is one of the letters below, a path and a
 * NUL. */
#define BOX_WITHHOLD "withhold"
#define BOX_WITHHOLD_COVER 'c' /* mount an empty, read-only file or folder over it */
#define BOX_WITHHOLD_EMPTY 'e'
#define BOX_WITHHOLD_REMOVE 'r'

#define BOX_LAYER_MOVED "moved"  /* created in BOX_LAYERS once a layer has been renamed */
#define BOX_LIMITS_FILE "limits" /* in the job's folder; says how each limit is enforced */
#define BOX_PROXY_FILE "proxy"   /* a file in BOX_JOB: "PORT user:password" */

/* The oom_score_adj of the sandbox's own processes, and of the commands that it runs. */
#define SANDBOX_OOM_SCORE 500
#define COMMAND_OOM_SCORE "1000"

/* An environment variable that is set if the network rules allow at least one host. Its value is
 * passed to box_connects_start. */
#define BOX_NETWORK "NETWORK"
