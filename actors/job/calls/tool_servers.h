/* Entries of the config that are servers with many tools; see struct tool_server. Their tools are
 * listed once and logged with the prompt, so a resumed job offers the model the same bytes whatever
 * the server says by then. */
#pragma once
#include "actors/tools/tool.h"

struct job;

struct tool_servers {
    cJSON *entries;     /* a server's name -> its settings; NULL if the agent has none */
    struct map clients; /* a server's name -> its client's actor */
    cJSON *offers;      /* the tools that they have listed, until those are in the prompt */
    cJSON *problems;    /* warnings about a user's servers, which are logged after the prompt */
    bool has_unlisted;  /* one of those could not be asked for its tools */
    bool is_syncing_vm; /* a server's VM is being brought in sync, or has just been */
};

/* Replaces each server among the agent's tools with its tools from the logged prompt. */
void tool_servers_load(struct job *job);
/* Asks each server that can be asked by now for its tools. Returns true if all have been asked. */
bool tool_servers_list(struct job *job);
void tool_servers_on_listed(void *self, struct message *reply);
/* Adds the listed tools to the agent's, before the prompt is written. */
void tool_servers_add_offers(struct job *job);
/* Notes in the prompt which of its tools belong to which server. */
void tool_servers_add_to_prompt(struct tool_servers *servers, cJSON *prompt);
void tool_servers_record_problems(struct job *job);
/* Whether the logged prompt lacks the tools of a user's server that could not be reached. Unlike
 * one of the config's, such a server does not end the job. */
bool tool_servers_have_failed(const struct job *job);
/* Returns true if it has begun to bring the server's VM in sync, which must finish before the
 * server is used. The next call then returns false. */
bool tool_servers_prepare_vm(struct job *job, const cJSON *settings);
/* Gives the call its server's client and VM. */
void tool_servers_connect_call(struct job *job, const cJSON *settings, struct tool_call *call);
void tool_servers_stop(struct tool_servers *servers);
void tool_servers_release(struct tool_servers *servers);

static inline bool tool_servers_is_syncing_vm(const struct tool_servers *servers)
{
    return servers->is_syncing_vm;
}
