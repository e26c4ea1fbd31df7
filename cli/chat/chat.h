/* `reins chat`: a conversation with a job, on a terminal. */
#pragma once
#include "cli/command.h"

/* Fails unless stdin and stdout are a terminal that can move its cursor. */
int chat_check_terminal(struct error *err);
/* Attaches to `job`, or with NULL starts one from the first message. Returns the exit code. */
int chat_run(const struct arguments *arguments, const char *job, struct error *err);
