/* Works out a rewound job's files. It starts from the files as they were, and makes each later edit
 * of a person again on top of them: those that came with a new base, and those from a terminal. */
#pragma once
#include "store/job/state.h"

/* The events from `first` to `last` change the files on a person's behalf. */
struct person_edit {
    int64_t first, last;
};

struct person_edits {
    struct person_edit *items;
    size_t count;
};

/* Call it for each logged event, in order. */
void person_edits_add(struct person_edits *edits, const struct event *event);

struct rewound_files {
    struct view view; /* on the job's current base */
    /* Files in which a person's edit overlaps the undone work. They stay as the person left them.
     */
    struct list conflicts;
    bool has_edits;
};

/* Folds the log from the cursor to its end into `state`. The files are rewound to that cursor. */
int rewind_files(struct store *store, const char *key, const struct person_edits *edits,
                 struct job_state *state, struct log_cursor *cursor, struct rewound_files *files,
                 struct error *err);
void rewound_files_release(struct rewound_files *files);
