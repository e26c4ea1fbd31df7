/* What the files of a job's trace share. */
#pragma once
#include "actors/job/internal.h"
#include "actors/job/trace/content.h"

/* trace.c */
bool trace_is_on(const struct job *job);
bool trace_captures_content(const struct job *job);
/* Returns the open span in this slot, or NULL. */
struct span *trace_find(const struct job *job, const char *slot);
/* Its name is the operation and the subject, which may be NULL. Its parent is `parent`, or if that
 * is NULL, the job's span. */
struct span *trace_open(struct job *job, const char *slot, const char *operation,
                        const char *subject, struct span *parent);
void trace_finish(struct job *job, struct span *span);
/* Sets the error's type, and with content, its text. */
void trace_set_failure(const struct job *job, struct span *span, const struct error *err);

/* model_spans.c */
/* Adds the provider and the model. */
void model_spans_describe(const struct job *job, struct span *span);
/* For an event that has the usage of one of the job's own requests. */
void model_spans_add_usage(struct job *job, const cJSON *event);

/* step_spans.c */
void step_spans_end_call(struct job *job, const cJSON *result);
void step_spans_end_check(struct job *job, const cJSON *check);
struct span *step_spans_find_call(const struct job *job, uint32_t number);
