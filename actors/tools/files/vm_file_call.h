/* Runs a file tool's call that needs the VM, as a sequence of worker steps and guest requests.
 * vm_files.h has the work that the steps do. */
#pragma once
#include "actors/tools/tool.h"

/* The topic of the steps that run on a worker. */
extern const struct topic vm_file_work;

void vm_file_call_start(struct tool *tool, struct message *request);
void vm_file_call_on_work(void *self, struct message *reply);
void vm_file_call_on_answer(struct tool *tool, struct message *reply);
