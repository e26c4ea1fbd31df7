/* The subagents of a job with a definition, as its own log tells of them. A program follows only
 * that log, so it has a "thread" event for each change. All have "job" (the subagent's key) and
 * "change", and all but "interrupted" have "name" and "kind". The changes are:
 *
 *   started      "number", "call", "is_new", "system" for an inline agent, and "text" unless it
 *                only resumes
 *   stopped      "status", "reason", "text" (its answer), "spent" (its usage for this call) and
 *                "stop": {"cause", "waiting"}. "waiting" is as from result_waiting_calls, with
 *                "job", and with the call's "part" when it is first listed
 *   interrupted  the owner wants it cancelled
 *   archived     the same, and it gets no more work; "time" is when that was asked for
 *
 * An "answer" event with a "job" is for one of the waiting calls. */
#pragma once
#include "base/map.h"
#include "store/job/usage.h"

#define ADVISOR_NAME "anthropic.advisor"

enum thread_kind { THREAD_AGENT, THREAD_INLINE, THREAD_ADVISOR, THREAD_GRADER };
enum thread_status { THREAD_RUNNING, THREAD_WAITING, THREAD_RESCHEDULED, THREAD_IDLE };

struct thread_state {
    char *key, *name;
    char *system; /* of an inline agent, or NULL */
    enum thread_kind kind;
    enum thread_status status;
    uint32_t number,
        call;        /* by which the model knows it, and of the call that it last worked for */
    uint32_t inputs; /* counts the answers and interrupts that were meant for it */
    bool is_interrupted;
    struct usage unbilled; /* what it has spent that the job's usage does not have yet */
    cJSON *waiting;        /* its calls that have no answer yet, or NULL */
    cJSON *answers;        /* to its calls, during its present work; or NULL */
    struct map listed;     /* the ids of its calls that have been waiting */
    double created, updated, archived;
};

/* In the order of their creation. A zeroed struct is empty. */
struct threads {
    struct thread_state *items;
    size_t count;
};

const char *thread_kind_name(enum thread_kind kind);
/* Reads the "kind" of an event. */
enum thread_kind thread_kind_of(const cJSON *event);

/* Returns NULL if there is none. `key` may be NULL. */
struct thread_state *threads_find(const struct threads *threads, const char *key);
bool threads_is_archived(const struct threads *threads, uint32_t number);
/* `time` must not be 0. */
void threads_apply(struct threads *threads, const cJSON *event, double time);
void threads_note_answer(struct threads *threads, const cJSON *answer);
/* Call it for an event that adds the usage of the subagent that has worked for this call. */
void threads_note_billed(struct threads *threads, uint32_t call, bool is_grader);
void threads_add_unbilled(const struct threads *threads, struct usage *sum);
/* Appends the waiting calls of all threads. */
void threads_list_waiting(const struct threads *threads, cJSON *waiting);
void threads_release(struct threads *threads);
