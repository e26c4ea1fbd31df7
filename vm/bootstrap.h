/* Starts the guest on a VM. Given a stream to a shell there, it uploads the guest program if it is
 * missing, runs it and exchanges greetings. The stream then carries the frames of protocol.h. These
 * functions block, so they run on a worker thread. */
#pragma once
#include "base/strlist.h"
#include "vm/guest_program.h"
#include "vm/stream.h"

/* Where and how to run the guest. All paths are on the VM. The shell expands $UID in `root`
 * only. */
struct guest_options {
    /* The stream leads to the guest's relay instead of a shell, so the other fields are unused. */
    bool is_started;
    const char *root;      /* holds the guest program and, by default, each job's folder */
    const char *name;      /* the name of the job's folder in `root` */
    const char *folder;    /* the job's folder; NULL means root/name */
    const char *workspace; /* NULL means "workspace" in the job's folder */
    /* The job has the machine to itself, so the guest may use /memories and /skills. */
    bool owns_machine;
    /* The guest caches base files in root/cache for later jobs on the same host. */
    bool has_cache;
    /* The guest runs in a bubblewrap sandbox, with these options of vm/guest/box/host_box.h. */
    const struct list *box;
    /* The result of box_limits_format for a sandbox or a container, otherwise NULL. */
    const char *limits;
};

/* What the guest reports about itself when a connection opens. */
struct guest_welcome {
    /* A random id of the guest process. If it changes, the guest has lost its state. */
    char *instance;
    char *workspace;
    char *memory_root; /* the folder that contains "memories" and "skills" */
};

/* Starts the guest or reconnects to it. It cleans up after `orphan_s` seconds without a server, and
 * refuses an `epoch` lower than the last one. Release `welcome` even after a failure. */
int bootstrap(struct stream *stream, const struct guest_options *options, uint32_t epoch,
              double orphan_s, const struct timeout *timeout, struct guest_welcome *welcome,
              struct error *err);
/* Runs one of the commands of vm/guest/box/host_commands.c instead, and appends its answer. */
int bootstrap_run(struct stream *stream, const struct guest_options *options,
                  const struct list *command, const struct timeout *timeout, struct buf *answer,
                  struct error *err);
/* Tells the guest to kill its processes and remove its folder, and waits until it has. */
int bootstrap_destroy(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                      struct error *err);
/* Tells the guest to kill its processes and empty the workspace, and waits until it has. */
int bootstrap_clear(struct stream *stream, uint32_t epoch, const struct timeout *timeout,
                    struct error *err);
void guest_welcome_release(struct guest_welcome *welcome);
