/* The types of a job's events. Their names are spelled here and nowhere else. */
#pragma once
#include <stdbool.h>

enum event_type {
    /* These are stored in the log. */
    EVENT_START,           /* an attempt begins, with its spec */
    EVENT_FORK,            /* what came before was copied from another job */
    EVENT_PROMPT,          /* the system prompt and the tools */
    EVENT_BASE,            /* the snapshot of the project */
    EVENT_REBASE,          /* the job is to continue on a newer snapshot */
    EVENT_STEER,           /* a message has arrived, and waits for the turn to end */
    EVENT_MESSAGE,         /* a message joins the conversation */
    EVENT_CLIENT,          /* a front end's record of what its client did; the job ignores it */
    EVENT_REQUEST,         /* the model is asked; see actors/job/defined_agent.h */
    EVENT_REPLY,           /* the model's turn */
    EVENT_SPEND,           /* the cost of a request that gave no reply */
    EVENT_DECISION,        /* the policy's decision on a call */
    EVENT_RELAY,           /* a subagent's call waits for approval */
    EVENT_THREAD,          /* a defined agent's subagent has started or stopped */
    EVENT_ANSWER,          /* a person's approval or denial */
    EVENT_RESULT,          /* a call's result, and the files that it changed */
    EVENT_CHANGES,         /* files changed outside a call */
    EVENT_SAVED,           /* work outside the overlay was saved as a patch */
    EVENT_COMMITS,         /* the commits that the model has made in a sandbox */
    EVENT_SECRETS,         /* changed files that contain a secret */
    EVENT_CHECK,           /* the outcome of the check */
    EVENT_EVALUATION,      /* a grader begins to judge the work by the rubric */
    EVENT_VERDICT,         /* what has come of that */
    EVENT_GRADE,           /* a trial's reward, or its new grader */
    EVENT_OVERFLOW,        /* a request did not fit the model's window */
    EVENT_COMPACT_REQUEST, /* a person asks for a compaction, or that has failed */
    EVENT_COMPACT,         /* the conversation was shortened */
    EVENT_REWIND,          /* the files and the conversation go back to before a message */
    EVENT_RECOVERY,        /* a step to get past a refused request */
    EVENT_MODEL,           /* the job has switched to a fallback model, or to one that was chosen */
    EVENT_LIMIT,           /* a new spending limit */
    EVENT_SETTINGS,        /* a session has attached or left, or the mode has changed */
    EVENT_TRIED,           /* the attempt that was kept of several */
    EVENT_NEXT,            /* another agent takes over */
    EVENT_WARNING,         /* something that the user should know */
    EVENT_PUBLISH,         /* a branch or a pull request was made */
    EVENT_END,             /* the job has ended or parked */
    EVENT_RESUME,          /* the job runs again */

    /* These are only sent to subscribers while the job runs. */
    EVENT_TEXT,     /* a piece of the reply that is streaming */
    EVENT_THINKING, /* a piece of the model's reasoning */
    EVENT_TROUBLE,  /* a request failed, and will be retried */
    EVENT_CALL,     /* a call starts to run */
    EVENT_OUTPUT,   /* a piece of what a running command or the check has written */
    EVENT_RELEASED, /* a server has stopped running the job, so its status may have changed */

    EVENT_UNKNOWN,
};

#define EVENT_TYPE_NAMES                                                                           \
    {                                                                                              \
        [EVENT_START] = "start", [EVENT_FORK] = "fork", [EVENT_PROMPT] = "prompt",                 \
        [EVENT_BASE] = "base", [EVENT_REBASE] = "rebase", [EVENT_STEER] = "steer",                 \
        [EVENT_MESSAGE] = "message", [EVENT_REPLY] = "reply", [EVENT_SPEND] = "spend",             \
        [EVENT_DECISION] = "decision", [EVENT_RELAY] = "relay", [EVENT_ANSWER] = "answer",         \
        [EVENT_RESULT] = "result", [EVENT_CHANGES] = "changes", [EVENT_SAVED] = "saved",           \
        [EVENT_COMMITS] = "commits", [EVENT_SECRETS] = "secrets", [EVENT_CHECK] = "check",         \
        [EVENT_OVERFLOW] = "overflow", [EVENT_COMPACT] = "compact", [EVENT_RECOVERY] = "recovery", \
        [EVENT_MODEL] = "model", [EVENT_LIMIT] = "limit", [EVENT_TRIED] = "tried",                 \
        [EVENT_NEXT] = "next", [EVENT_WARNING] = "warning", [EVENT_PUBLISH] = "publish",           \
        [EVENT_END] = "end", [EVENT_RESUME] = "resume", [EVENT_TEXT] = "text",                     \
        [EVENT_THINKING] = "thinking", [EVENT_TROUBLE] = "trouble", [EVENT_CALL] = "call",         \
        [EVENT_RELEASED] = "released", [EVENT_SETTINGS] = "settings", [EVENT_OUTPUT] = "output",   \
        [EVENT_REWIND] = "rewind", [EVENT_COMPACT_REQUEST] = "compact_request",                    \
        [EVENT_GRADE] = "grade", [EVENT_EVALUATION] = "evaluation", [EVENT_VERDICT] = "verdict",   \
        [EVENT_CLIENT] = "client", [EVENT_REQUEST] = "request", [EVENT_THREAD] = "thread",         \
        [EVENT_UNKNOWN] = "unknown",                                                               \
    }
/* For SQL text. */
#define SQL_EVENT_START "'start'"
#define SQL_EVENT_BASE "'base'"
#define SQL_EVENT_MESSAGE "'message'"
#define SQL_EVENT_REPLY "'reply'"
#define SQL_EVENT_RESULT "'result'"
#define SQL_EVENT_CHANGES "'changes'"
#define SQL_EVENT_SAVED "'saved'"
#define SQL_EVENT_COMMITS "'commits'"
#define SQL_EVENT_CHECK "'check'"
#define SQL_EVENT_GRADE "'grade'"
#define SQL_EVENT_SETTINGS "'settings'"
#define SQL_EVENT_REWIND "'rewind'"
#define SQL_EVENT_REBASE "'rebase'"

const char *event_type_name(enum event_type type);
/* `name` may be NULL. */
enum event_type event_type_parse(const char *name);
bool event_type_is_logged(enum event_type type);
/* Whether such an event ends what a "request" event has begun. */
bool event_type_ends_request(enum event_type type);
