/* A compaction that a person has asked for. It happens between two turns. A job that had ended runs
 * only for it, and then ends as it had before. A failure changes nothing, and is logged as a
 * "compact_request" event with an "error". */
#pragma once
#include <stdbool.h>

struct job;

/* `text` says what the summary should keep, and may be empty. */
void requested_compaction_record(struct job *job, const char *text);
void requested_compaction_fail(struct job *job, const char *why);
/* Gives up a compaction that cannot be made. Returns true if it has. */
bool requested_compaction_is_refused(struct job *job);
