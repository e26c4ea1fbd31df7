/* A job's state is the fold of its log: each event is applied to it in order. A running job, a
 * resumed job, a fork and an export all get their state this way. store/event_type.h lists the
 * events. */
#pragma once
#include "base/map.h"
#include "config/resolved_agent.h"
#include "overlay/view.h"
#include "store/job/conversation.h"
#include "store/job/recovery_state.h"
#include "store/job/rubric.h"
#include "store/job/saved_work.h"
#include "store/job/threads.h"
#include "store/job/usage.h"
#include "store/memory/view.h"
#include "store/store.h"

/* The longest cycle of turns that counts as the model repeating itself. */
#define MAX_CYCLE 3
/* The prefix of warnings that a later "publish" event removes. */
#define NOT_PUBLISHED "not published: "
/* The prefix of warnings that are removed when the job is given more work. */
#define SCAN_FAILED "the last scan of the VM failed"

/* The "cause" in the "stop" of an "end" event if the money has run out. */
#define STOP_USD "usd"

/* What the model has been told about a VM that has ended, since it last used it. */
enum sandbox_notice { SANDBOX_NO_NOTICE, SANDBOX_KEPT, SANDBOX_GONE };

/* What is known about the VM that the job last used for one VM entry of the config. */
struct vm_sync_state {
    char *name;
    char *workspace_id;         /* "lease" in events */
    struct tree *synced;        /* the changes to the base that the VM has */
    struct tree *setup_changes; /* "drift" in events; see actors/vm/sync.h */
    uint32_t calls;             /* how many of the model's calls have run in that workspace */
    enum sandbox_notice notice;
    bool is_inherited;       /* it is the VM of the job that started this subagent */
    bool is_restored;        /* it started from a saved state */
    bool has_setup_changes;  /* an event has given them, so they replace those in the VM's record */
    bool replacement_untold; /* it replaced another VM, and the model has not been told yet */
    bool loss_untold;        /* the same, and files of that VM were not restored */
    bool has_denied_files;   /* it may have files that are now hidden, withheld or rewound */
    /* As of the last call that ran on it. */
    bool git_used, is_busy;
    bool may_have_new_commits; /* git was used, and the round has not ended yet */
    struct list writing;
};

/* A snapshot of the project that the job has left for a newer one. */
struct earlier_base {
    struct hash tree;
    char *commit;
    struct tree *changes, *applied; /* the job's changes, and those that had been applied */
};

struct job_state {
    struct job_spec spec; /* empty until the first "start" event */
    cJSON *prompt, *base;
    char *model, *model_name; /* the config's name for the model in use, and the provider's */
    char *next_model;         /* a person's choice that is not in use yet, or NULL */
    enum job_status status;
    char *reason;    /* for the status, or NULL */
    char *parked_on; /* the id of the question that webhooks have been told of, or NULL */
    /* Set while a job that had ended runs only to compact its conversation. */
    struct {
        bool is_set, by_budget;
        enum job_status status;
        char *reason;
    } earlier_end;
    bool ended_by_budget;
    /* Only with a definition; see actors/job/defined_agent.h. */
    bool ended_by_usd, is_request_open;
    bool has_new_definition; /* the prompt is from an earlier one */
    /* A call's arguments had "***", which may be a redacted secret. */
    bool wrote_redaction_mark;
    struct view view;
    struct tree *outside; /* instruction files and skills from outside the project */
    /* A round is the work between a message from a person and the next "end". These are the changes
     * at the end of each round on this base, oldest first. */
    struct tree **rounds;
    size_t round_count;
    struct earlier_base *earlier_bases; /* oldest first */
    size_t earlier_base_count;
    bool was_rewound, was_rewound_before_base;
    cJSON *grade;         /* of a trial: the "grade" event for its present work, or NULL */
    bool is_ungradable;   /* it has ended in a way that says nothing about the model */
    bool needs_task;      /* it has none, or it was undone; the next message replaces it */
    struct tree *saved;   /* patches of work that is not in the overlay, by file name */
    struct tree *flagged; /* changed files as they were when a secret was found in them */
    struct map unstaged;  /* new files that no command on a VM made, so git has not seen them */
    struct list left_out; /* paths that only the VM has */
    struct list roots;    /* absolute paths that mean the workspace */
    struct list refused, warnings;
    struct map vms;       /* a VM's name in the config -> struct vm_sync_state */
    struct map processes; /* a background command's id -> its VM's name in the config */
    struct map exited;    /* the ids of background commands whose exit the model knows of */
    struct saved_work saved_work;
    cJSON *commits;      /* on the current base; see model_commits.h */
    struct list dropped; /* changed paths that stayed on the VM: a reason letter, then the path */
    struct list dropped_untold; /* the ones that the model has not been told about */
    bool was_told_of_lost_work; /* since the last message from a person */
    /* A file tool has changed a .gitignore since a VM last worked out what git would commit. */
    bool has_new_ignore_rules;
    struct tree *before_new_rules; /* the changes just before that */
    /* Files that a person has changed since the model read them, in the version that it read. */
    struct tree *stale_reads;
    struct list notes; /* things to tell the model before its next request */
    /* What the model has been told after its system prompt, unless a compaction has removed it. */
    struct list instructions_given; /* ids of instruction files */
    char *date;
    bool was_told_of_plan_mode;
    bool has_unlisted_tools;  /* the prompt does not have the client's current tools yet */
    cJSON *rebase;            /* a "rebase" event that has not been carried out yet */
    struct versions seen;     /* the version of each memory file that the job has seen */
    struct list memory_roots; /* folders other than / in which its VMs have had /memories */

    /* Set only when this job has subagents. */
    struct map subagents;             /* the numbers of the subagents that have answered */
    cJSON *relayed, *answer_to_relay; /* a subagent's call that waits for approval, and the last
                                         answer to one */
    char *tried;                      /* with --tries, the key of the attempt that was kept */
    size_t tried_turns;
    struct threads threads;
    /* Set only when this job is a subagent. */
    struct tree *handed; /* the parent's changes, as of the last handoff */
    uint32_t handed_number;
    struct usage usage_since_handed;
    cJSON *verdict; /* a grader's, once it has given one */

    struct conversation conversation;
    /* This many entries at the start have been freed, and must be reloaded from the log. */
    size_t freed_entries;
    size_t rewrites; /* counts changes that invalidate the serialized request */
    cJSON *turn;     /* the last reply, while it has calls without results */
    uint32_t calls;  /* how many calls were made before that reply */
    struct map call_ids;
    cJSON *pending_messages; /* the "steer" events that are not in the conversation yet, or NULL */
    int64_t inbox_done;      /* the id of the last inbox message that was handled */
    char *answer, *plan;
    bool finished, declined, check_passed;
    bool needs_nudge; /* the last reply had no calls, and was cut off or was not an answer */
    unsigned checks_failed, truncated_in_a_row;
    char *decline_reason; /* the provider's explanation, or NULL */
    char *non_answer;     /* what was wrong with the last reply, or NULL */
    unsigned non_answers; /* since the last call or a person's message */
    /* CHECK_NOT_PASSING means that the check failed, or that files have changed since it passed. */
    enum { CHECK_NOT_RUN, CHECK_PASSING, CHECK_NOT_PASSING } check_status;
    struct list check_commands; /* of the last check */
    struct rubric_state rubric;
    cJSON *published;               /* the last "publish" event */
    struct tree *published_changes; /* the changes to this base that have been pushed */
    char *published_answer;         /* the one that describes the pull request */

    /* Limits count from the `_before` values, set when a person last gave the job more work. */
    size_t turns, turns_before;
    double seconds, seconds_before;
    struct usage usage, own_usage; /* with that of its subagents, and without */
    double earlier_usd;            /* spent by earlier attempts */
    /* Checksums of the calls and results of turns, to detect a model that repeats itself. */
    uint64_t recent_checksums[MAX_CYCLE], turn_checksum;
    unsigned repeats;
    bool warned_of_repeats;

    int64_t last_tokens;      /* the input tokens of the last accepted request */
    size_t last_request_size; /* its estimated bytes; "weight" in events */
    size_t max_request_size;  /* for the next request, or 0; "ceiling" in events */
    unsigned overflows;       /* since the last reply */
    bool must_shrink;
    char *compact_request; /* what a person wants the summary to keep; NULL if none is asked for */
    struct recovery recovery;
};

/* Takes ownership of `data`. Before a "base" event, the caller puts its tree in the view. */
void state_apply(struct job_state *state, enum event_type type, cJSON *data);
/* The same, and adds the event to an append. */
void state_append(struct job_state *state, struct append *append, enum event_type type,
                  cJSON *data);
/* Folds the whole log of the job. Blocks. */
int state_load(struct job_state *state, struct store *store, const char *key, struct error *err);
/* How far a job's log has been read. Zeros mean the start. */
struct log_cursor {
    int64_t seq;  /* of the last event */
    double time;  /* of that event */
    size_t bytes; /* of all events so far */
};
/* Folds the events after the cursor, and moves it. Blocks. After an error, release the state. */
int state_catch_up(struct job_state *state, struct log_cursor *cursor, struct store *store,
                   const char *key, struct error *err);
/* The same, but stops after the event whose seq is `last`. */
int state_catch_up_to(struct job_state *state, struct log_cursor *cursor, int64_t last,
                      struct store *store, const char *key, struct error *err);
void state_release(struct job_state *state);

/* Returns the next call of the open turn that has no result yet, after `after` (NULL to start). */
cJSON *state_open_call(const struct job_state *state, const cJSON *after);
/* Returns a call's number within the job, from 1. */
uint32_t state_call_number(const struct job_state *state, const cJSON *call);
bool state_has_started(const struct job_state *state);
/* Whether the job has a final status. A parked job has not ended. */
bool state_has_ended(const struct job_state *state);
/* Whether the job has no project, so that its results are only what it leaves under /mnt. */
bool state_has_only_mnt(const struct job_state *state, const struct agent_config *agent);
/* The result borrows from the state. */
struct project_files state_project_files(const struct job_state *state);
/* Returns the folder of the workspace in which the model starts, or NULL for its top. */
const char *state_start_folder(const struct job_state *state);

/* Returns the id of what a VM holds at this point of the log. The caller frees it. */
char *vm_sync_state_id(const struct vm_sync_state *sync_state);
/* Returns the "sandboxes" of a "changes" event that lets another job continue on this job's VMs. */
cJSON *state_sandboxes(const struct job_state *state);
