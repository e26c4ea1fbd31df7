/* Keeps /mnt/session/uploads as the "files" of the job's definition want it. */
#pragma once
#include "actors/job/next_step.h"

struct job;

/* Call this before each step. Returns true if it has recorded a change, which must come first. */
bool mounted_files_update(struct job *job, enum job_step step);
