/* Gives a driver the files from which a task's image is built. */
#pragma once
#include "vm/driver.h"

/* A vm_spec's `write_build_files`, whose `store` is a struct store. */
int build_files_write(const struct vm_spec *spec, const char *folder, struct error *err);
