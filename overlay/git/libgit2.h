#pragma once
#include <git2.h>

#include "base/error.h"

/* Call before any use of libgit2. Starting it is slow, so commands that can do without it do. */
void libgit_start(void);
/* Fills `err` from libgit2's last error, and gives -1. */
int libgit_error(struct error *err, const char *doing);
