/* What git's ignore rules and attributes say about the paths of a view, without running git. All
 * calls block, and are quickest for paths in sorted order. */
#pragma once
#include "base/ignore.h"
#include "base/map.h"
#include "overlay/view.h"

struct git_rules {
    struct view view;          /* borrowed */
    const cJSON *repositories; /* as a snapshot describes them, or NULL */
    struct blobs *blobs;
    struct map texts; /* of the rule files read so far */
    char *folder;     /* the one that the rest is for */
    struct ignore ignored, filtered;
    struct list filters; /* for each rule of `filtered`, a name or "" */
    struct map macros;   /* those that set or unset the filter */
};

/* Reads the rules that hold for `path`, which the next two then take. */
int git_rules_seek(struct git_rules *rules, const char *path, struct error *err);
bool git_rules_ignore(const struct git_rules *rules, const char *path);
/* The name in its "filter" attribute, or NULL. */
const char *git_rules_filter(const struct git_rules *rules, const char *path);
void git_rules_release(struct git_rules *rules);

/* Guesses from the name, since a checkout without the filter has nothing else. */
bool git_filter_encrypts(const char *name);
