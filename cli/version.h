/* The output of --version. */
#pragma once

/* Prints the version of reins on the first line, and then each library as "name version". */
void version_print(void);
