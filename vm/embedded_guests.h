/* The guests that are embedded: this machine's kind, and arm64 if it was built too. */
#pragma once
#include "base/buf.h"

struct guest_program {
    char system[80]; /* as `uname -sm` prints it */
    char name[32];   /* its file's name on a VM */
    struct buf bytes;
};

/* Counts from this machine's own kind; NULL after the last. */
const struct guest_program *guest_program_at(size_t index);

/* The guest for this machine's own kind, and the name that it goes by on a VM. */
struct buf guest_program(void);
const char *guest_name(void);
