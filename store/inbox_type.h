/* The types of the messages in a job's inbox. Their stored names are in inbox_type.c and below. */
#pragma once
#include "base/json.h"

enum inbox_type {
    INBOX_SEND,   /* its text is a person's message for the model */
    INBOX_CANCEL, /* ends the job; the text is the reason, or empty */
    INBOX_RESUME, /* only puts a parked job back in the queue */
    INBOX_RETRY,  /* starts an ended job again; its text is the new spec */
    INBOX_ANSWER, /* approves or denies a call; see store/job/approval.h */
    INBOX_USD,    /* its text is the job's new limit in dollars */
    /* Comes just before an INBOX_SEND, and makes an ended job continue on a folder as it is now.
     * Its text is JSON. The new base is "project" (a folder, with its "include") or "tree" (an
     * upload, with the other fields that an upload puts in a spec). "applied" lists, as
     * tree_to_json does, the job's version of each file when it was last applied to that folder. */
    INBOX_REBASE,
    /* Attaches a terminal from another process to a running job. Its text is {"socket", "vm"},
     * where the socket is a name in the state folder's TERMINAL_SOCKET_FOLDER. */
    INBOX_ATTACH,
    INBOX_SETTINGS,    /* its text is a change; see store/job/settings.h */
    INBOX_SEND_IMAGES, /* like INBOX_SEND, but its text is {"text", "images"?, "rubric"?} */
    INBOX_MODEL,       /* its text is the name of the model to continue with */
    INBOX_COMPACT,     /* its text says what the summary should keep, and may be empty */
    INBOX_REGRADE,     /* its text is a spec, whose grader the trial is to take */
    INBOX_CLIENT,      /* its text is the data of a "client" event */
    INBOX_THREAD,      /* its text is the data of a "thread" event */
    INBOX_UNKNOWN,
};

/* For SQL text. */
#define SQL_INBOX_SEND "'send'"
#define SQL_INBOX_SEND_IMAGES "'images'"
#define SQL_INBOX_ANSWER "'answer'"
#define SQL_INBOX_CANCEL "'cancel'"

const char *inbox_type_name(enum inbox_type type);
/* Whether such a message makes a job that has ended run again. */
bool inbox_type_gives_work(enum inbox_type type);
/* Returns the type of a message that store_inbox_list has listed. */
enum inbox_type inbox_type_of(const cJSON *message);
