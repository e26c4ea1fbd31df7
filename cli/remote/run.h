#pragma once
#include "cli/command.h"

int remote_run(struct client *client, const struct arguments *arguments, struct error *err);
