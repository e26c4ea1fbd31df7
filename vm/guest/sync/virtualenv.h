/* Recognizes Python virtual environments in the workspace, which are not part of a job's work.
 * Each function takes an open folder. */
#pragma once
#include <stdbool.h>

bool virtualenv_exists(int folder);
/* Returns true if the folder contains nothing but the environment. */
bool virtualenv_fills_folder(int folder);
/* Creates a .gitignore, as Python 3.13 and uv do, so that `git add -A` skips the environment too.
 * Unless `fills_folder` is true, it ignores only the environment's own files. Returns -1 on
 * failure, which includes a .gitignore that already exists. */
int virtualenv_write_gitignore(int folder, bool fills_folder);
