/* `reins mcp`: the MCP server of actors/server/mcp/ on stdio, over sessions and their workers. */
#pragma once
#include "cli/command.h"

/* Serves until stdin ends. Jobs keep running after that. */
int mcp_front_end_run(const struct arguments *arguments, struct error *err);
