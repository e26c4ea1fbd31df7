/* What the caller of `reins mcp` may reach. It is a model, and may have been misled, so it gets
 * only the folders that the user has named, and the projects of the config or of the server. */
#pragma once
#include "cli/command.h"

struct mcp_projects {
    const struct arguments *arguments;
    struct list roots;  /* real paths; the first is the default project */
    struct list names;  /* of the config's projects; empty with a server */
    struct list labels; /* how a job's "project" names each of those */
    char *help;         /* for the model */
};

/* Release it in any case. */
int mcp_projects_init(struct mcp_projects *projects, const struct arguments *arguments,
                      struct error *err);
void mcp_projects_release(struct mcp_projects *projects);

/* Checks the "project" and "agent" of a new job, and turns them into OP_SUBMIT's parameters. */
int mcp_projects_resolve(const struct mcp_projects *projects, cJSON *params, struct error *err);
/* Whether the caller may use a job. A server decides that itself. */
bool mcp_projects_has_job(const struct mcp_projects *projects, const cJSON *job);
