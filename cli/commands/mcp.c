#include "cli/job_flags.h"
#include "cli/mcp/front_end.h"

static const struct flag flags[] = {
    {"-C", "DIR",
     "a folder whose projects the client may use; may be repeated (default: this one)"},
    {"-j", "N", "without a server, the most jobs that the client may run at once (default: 8)"},
    NEW_JOB_FLAGS,
    {0}};

const struct command mcp_command = {"mcp",
                                    NULL,
                                    "Serve MCP on stdio, so that another agent can start jobs",
                                    0,
                                    0,
                                    flags,
                                    mcp_front_end_run,
                                    USES_SERVICE};
