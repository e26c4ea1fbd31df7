/* Logs what the subagents of a job with a definition do, and passes its owner's answers and
 * interrupts on to them; see store/job/threads.h. These do nothing in any other job. */
#pragma once
#include "actors/job/subagents/subagents.h"

void thread_log_start(struct job *job, const struct subagent *subagent,
                      const struct subagent_request *request);
void thread_log_stop(struct job *job, const struct subagent *subagent);
/* Handles the text of an INBOX_THREAD message. */
void thread_log_interrupt(struct job *job, const char *text);
/* Takes ownership of an answer that has a "job". */
void thread_log_answer(struct job *job, cJSON *answer);
/* Whether the subagent has parked, and an answer or an interrupt for it has arrived since it was
 * started. */
bool thread_log_has_input(const struct job *job, const struct subagent *subagent);
/* For a job that stays parked: has each waiting subagent save and destroy its VMs. */
void thread_log_free_vms(struct job *job);
