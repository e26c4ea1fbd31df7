/* What happens once the model has finished: the job collects the last changes from its VMs, tells
 * the model of work that would be lost, runs the check, and then ends or hands over to the next
 * agent. */
#pragma once

struct job;

void conclude_step(struct job *job);
/* Fails a job whose model has declined the task. */
void conclude_declined(struct job *job);
