/* The places to which a job can be rewound: just before its task, and before each message from a
 * person that is still in its conversation. They are found from the job's events, so a front end
 * can list them too. */
#pragma once
#include "store/events.h"

struct rewind_point {
    int64_t seq;  /* of the "message" event, or of the "start" event for the task */
    int64_t last; /* the last event that stays; for the task, the one before the first work */
    bool is_task;
    double time;
    char *text;
    /* How the job had ended before the message. JOB_RUNNING means that it had not finished. */
    enum job_status status;
    char *reason;
};

struct rewind_points {
    struct rewind_point *items; /* oldest first */
    size_t count;
    enum job_status status; /* as for a point, after the last event */
    char *reason;
    bool has_check, has_rubric, has_base, is_preparing;
};

/* Call it for each logged event, in order. `points` starts out zeroed. */
void rewind_points_add(struct rewind_points *points, const struct event *event);
/* The same for an event whose data has been parsed. */
void rewind_points_add_parsed(struct rewind_points *points, const struct event *event,
                              const cJSON *data);
/* Returns the "end" event for a job that stops at such a place. */
cJSON *rewind_end_event(enum job_status status, const char *reason);
void rewind_points_release(struct rewind_points *points);
