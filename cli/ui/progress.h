/* A job on the console as it runs: its text as it streams, its calls with their output, and a
 * status line with a clock and a tally of its turns. */
#pragma once
#include "cli/client/job.h"
#include "cli/ui/call_view.h"
#include "cli/ui/console.h"
#include "cli/ui/transcript.h"

struct progress {
    struct console *console;
    struct transcript transcript;
    struct call_view calls;

    /* What has been shown of the reply that is on its way. */
    struct buf streamed;
    size_t thinking_bytes; /* from its start, without a gap */
    bool has_heading;

    enum event_type last_written; /* an unfinished line is continued only by the same type */
    bool is_ticking;              /* until then, events are old and get no status line */
    bool has_status_line;
    /* Without a status line: when the clock was last written, and with which line of output. */
    double reported_at;
    char *reported_line;
};

/* Progress is brief, unless transcript.style.is_brief is cleared before the first event. */
void progress_open(struct progress *progress, struct console *console);
void progress_introduce(struct console *console, const char *heading);
/* Shows a logged or a live event. Only the event's seq, time and type are used. */
void progress_event(struct progress *progress, const struct event *event, const cJSON *data);
/* Updates the clock. Call it a few times a second. */
void progress_tick(struct progress *progress);
/* Returns a reader that shows what it reads. On stdout, it stops if that is closed. */
struct event_reader progress_reader(struct progress *progress, bool follows);
/* Shows what was left for later, since no more events will come. */
void progress_finish(struct progress *progress);
void progress_release(struct progress *progress);

/* Shows a job that another process runs, from the event after job->seen until the job stops.
 * `heading` may be NULL. */
int progress_watch(struct client_job *job, const char *heading, struct error *err);
