/* A trial is a job that is graded once it has ended. Its spec has a "trial" object:
 *
 *   grade     the grader, a step
 *   solver    "oracle" or "nop" for a trial that has no model
 *   solution  the step that the oracle takes
 *   seconds   the time limit of the work, from when the workspace is ready
 *   vm        settings that override those of its VMs
 *   sandbox   what a task that owns its whole machine asks for; see config/task_sandbox.h
 *
 * A step has "files", as tree_to_json gives them, which go into the workspace, and a script to
 * "run" there, with its "timeout_s". A grader may also have:
 *
 *   on_sandbox    it runs on a copy of the job's whole sandbox, and not on the base and the overlay
 *   files_apart   its files go into a new folder, which the script has as $reins_files
 *   compares_with_base  after a null reward it is tried without the job's changes. If it works
 *                 there, and fails on them again, the job scores 0
 *   needs_reward  only what it writes to $REWARD_FILE counts, and not its exit status
 *   needs         a script that must succeed in the job's VM before the model is first asked
 *
 * A subagent of a trial has only the "vm" and the "sandbox". A "grade" event has either a new
 * "grader", with the job's "setup", "image" and "env", or the outcome: "reward" or "error", and
 * "status", "timed_out", "duration", "output" and "rewards". */
#pragma once
#include "store/job/state.h"

/* Returns NULL unless the job is a trial. */
const cJSON *trial_grader(const struct job_spec *spec);
/* Returns NULL if a model does the work. */
const char *trial_solver(const struct job_spec *spec);
/* Makes the spec that of a subagent or a fork, which is not graded. */
void trial_keep_only_vm(struct job_spec *spec);
/* Adds a text that differs if anything of the trial but its grader does. */
void trial_describe_work(struct buf *out, const struct job_spec *spec);
struct hash_text trial_grader_hash(const struct job_spec *spec);

/* Whether the job has ended with work that can be graded, and has no grade. */
bool trial_awaits_grade(const struct job_state *state);
/* For a trial, these add "reward" and "grade". */
void trial_add_reward(cJSON *result, const struct job_state *state);
void trial_add_grade(cJSON *result, const struct job_state *state);
