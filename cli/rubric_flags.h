/* --rubric and --iterations. */
#pragma once
#include "cli/command.h"

#define RUBRIC_FLAGS                                                                               \
    {"--rubric", "FILE", "a grader must find that the work meets the criteria in this file"},      \
    {                                                                                              \
        "--iterations", "N", "how often the work may be graded (default: 3)"                       \
    }

/* Adds "rubric", if the flags give one. */
int rubric_flags_add(cJSON *params, const struct arguments *arguments, struct error *err);
