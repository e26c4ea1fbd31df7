/* With --tries N, that many subagents attempt the job's task at the same time. The job takes over
 * the work of the first whose check passes or, if none does, of the first that ran it. */
#pragma once

struct job;

/* Takes the next step, also in a job that is ending. No subagent may be running. */
void best_of_n_step(struct job *job);
