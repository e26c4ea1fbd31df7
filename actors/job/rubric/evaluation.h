/* Has a job's finished work judged by its rubric. The job logs an "evaluation" event, runs a grader
 * as a subagent, and logs a "verdict". The grader's files are never merged. See store/job/rubric.h
 * for the events, and grader.h for the grader's side. */
#pragma once
#include "actors/runtime/actor.h"

struct job;

void evaluation_begin(struct job *job);
/* Starts the grader of the evaluation that has begun, or records what has become of it. */
void evaluation_step(struct job *job);
/* Ends a job whose rubric has a final result other than "satisfied". */
void evaluation_end_unmet(struct job *job);
/* Before a message with a rubric: records "interrupted" for an outcome that it replaces. */
void evaluation_replace(struct job *job);
/* Records the verdict "interrupted" for each rubric that is still open. */
void evaluation_interrupt(struct job *job);

extern const struct topic evaluation_heartbeat;
void evaluation_on_heartbeat(void *self, struct message *tick);
