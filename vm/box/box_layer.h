/* What the files that implement box_snapshots.h share. `store` is a descriptor of its folder. */
#pragma once
#include "vm/box/box_snapshots.h"

#define LAYER_REF "ref"
#define LAYER_PARENT "parent"
#define LAYER_INFO "info"
#define SNAPSHOT_NAMES "names"
/* In a sandbox's folder: the list of box_snapshot_allow. A process that copies the sandbox holds a
 * shared lock on it, and one that moves or removes the sandbox's files deletes it first. */
#define UPPERS_FILE "uppers"

struct layer_id {
    char text[17]; /* empty for no layer */
};

int layer_open_folder(int parent, const char *path);
/* Opens the store's folder, which is created if necessary. */
int layer_open_store(const char *path, struct error *err);
/* Reads the ID in a "ref", a "parent" or a name. */
int layer_read_id(int folder, const char *name, struct layer_id *id);
/* Removes the layer unless something links to it, and then tries the layer below. */
void layer_remove_if_unused(int store, const char *id);
/* Deletes a "parent" or a name, and every layer that nobody needs after that. */
int layer_drop(int store, int folder, const char *name);
/* Opens and locks the sandbox's UPPERS_FILE, or returns -1 if it has been deleted. */
int layer_lock_uppers(int box, int operation);
