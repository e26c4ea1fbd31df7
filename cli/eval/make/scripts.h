/* The shell scripts of a task that is made from a commit. */
#pragma once
#include "cli/eval/make/commits.h"
#include "cli/eval/make/file_kinds.h"

/* Whether the command has {tests} or {test_dirs}. */
bool scripts_check_names_tests(const char *check);
/* The grader. It gives all tests the state that they have in the commit, and runs the check. */
char *scripts_grader(const struct changes *changes, const struct file_kinds *kinds,
                     const char *check);
/* The part of the solution that copying files cannot do. Returns NULL if there is none. */
char *scripts_solution(const struct changes *changes, const struct file_kinds *kinds);
