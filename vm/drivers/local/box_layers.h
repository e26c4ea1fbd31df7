/* The user's folders that a local box gets as copy-on-write layers: the project's dependencies,
 * mounts that lie inside the project, and the toolchains' caches. */
#pragma once
#include "vm/driver.h"

/* In the box's folder: what stands for the folders above the project. */
#define LAYERS_ABOVE "layers/above"
#define LAYERS_ABOVE_TREE LAYERS_ABOVE "/tree"

struct layer {
    const char *kind;  /* a BOX_LAYER_ name */
    char *source;      /* on this machine */
    char *target;      /* in the box */
    char *alias;       /* a second path in the box, or NULL */
    char *mount_point; /* `target`, from the box's folder */
    char *storage;     /* what the job writes, from the box's folder */
    char *dependency;  /* its entry in the spec, or NULL */
    bool is_hoisted;   /* it lies above the project */
};

struct layers {
    struct layer *items;
    size_t count;
    char *above;          /* in the box: the highest folder with a hoisted dependency, or NULL */
    char *below;          /* the way from there to the project */
    struct list mounts;   /* the VM's other mounts, which are read-only */
    struct list excluded; /* workspace paths that are not the job's work */
    struct list caches;   /* the sources that are caches */
    struct list variables;
};

void layers_find(const struct vm_spec *spec, struct layers *layers);
void layers_release(struct layers *layers);
bool layer_is_node_modules(const struct layer *layer);
/* Whether the box can show a folder at this path without covering one of its own. */
bool layers_path_is_free(const char *path);
/* Fills an empty folder with links to the packages of all hoisted node_modules, nearest first. */
int layers_link_packages(const struct layers *layers, int folder);
