/* The guest programs that are embedded in the binary: one for this machine's architecture, and one
 * for arm64 if a cross compiler was available. */
#pragma once
#include "base/buf.h"

struct guest_program {
    char system[80]; /* as `uname -sm` prints it */
    char name[32];   /* the file name on a VM, which contains a hash of the program */
    struct buf bytes;
};

/* Returns NULL past the last one. Index 0 is for this machine's architecture. */
const struct guest_program *guest_program_at(size_t index);

/* Return the bytes (borrowed) and the file name of the guest for this machine's architecture. */
struct buf guest_program(void);
const char *guest_program_name(void);
