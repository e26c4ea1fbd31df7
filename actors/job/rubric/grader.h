/* A grader's own side: how a job whose spec has "is_grader" gives its verdict, and so finishes. */
#pragma once
#include "actors/job/calls/open_call.h"

struct job;

/* Records the result of a call of the verdict tool. */
void grader_take_call(struct job *job, const struct open_call *call);
/* Adds "verdict" to a reply that has no calls and ends with one. Otherwise returns what is wrong
 * with the reply, as non_answer_cause does. */
char *grader_read_reply(const struct job *job, cJSON *reply);
