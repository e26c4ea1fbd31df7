/* Recording the result of a call. Every result's text is valid UTF-8, redacted, capped and never
 * empty. */
#pragma once
#include "actors/job/calls/open_call.h"

struct job;

/* `more` goes after the tool's own text, and is never cut. */
void results_record(struct job *job, struct tool_call *done, const char *more);
/* For a call that its tool has answered with an error. */
void results_record_failure(struct job *job, struct tool_call *done, const struct error *err);
/* `done` is what the tool returned, or NULL if the call never reached it. */
void results_record_error(struct job *job, const struct open_call *call, const struct error *err,
                          const struct tool_call *done);
void results_record_text(struct job *job, const struct open_call *call, const struct buf *text,
                         const cJSON *images, bool is_error);
void results_record_not_run(struct job *job, const struct open_call *call);
/* Adds to an event the part of `changes` that the job keeps, and describes the rest in `note`. */
void results_add_changes(const struct job *job, const struct tree *changes, cJSON *event,
                         struct buf *note);
