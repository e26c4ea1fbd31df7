#include "cli/acp/acp.h"
#include "cli/job_flags.h"

static const struct flag flags[] = {NEW_JOB_FLAGS, {0}};

const struct command acp_command = {
    "acp",   "",          "Serve an editor over the Agent Client Protocol, on stdio", 0, 0, flags,
    acp_run, USES_SERVICE};
