/* Finds the user's folders that a local sandbox gets as copy-on-write layers: the project's
 * dependencies, mounts inside the project, and the toolchains' caches. */
#pragma once
#include "vm/driver.h"

/* The stand-in for the project's parent folders, relative to the sandbox's folder on the host. */
#define LAYERS_HOIST "layers/above"
#define LAYERS_HOIST_TREE LAYERS_HOIST "/tree"

struct layer {
    const char *kind;  /* one of the BOX_LAYER_ kinds */
    char *source;      /* the path on this machine */
    char *target;      /* the path in the sandbox */
    char *alias;       /* a second path in the sandbox, or NULL */
    char *mount_point; /* `target`, relative to the sandbox's folder on the host */
    char *storage;     /* where the job's changes go, relative to the same folder */
    char *dependency;  /* its entry in vm_spec.dependencies, or NULL */
    bool is_hoisted;   /* it is in a parent folder of the project */
};

struct layers {
    struct layer *items;
    size_t count;
    /* The sandbox's path of the highest folder that has a hoisted dependency, or NULL. */
    char *hoist_root;
    char *project_path;    /* the project's path relative to `hoist_root` */
    struct list mounts;    /* the VM's other mounts, which are read-only */
    struct list excluded;  /* workspace paths whose changes are not the job's work */
    struct list caches;    /* the sources of the layers that are caches */
    struct list variables; /* NAME=value pairs that the layers need */
};

void layers_find(const struct vm_spec *spec, struct layers *layers);
/* Removes every layer, and leaves only the read-only `mounts`. */
void layers_keep_only_mounts(struct layers *layers);
void layers_release(struct layers *layers);
bool layer_is_node_modules(const struct layer *layer);
/* Returns true if a folder can be mounted at this path without covering one that the sandbox
 * needs. */
bool layers_path_is_free(const char *path);
/* Fills an empty folder with symlinks to the packages of all hoisted node_modules. If several have
 * the same package, the one nearest to the project wins. */
int layers_link_packages(const struct layers *layers, int folder);
