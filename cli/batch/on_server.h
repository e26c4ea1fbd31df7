#pragma once
#include "cli/command.h"

int remote_batch(struct client *client, const struct arguments *arguments, struct error *err);
