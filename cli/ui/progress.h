/* A running job on the console: its text as it streams, its calls, and a tally of its turns. */
#pragma once
#include "cli/client/job.h"
#include "cli/ui/console.h"
#include "cli/ui/transcript.h"

struct progress {
    struct console *console;
    struct transcript transcript;
    struct buf streamed; /* what has been shown of the reply that is on its way */
    bool was_thinking;   /* what was written last */
    bool hides_person;   /* leaves out a person's messages, which the front end prints itself */
};

void progress_open(struct progress *progress, struct console *console);
void progress_introduce(struct console *console, const char *heading);
/* For an event of a job that runs in this process, whose live events have no gaps. */
void progress_add(struct progress *progress, enum event_type type, const cJSON *data);
/* Shows a logged or a live event as a follower does. Only the event's seq, time and type are used.
 */
void progress_event(struct progress *progress, const struct event *event, const cJSON *data);
/* Updates the clock in the status line. Call it a few times a second. */
void progress_tick(struct progress *progress);
void progress_release(struct progress *progress);

/* Shows a job that another process runs, from the event after job->seen until the job stops.
 * `heading` may be NULL. */
int progress_watch(struct client_job *job, const char *heading, struct error *err);
