/* Applies what a task asks of its sandbox to a VM's settings. A task is somebody else's file, so
 * the request, which is a trial's "sandbox", can name nothing on the host:
 *
 *   image, build, build_s   an image's name, or {"files"} with a Dockerfile and its time limit
 *   workdir                 the workspace. Without it, that is the image's working folder, and on
 *   usual_workdir           a VM that does not use the image it is this one
 *   user, cpus, memory_mb, env
 *   network                 "none", "open" or a list of public hosts
 *   grader                  {"user", "network"} for the grader's VM
 *   is_project              "workdir" holds a project, which is used like any VM's "workdir". Only
 *   shell_init              "image" and these three apply then, and the VM's own values win
 *
 * Without "is_project", the settings get a "task" object; see vm/task_layout.h. */
#pragma once
#include "config/config.h"
#include "config/job_spec.h"

/* The VM for tasks' images that an operator has without any config. */
#define TASK_VM "task-images"

/* Returns NULL unless the job is a trial that has one. */
const cJSON *task_sandbox_of(const struct job_spec *spec);
/* Returns the name of the VM for the task's image, or NULL if the usual choice holds. */
const char *task_sandbox_choose_vm(const struct config *config, const struct job_spec *spec);
/* Returns the settings of TASK_VM. */
cJSON *task_sandbox_default_vm(void);
int task_sandbox_apply(const struct job_spec *spec, const char *vm_name, cJSON *vm,
                       struct error *err);
/* Turns the settings of a trial's VM into those of its grader's. */
void task_sandbox_for_grader(cJSON *vm);
