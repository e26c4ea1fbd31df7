/* Where things are inside a bubblewrap box. */
#pragma once

/* Files in /etc. The first two are formats, for the box's user id. */
#define BOX_PASSWD "root:x:0:0::/:/bin/false\nagent::%u:%u::" BOX_HOME ":/bin/sh\n"
#define BOX_GROUP "root:x:0:\nagent:x:%u:\n"
#define BOX_HOSTS "127.0.0.1 localhost box\n::1 localhost\n"

#define BOX_WORKSPACE "/workspace"
#define BOX_MEMORIES "/memories"
#define BOX_SKILLS "/skills"
#define BOX_HOME "/home/agent"
#define BOX_JOB "/run/reins/job"
#define BOX_KIT "/run/reins/kit" /* sshd's settings and keys */
#define BOX_BIN "/run/reins/bin"
#define BOX_LOWER "/run/reins/lower"
#define BOX_LAYERS "/run/reins/layers"
#define BOX_ABOVE "/run/reins/above" /* the folders above the project, if their path is taken */
#define BOX_DISK "/run/reins/disk"   /* with a limit on the disk, all that is writable */
#define BOX_DISK_FOLDER "mounted"    /* the same, in the box's folder outside */
#define BOX_READY "reins-box: ready\n"

/* Each folder that a box can write: its name on the box's disk, and where it is shown. */
static const struct {
    const char *name, *target;
} box_writable[] = {{"workspace", BOX_WORKSPACE}, {"home", BOX_HOME},    {"tmp", "/tmp"},
                    {"var-tmp", "/var/tmp"},      {"job", BOX_JOB},      {"layers", BOX_LAYERS},
                    {"memories", BOX_MEMORIES},   {"skills", BOX_SKILLS}};

/* The kinds of mounts that process 1 makes. */
#define BOX_BIND "bind"
#define BOX_LAYER_PACKAGES "packages"
#define BOX_LAYER_OPTIONAL "optional" /* left out where it would have to be copied */
#define BOX_LAYER_MOUNT "mount"
/* It names a file of orders, each one of these letters, a path and a NUL. */
#define BOX_WITHHOLD "withhold"
#define BOX_WITHHOLD_COVER 'c' /* with an empty, read-only file or folder */
#define BOX_WITHHOLD_EMPTY 'e'
#define BOX_WITHHOLD_REMOVE 'r'

#define BOX_LAYER_MOVED "moved"  /* a file in BOX_LAYERS, once a layer has been renamed */
#define BOX_LIMITS_FILE "limits" /* a file in the job's folder: which limits hold, and how */
#define BOX_PROXY_FILE "proxy"   /* a file in BOX_JOB: "PORT user:password" */

/* The oom_score_adj of a sandbox's own processes, and of its commands. */
#define SANDBOX_OOM_SCORE 500
#define COMMAND_OOM_SCORE "1000"

/* A variable that is set if the box may reach any host; its value is for box_connects_start. */
#define BOX_NETWORK "NETWORK"
