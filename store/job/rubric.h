/* A rubric: the criteria by which a grader judges a job's work; see docs/rubrics.md.
 *
 * A spec or a message has it as "rubric": {"text", "max_iterations"?, "id"?}. One without an id
 * holds until it is satisfied. One with an id is an outcome, which any final result closes.
 *
 * An "evaluation" event is {"grader", "iteration", "id"?}. It has "repeated" if an earlier grader
 * for that iteration was stopped, and "ongoing" if it only says that the grader is still at work. A
 * "verdict" event is {"result", "explanation", "iteration", "id"?, "job"?, "text"?}, where "job"
 * is the grader's key and "text" is what the model is told. */
#pragma once
#include "base/json.h"

#define MAX_RUBRIC_CHARACTERS 262144
#define MAX_RUBRIC_BYTES (4 * (size_t)MAX_RUBRIC_CHARACTERS)
#define MAX_RUBRIC_ITERATIONS 20
#define DEFAULT_RUBRIC_ITERATIONS 3

enum rubric_result {
    RUBRIC_OPEN, /* there is no verdict on the present work */
    RUBRIC_NEEDS_REVISION,
    RUBRIC_POSTPONED, /* the job stopped while the grader ran, and it is graded when it continues */
    /* These are final. */
    RUBRIC_SATISFIED,
    RUBRIC_MAX_ITERATIONS,
    RUBRIC_FAILED, /* the rubric does not fit the task, or the grader gave no verdict */
    RUBRIC_INTERRUPTED,
};

/* Part of a job's state. */
struct rubric_state {
    cJSON *given;      /* NULL if the job has no rubric */
    char *task;        /* the message that came with it, and the later ones */
    char *explanation; /* of the last verdict, or NULL */
    enum rubric_result result;
    int64_t iteration; /* from 0 */
    bool is_grading;
    uint32_t graders; /* how many the job has started, for all its rubrics */
};

const char *rubric_result_name(enum rubric_result result);
/* Reads the "result" member of a verdict. */
enum rubric_result rubric_result_of(const cJSON *verdict);
bool rubric_result_is_final(enum rubric_result result);

/* Checks what a caller has given. Accepts NULL. */
int rubric_check(const cJSON *given, struct error *err);
int64_t rubric_max_iterations(const cJSON *given);
/* Returns a person's message as the model gets it. `given` may be NULL. */
char *rubric_add_to_message(const cJSON *given, const char *text);

/* Whether the job has a rubric with no final result. */
bool rubric_is_open(const struct rubric_state *rubric);
/* Whether the job has a rubric that is not satisfied. */
bool rubric_is_unmet(const struct rubric_state *rubric);
/* Call it for the task and for each message from a person. `given` may be NULL. */
void rubric_note_message(struct rubric_state *rubric, const cJSON *given, const char *text);
/* Adds "rubric" to a job's result, if the job has one. */
void rubric_add_to_result(const struct rubric_state *rubric, cJSON *result);
/* For a rewind. Both use NULL for no rubric. */
cJSON *rubric_save(const struct rubric_state *rubric);
void rubric_restore(struct rubric_state *rubric, const cJSON *saved);
/* Leaves the count of graders. */
void rubric_clear(struct rubric_state *rubric);
