/* What the history_*.c files share. */
#pragma once
#include "base/map.h"
#include "overlay/git/history.h"
#include "overlay/git/history_source.h"

enum history_outcome {
    HISTORY_PACKED,
    HISTORY_HIDDEN,         /* some commit has a hidden path */
    HISTORY_TOO_LARGE,      /* over 1 GiB */
    HISTORY_SECRET_MESSAGE, /* a commit or tag message has a known secret */
};

/* One history_open of one repository. */
struct history_task {
    const struct history_request *request;
    struct git git;
    const char *commit;
    bool drops_later_tags, is_submodule;
    /* The repository's path in the project. The `hide` patterns start at the project. */
    const char *path;
    const char *folder; /* the repository's folder in the cache */
    int folder_fd;
    /* The rest is set only while the folder is locked. */
    struct history_source source;
    cJSON *entries; /* an array of the folder's entries; see history_cache.h */
};
