/* Files that a message names as @PATH, or as @"PATH" if the path has a space. `folder` is where
 * relative paths start. */
#pragma once
#include "base/json.h"

/* Adds the mentions that could replace `word`, which is an unfinished one. */
void mentions_complete(const char *folder, const char *word, struct list *choices);
/* Returns the unfinished mention at the end of `before`, or NULL. */
const char *mentions_unfinished(const char *before);
/* A terminal pastes the path of a file that is dropped on it. Returns a mention if the paste is the
 * path of an image, or NULL. */
char *mentions_from_drop(const char *paste);

struct attachments {
    cJSON *params;     /* of the message, which get its images; borrowed */
    struct buf text;   /* to add to the message */
    struct list names; /* of all that were attached */
};

/* Attaches each image that `typed` mentions, and each text file from outside `project`, which may
 * be NULL. The job has the project's own files already, unless they are withheld from it. */
int mentions_attach(const char *folder, const char *project, const char *typed,
                    struct attachments *attachments, struct error *err);
void attachments_release(struct attachments *attachments);
