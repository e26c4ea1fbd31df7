/* Selects the files that grep searches, from its "glob" and "type" arguments. */
#pragma once
#include "base/json.h"

struct file_filter {
    struct list included, excluded, of_type; /* patterns */
};

/* Release the filter after a failure too. */
int file_filter_init(struct file_filter *filter, const cJSON *arguments, struct error *err);
/* `folder` is where the search started, and `path` is inside it. */
bool file_filter_passes(const struct file_filter *filter, const char *folder, const char *path);
void file_filter_release(struct file_filter *filter);
