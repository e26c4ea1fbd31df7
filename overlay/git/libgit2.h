/* Initializes libgit2 on demand, and converts its errors. */
#pragma once
#include <git2.h>

#include "base/error.h"

/* Call this before any use of libgit2. Initializing it is slow, so that is not done at startup. */
void libgit2_start(void);
/* Fills `err` with "cannot `doing`" and libgit2's last error. Returns -1. */
int libgit2_error(struct error *err, const char *doing);
