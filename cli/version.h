#pragma once

/* For --version: our own on the first line, then each library's, as "name version". */
void version_print(void);
