/* The MCP servers that an editor gives a session. They run beside the editor, as they would for any
 * other agent. The job gets only their tools' definitions and results, so this works through a
 * server too, and their environment and headers never leave this process. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

struct editor_tools;

/* Takes ownership of `definitions`, which are for session_set_tools. */
typedef void editor_tools_listed(void *context, cJSON *definitions);
typedef void editor_tools_called(void *context, bool succeeded, const char *text);

/* Checks the "mcpServers" of a request, which may be NULL. */
int editor_tools_check(const cJSON *servers, struct error *err);
/* Starts the servers in `folder`. `listed` is called later, also if there are none. */
struct editor_tools *editor_tools_open(struct actor *parent, const cJSON *servers,
                                       const char *folder, editor_tools_listed *listed,
                                       void *context);
/* Says which servers or tools were left out, and why. */
const struct list *editor_tools_problems(const struct editor_tools *tools);
/* One call runs at a time. */
void editor_tools_call(struct editor_tools *tools, const char *name, const cJSON *arguments,
                       editor_tools_called *done);

/* These accept NULL. After the last two, the call's `done` is not called. */
bool editor_tools_is_calling(const struct editor_tools *tools);
void editor_tools_cancel(struct editor_tools *tools);
void editor_tools_close(struct editor_tools *tools);
