/* Embeds files in the binary at build time. */
#pragma once

/* Links a file into the binary as name[], followed by a NUL; name##_end marks its end.
 * The Makefile finds these files in the preprocessed source, and rebuilds when one changes. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name "_end:\n.byte 0\n"    \
            ".popsection\n");                                                                      \
    extern __attribute__((visibility("hidden"))) const char name[], name##_end[] /* NOLINT */
