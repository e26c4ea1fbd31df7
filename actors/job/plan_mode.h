/* In plan mode a job may look at everything and change nothing, until a person accepts its plan.
 * Commands run, but what they change in the workspace is undone. */
#pragma once
#include "actors/job/calls/open_call.h"

struct job;

#define PLAN_MODE_REASON "plan mode is on"

/* A subagent is in the mode of the job that started it. */
bool plan_mode_is_on(const struct job *job);
void plan_mode_end(struct job *job);
/* Before a request: returns true if it has recorded a message about the mode. */
bool plan_mode_tell_model(struct job *job);
/* Fails if the mode does not allow the call. */
int plan_mode_check_call(const struct job *job, const struct open_call *call, struct error *err);
/* Fills `err` for such a call, and returns -1. */
int plan_mode_refuse(struct error *err);
