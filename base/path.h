/* Operations on paths as byte strings. Nothing here touches the disk. The caller frees a result
 * that is not const. */
#pragma once
#include "base/buf.h"

/* Returns just `name` if it is absolute or `folder` is empty. */
char *path_join(const char *folder, const char *name);
/* Expands "~/", resolves a relative path against `folder` (NULL for the working directory), and
 * drops "." components. */
char *path_absolute(const char *folder, const char *path);
/* Lowers ASCII letters in place, as git does for core.ignoreCase. Returns `path`. */
char *path_fold_case(char *path);
/* Returns the path of `name` in the folder that an XDG variable names. If the variable is not set,
 * the folder is `fallback` under $HOME. */
char *path_in_home(const char *variable, const char *fallback, const char *name);
/* Drops each "." and repeated slash, and each ".." together with the name before it. */
char *path_tidy(const char *path);
const char *path_name(const char *path);
/* Returns "" for a bare name, and "/" for "/a". */
char *path_parent(const char *path);
/* Returns the rest of `path` after `folder` ("" for the folder itself), or NULL if it is
 * outside. */
const char *path_inside(const char *path, const char *folder);
/* Whether some file system would take this name for ".git". */
bool path_is_git_name(const char *name, size_t size);
/* Returns the reason why `path` cannot name a file in a project, or NULL if it can. */
const char *path_problem(const char *path);
/* Adds prefix + path as git shows it: in quotes, with C escapes, unless it is plain ASCII. */
void path_quote(struct buf *out, const char *prefix, const char *path);
