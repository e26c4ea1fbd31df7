/* A job's state is what its log says: this folds the events, in order, into it. A running job, a
 * resumed one, a fork and an export all get their state this one way. docs/jobs.md lists the
 * events. */
#pragma once
#include "base/map.h"
#include "overlay/view.h"
#include "store/job/conversation.h"
#include "store/job/recovery_state.h"
#include "store/job/saved_work.h"
#include "store/job/usage.h"
#include "store/memory/view.h"
#include "store/store.h"

#define MAX_CYCLE 3
/* How a warning begins that a later "publish" event takes back. */
#define NOT_PUBLISHED "not published: "
/* How a warning begins that the next round takes back. */
#define SCAN_FAILED "the last scan of the VM failed"

/* How far the VM that a job last used for one entry of the config was in step. */
struct vm_sync_state {
    char *name, *lease;
    struct tree *synced, *drift;
    bool has_drift;
    bool is_news; /* it replaced another, and the model has not been told */
    /* As of its last call. */
    bool git_used, is_busy;
    struct list writing;
};

/* A base that the job has left for a newer one. */
struct earlier_base {
    struct hash tree;
    char *commit;
    struct tree *changes, *applied; /* the job's last, and those in the folder's receipt */
};

struct job_state {
    cJSON *spec, *prompt, *base;
    char *model, *model_name; /* the entry in use, and the provider's name for it */
    enum job_status status;
    char *reason; /* for the status, or NULL */
    bool ended_by_budget;
    bool wrote_stars; /* a call has had what may be a redacted secret */
    struct view view;
    struct tree *outside; /* as in a struct project_files */
    /* The changes as they were at each "end" on this base, oldest first. */
    struct tree **rounds;
    size_t round_count;
    struct earlier_base *earlier_bases; /* oldest first */
    size_t earlier_base_count;
    struct tree *saved;   /* patches of work that is not in the overlay, by file name */
    struct tree *flagged; /* changed files as they were when a secret was found in them */
    struct map unstaged;  /* new files that no command on a VM made, so git has not seen them */
    struct list left_out, refused, roots, warnings;
    struct map vms;       /* entry to struct vm_sync_state */
    struct map processes; /* a background command's id to its VM's entry */
    struct map exited;    /* those whose exit the model was told */
    struct saved_work saved_work;
    struct list dropped;        /* as dropped.h describes them */
    struct list dropped_untold; /* those that no call's result has named */
    bool was_told_of_lost_work; /* since the last message from a person */
    /* A file tool has changed a .gitignore since a VM last decided what git would commit. */
    bool has_new_ignore_rules;
    struct tree *before_new_rules; /* the changes as they were until then */
    /* Files that a person has changed since the model read them, as they were before. */
    struct tree *unseen;
    struct list notes; /* for the model, before its next request */
    /* What the model has been told since its prompt, and that no compaction has removed. */
    struct list instructions_given; /* their ids */
    char *date;
    cJSON *rebase;        /* a INBOX_REBASE that is yet to be carried out */
    struct versions seen; /* of the files in memory */
    struct list tops;     /* where its VMs have had those, other than at / */

    /* With subagents. */
    struct map subagents;             /* the numbers of those that have answered */
    cJSON *relayed, *answer_to_relay; /* a question of one of them, and the last answer to such */
    char *tried;                      /* the key of the try that was kept */
    size_t tried_turns;
    /* As one. */
    struct tree *handed; /* the parent's changes, as it last got them */
    uint32_t handed_number;
    struct usage usage_since_handed;

    struct conversation conversation;
    size_t shed;     /* a running job has let go of the turns before this entry; see rereading.c */
    size_t rewrites; /* of the conversation, or of how it is written */
    cJSON *turn;     /* the last reply, while it has calls without results */
    uint32_t calls;  /* how many were made before that reply */
    struct map call_ids;
    struct list steers; /* sent, and not yet in the conversation */
    int64_t inbox_done;
    char *answer, *plan;
    bool finished, declined, needs_nudge, check_passed;
    unsigned checks_failed, cut_in_row;
    char *decline_reason; /* the provider's explanation, or NULL */
    char *non_answer;     /* what was wrong with the last reply, or NULL */
    unsigned non_answers; /* since the last call or a person's message */
    enum { PROOF_NONE, PROOF_PASSED, PROOF_STALE } proof; /* of the files as they are now */
    struct list check_commands;                           /* of the last check */
    cJSON *published;                                     /* the last "publish" event */

    size_t turns, turns_before; /* the second: when a person last reopened the job */
    double seconds, seconds_before;
    struct usage usage;
    double earlier_usd; /* of earlier attempts */
    uint64_t recent[MAX_CYCLE], signature;
    unsigned repeats;
    bool warned_of_repeats;

    int64_t last_tokens;
    size_t last_weight, ceiling; /* the last accepted request; the most that one may weigh */
    unsigned overflows;          /* since the last reply */
    bool must_shrink;
    struct recovery recovery;
};

/* Takes `data`. For "base", the caller has put the tree in the view. */
void state_apply(struct job_state *state, enum event_type type, cJSON *data);
/* Blocks. */
int state_load(struct job_state *state, struct store *store, const char *key, struct error *err);
void state_release(struct job_state *state);

/* The next call of the open turn that has no result, after `after` (NULL: the first). */
cJSON *state_open_call(const struct job_state *state, const cJSON *after);
/* A call's number in the job, from 1. */
uint32_t state_call_number(const struct job_state *state, const cJSON *call);
/* Whether it is over for good; a parked job is not. */
bool state_has_ended(const struct job_state *state);
/* The result borrows from the state. */
struct project_files state_project_files(const struct job_state *state);
/* Where in the workspace the model starts, or NULL for its top. */
const char *state_start_folder(const struct job_state *state);
