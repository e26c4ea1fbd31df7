/* The steps of a file tool's call that has a VM; vm_files.h has their work. */
#pragma once
#include "actors/tools/tool.h"

/* The topic of its steps on a worker. */
extern const struct topic vm_file_work;

void vm_file_call_start(struct tool *tool, struct message *request);
void vm_file_call_on_work(void *self, struct message *reply);
void vm_file_call_on_answer(struct tool *tool, struct message *reply);
