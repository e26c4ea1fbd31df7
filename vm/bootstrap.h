/* Turns a stream to a shell into a stream to the job's guest, uploading the guest if the VM lacks
 * it. All of it blocks, for a worker. */
#pragma once
#include "base/strlist.h"
#include "vm/embedded_guests.h"
#include "vm/stream.h"

/* Paths on the VM. In `root`, and only there, the shell expands $UID. */
struct guest_place {
    const char *root;      /* holds the guest, and by default each job's folder */
    const char *name;      /* of the job's folder under root */
    const char *folder;    /* NULL: root/name */
    const char *workspace; /* NULL: in the job's folder */
    bool has_top;          /* the machine is the job's own, so /memories and /skills can be too */
    bool has_cache;        /* the guest keeps base files in root/cache, for the host's later jobs */
    bool has_box;          /* the guest runs under bubblewrap, which also shows it `mounts` */
    struct list mounts;
    const char *limits; /* from box_limits_wanted, for a box or a container; else NULL */
};

struct guest_welcome {
    char *instance; /* another one means that the guest, and all it knew, was lost */
    char *workspace;
    char *memory_root; /* the folder that has "memories" and "skills" */
};

int bootstrap(struct stream *stream, const struct guest_place *place, uint32_t epoch,
              double orphan_s, const struct timeout *timeout, struct guest_welcome *welcome,
              struct error *err);
/* Tells the guest to end its processes and remove its folder, and waits until it has. */
int bootstrap_destroy(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                      struct error *err);
/* Tells the guest to end its processes and empty the workspace, and waits until it has. */
int bootstrap_clear(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                    struct error *err);
void guest_welcome_release(struct guest_welcome *welcome);
