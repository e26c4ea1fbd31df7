/* The sandbox of a task that owns its whole machine, as a Harbor task does. Its settings have a
 * "workdir", which is left exactly as the image has it, and a "task" object:
 *
 *   build, build_s      the "image" is built from these files, not pulled
 *   has_image_workdir   the image's working folder replaces "workdir"
 *   user                who runs the guest and its commands; "" for the image's user
 *   is_grader           nothing that the job left may stay where the tests and their reward go */
#pragma once

/* Every user can write to these, and they are part of the saved state. */
static const char *const task_folders[] = {"/tests", "/solution", "/logs"};
static const char *const task_log_folders[] = {"/logs/agent", "/logs/verifier", "/logs/artifacts"};

/* The workspace of a task that works in the root folder, which cannot be one. */
#define TASK_SPARE_WORKSPACE "/.reins-workspace"
