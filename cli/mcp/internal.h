/* What the files of `reins mcp` share. front_end.c takes each request through its workers, and
 * watches.c lets requests wait for jobs. */
#pragma once
#include <ev.h>

#include "actors/server/mcp/request.h"
#include "cli/mcp/projects.h"
#include "cli/session/session.h"
#include "cli/session/stdio_rpc.h"

struct front_end {
    struct arguments worker_arguments; /* without -C, since a request names its own folder */
    struct mcp_projects projects;
    struct stdio_rpc *rpc;
    struct call *calls;
    size_t call_count, max_jobs;
    struct map watches;   /* by the job's name */
    size_t session_count; /* includes those that are still closing */
    bool has_input_ended;
};

enum awaited { AWAITS_NOTHING, AWAITS_BASE, AWAITS_DELIVERY, AWAITS_STOP };

/* A request that has not been answered yet. */
struct call {
    struct front_end *front_end;
    struct call *next;
    struct mcp_request request;
    bool is_cancelled; /* by the client, which then gets no response */
    cJSON *job;        /* as it was when the call began */
    enum awaited awaited;
    double waiting_since;
    ev_timer tick;
};

/* front_end.c */
void call_succeed(struct call *call, const cJSON *reply);
void call_fail(struct call *call, const struct error *err);
/* Answers with the job as it is now. */
void call_finish_with_job(struct call *call);

/* watches.c. Each of the first two takes the call, and sees to its answer. */
void watches_start_job(struct call *call);
void watches_await(struct call *call, enum awaited awaited);
/* Ends a wait for a job to stop. A new job or a message is still seen through. */
void watches_give_up(struct call *call);
void watches_close_all(struct front_end *front_end);
void print_notice(void *unused, const char *line);
