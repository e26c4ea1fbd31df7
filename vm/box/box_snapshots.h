/* The snapshots of a host's bubblewrap sandboxes. Also compiled into the guest.
 *
 * A snapshot is a chain of layers that are never written again. A layer has what one sandbox wrote
 * on top of the snapshot that it started from. In the `store` folder:
 *
 *   ID/files/KEY       an overlayfs layer for each of the sandbox's writable folders
 *   ID/files/KEY.full  exists if that layer is a whole copy, which hides the layers below
 *   ID/info            a struct box_layer_info; its mtime is when the files were last verified
 *   ID/ref             contains the ID
 *   ID/parent          a hard link to the "ref" of the layer below, or an empty file
 *   names/NAME         a hard link to the "ref" of the snapshot's top layer
 *
 * A sandbox's own folder has a "parent" too. The link count of "ref" thus says who needs a layer,
 * and stays right whichever process is killed. Nothing is synced to the disk. Instead the files are
 * verified before they are used. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"
#include "vm/box/box_tree.h"
#include "vm/snapshot.h"

#define BOX_LAYER_FILES "files"
#define BOX_LAYER_FULL ".full"
#define MAX_BOX_LAYERS 64

struct box_layer_info {
    struct box_tree_size size;
    uint32_t kind;  /* an enum snapshot_kind */
    uint32_t depth; /* the number of layers in its chain */
};

/* Reads the info of the layer in the folder `path`. */
int box_layer_read_info(int parent, const char *path, struct box_layer_info *info);
/* Returns the KEY for a writable folder, given its path in the sandbox's folder. */
char *box_layer_key(const char *upper);

/* Each function takes `box`, a descriptor of the sandbox's own folder on the host. */

/* Makes the sandbox depend on the snapshot, or on none if `name` is NULL, and appends the paths of
 * its layers, highest first. Fails with ERR_NOT_FOUND if the snapshot is missing or damaged. */
int box_snapshot_use(const char *store, const char *name, int box, struct list *layers,
                     struct error *err);
/* Notes the writable folders that a snapshot is to have, relative to `box`. Until then the sandbox
 * cannot be saved. */
int box_snapshot_allow(int box, const struct list *uppers, struct error *err);
/* Saves a sandbox. With `ends_vm` it must have been stopped. `disk` has the writable folders: it is
 * `box`, or a file system of its own. Fails with ERR_GONE if the sandbox cannot be saved. */
int box_snapshot_save(const char *store, int box, int disk, struct vm_snapshot *snapshot,
                      struct error *err);
/* Call this before removing a stopped sandbox's files. It waits for any copy of them to finish. */
void box_snapshot_release(const char *store, int box);

/* The layers are removed once no sandbox and no other snapshot needs them. */
int box_snapshot_delete(const char *store, const char *name, struct error *err);
/* Removes the layers that a killed process has left. */
void box_snapshots_sweep(const char *store);
