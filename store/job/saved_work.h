/* Work that is not in the overlay, and the patches that hold it. A "saved" event has a "source" and
 * "items", each {"kind", "what"} and, if there is a patch, {"blob", "size"}. Its items replace the
 * earlier ones from that source in this round. */
#pragma once
#include "overlay/overlay.h"

enum saved_kind {
    SAVED_GIT_WORK,    /* a stash, a branch or a worktree */
    SAVED_IGNORED,     /* new files that git ignores */
    SAVED_UNDONE,      /* no patch: the workspace undoes the user's own commits */
    SAVED_STORED_FORM, /* no patch: a filtered file was checked out as git stores it */
    SAVED_CUT_OFF,     /* files of the base that were still being written */
    SAVED_NEW_FILES,   /* new files that were still being written, such as a server's log */
    SAVED_CONFLICT,    /* changes that conflicted with the folder at a `send` */
    SAVED_OVERTAKEN,   /* changes that conflicted with a push to the job's branch */
    SAVED_UNKNOWN,     /* no patch: a VM was lost that may have had work */
    SAVED_KINDS,
};

struct saved_item {
    enum saved_kind kind;
    char *source, *what;
    struct entry patch; /* its mode is 0 if there is no patch; its path is not set */
    bool is_from_earlier_round;
};

struct saved_work {
    struct saved_item *items;
    size_t count;
};

/* Returns SAVED_KINDS for an unknown name. */
enum saved_kind saved_kind_parse(const char *name);
cJSON *saved_event_new(const char *source);
/* `patch` may be NULL. */
void saved_event_add(cJSON *event, enum saved_kind kind, const char *what,
                     const struct entry *patch);
/* Stores the overlay as a patch, and adds an item whose "what" lists its paths. Blocks. */
int saved_event_add_overlay(cJSON *event, enum saved_kind kind, const struct overlay *overlay,
                            struct blobs *blobs, struct error *err);

void saved_work_fold(struct saved_work *work, const cJSON *event);
/* Returns an event that passes a subagent's items of this round to its parent, or NULL if there are
 * none. */
cJSON *saved_work_for_parent(const struct saved_work *work);
void saved_work_begin_round(struct saved_work *work);
/* Returns the patches, under the file names that an export gives them. */
struct tree *saved_work_files(const struct saved_work *work);
/* Adds a sentence for each item that a user should know of. */
void saved_work_warn(const struct saved_work *work, struct list *warnings);
/* Whether this round has left work outside the overlay. */
bool saved_work_is_missed(const struct saved_work *work);
void saved_work_release(struct saved_work *work);
