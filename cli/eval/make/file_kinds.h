/* Tells a commit's tests from its code, by their paths. */
#pragma once
#include "base/ignore.h"

enum file_kind {
    FILE_TEST,     /* hidden from the job, and named to the check */
    FILE_FIXTURE,  /* hidden too, but not something to run */
    FILE_DOCUMENT, /* part of the solution, but not enough for a task */
    FILE_CODE,
};

struct file_kinds {
    struct ignore tests, fixtures, documents;
    struct list hidden_patterns; /* those of the tests and the fixtures, as git reads them */
};

/* The patterns are like those of .gitignore, with {a,b} too. An empty list gives the defaults. */
void file_kinds_init(struct file_kinds *kinds, const struct list *tests,
                     const struct list *fixtures);
enum file_kind file_kind_of(const struct file_kinds *kinds, const char *path);
void file_kinds_release(struct file_kinds *kinds);

static inline bool file_kind_is_hidden(enum file_kind kind)
{
    return kind == FILE_TEST || kind == FILE_FIXTURE;
}
