/* Tests whether this machine can start the VMs that the config's agents use. VMs on other hosts are
 * left out, and so is whatever depends on a project or on a VM's own settings. */
#pragma once
#include <stdatomic.h>

#include "config/config.h"

/* Blocks. It does not use the store, and keeps its files in a folder of its own below `state`. */
int machine_probe(const struct config *config, const char *state, const atomic_bool *cancelled,
                  struct error *err);
