/* A running job on the console: its text as it streams, its calls, and a tally of its turns. */
#pragma once
#include "cli/ui/console.h"
#include "cli/ui/transcript.h"

struct progress {
    struct console *console;
    struct transcript transcript;
    struct buf streamed; /* what has been shown of the reply that is on its way */
    bool was_thinking;   /* what was written last */
};

void progress_open(struct progress *progress, struct console *console);
void progress_introduce(struct console *console, const char *heading);
/* For a job's news: see job_event. */
void progress_add(struct progress *progress, enum event_type type, const cJSON *data);
/* For news that may have gaps: text is shown only where it goes on from what has been shown. */
void progress_add_relayed(struct progress *progress, enum event_type type, const cJSON *data);
/* For an event that is read from a log: a reply also shows its calls, and whatever of its text has
 * not come as news. */
void progress_add_logged(struct progress *progress, enum event_type type, const cJSON *data);
void progress_release(struct progress *progress);
