/* Prints an overlay, for `diff` and `overlay diff`. */
#pragma once
#include "cli/command.h"
#include "overlay/overlay.h"

/* Prints the patch or, with --stat, a line for each file. Returns the exit code, or -1. */
int diff_print(const struct arguments *arguments, const struct overlay *overlay,
               struct blobs *blobs, struct error *err);
