/* Keeps a job's changes within the overlay's size limit. The largest changed files are held back
 * before any of their bytes are sent, so the job's other changes are still delivered. A held file
 * stays in the workspace, and is sent once there is room for it. */
#pragma once
#include "base/strlist.h"

/* Takes the paths from changes_report. Removes those that do not fit, and adds earlier ones that
 * now do. */
void oversize_filter(struct list *paths);
/* Call it when the server has committed the last report. */
void oversize_acknowledge(void);
/* Adds the held files to the set in left_out.h, or takes them out again. They cannot stay there,
 * because the tracker uses that set for files that it must not report. */
void oversize_mark_left_out(bool is_marked);
