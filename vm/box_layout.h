/* Where things are inside a bubblewrap box. */
#pragma once

#define BOX_WORKSPACE "/workspace"
#define BOX_HOME "/home/agent"
#define BOX_JOB "/run/reins/job"
#define BOX_KIT "/run/reins/kit" /* sshd's settings and keys */
#define BOX_BIN "/run/reins/bin"
#define BOX_LOWER "/run/reins/lower"
#define BOX_LAYERS "/run/reins/layers"
#define BOX_READY "reins-box: ready\n"
