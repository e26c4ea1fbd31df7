/* Takes an ended job's files and conversation back to just before a message from a person. The log
 * keeps what is undone, and gets a "rewind" event that has all that its fold needs:
 *
 *   "before", "text"      the seq and the start of the message; "by" is who asked
 *   "files", "conflicts"  the paths that were put back, and those that could not be
 *   "keep", "entries"     how many entries of the conversation stay, and those that follow them,
 *                         which a compaction had removed or changed
 *   "changes", "unseen"   as in a "changes" event
 *   "needs_task"          the task was undone, so the next message takes its place
 *   "fresh_vms"           the VMs that only the undone work has used
 *
 * Its other members are parts of the state as it was. An "end" event follows it. */
#pragma once
#include "store/job/state.h"

struct rewind_request {
    const char *key;
    int64_t before; /* the seq of the message, or 0 for the last one */
    const char *by; /* the server's user, or NULL */
};

/* Blocks. Returns {"before", "text", "images", "messages", "files", "conflicts"}, where "messages"
 * counts the person's messages that were removed; or NULL. */
cJSON *rewind_job(struct store *store, const struct rewind_request *request, struct error *err);
