/* What the bash tool shares with other kinds of tool that run a command. */
#pragma once
#include "actors/tools/tool.h"

#define COMMAND_OUTPUT_BYTES 16000

/* A `finish` hook: writes the command's output and exit status into the call's result. */
void bash_finish(struct tool_call *call, const struct vm_call *on_vm);
