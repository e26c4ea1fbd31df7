/* Evaluates git's ignore rules and "filter" attributes for the paths of a view, without running
 * git. All calls block, and are fastest for paths in sorted order. */
#pragma once
#include "base/ignore.h"
#include "base/map.h"
#include "overlay/view.h"

struct git_rules {
    struct view view;          /* borrowed */
    const cJSON *repositories; /* as a snapshot describes them, or NULL */
    struct blobs *blobs;
    struct map texts; /* the rule files read so far, by path */
    char *folder;     /* the folder that the fields below are for */
    struct ignore ignored, filtered;
    struct list filters; /* for each rule of `filtered`, a name or "" */
    struct map macros;   /* attribute macros that set or unset the filter */
};

/* Loads the rules that apply to `path`. Call it before the next two functions. */
int git_rules_seek(struct git_rules *rules, const char *path, struct error *err);
bool git_rules_ignore(const struct git_rules *rules, const char *path);
/* Returns the value of the path's "filter" attribute, or NULL. */
const char *git_rules_filter(const struct git_rules *rules, const char *path);
void git_rules_release(struct git_rules *rules);

/* Guesses whether a filter encrypts files. Only its name is known in a checkout that has not
 * configured it. */
bool git_filter_encrypts(const char *name);
