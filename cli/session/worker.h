/* A session's worker: a child process that does one thing through the client, with the flags of the
 * command that started it. It reads a request as one line of JSON on stdin, and writes lines of
 * JSON to stdout. A request has an "action", and a "job" unless it is about none.
 *
 *   call    runs the "operation" with "params". With "on_folder", a message to a job that has ended
 *           also takes the job's folder as it is now. With "offset" and "max", the reply to
 *           OP_GET_PATCH has that range as "base64", and the whole "size"
 *   submit  starts a job with "params", and follows it
 *   list    replies with a page of the jobs on a "folder", after a "cursor"; see folder_jobs.h
 *   follow  sends the events "after" a seq until the job stops, and runs it if it needs that
 *   detach  waits for the end of stdin, and then detaches the "session" from the job
 *
 * The lines are {"event"}, any number of times, and then {"reply"} or {"error"}. */
#pragma once
#include "cli/command.h"

/* On the command line, it comes before the command's name. */
#define SESSION_WORKER_WORD "--session-worker"

/* Returns the exit code. */
int session_worker_run(const struct arguments *arguments);
