/* A command's output under its call. The first lines are shown as they come, and the last ones are
 * taken from the result, so a command fills a bounded part of the scrollback. */
#pragma once
#include "cli/ui/style.h"

struct output_view {
    struct list shown; /* the lines that have been shown */
    struct buf line;   /* the unfinished line */
    size_t written;    /* how much of it has been shown */
    char *latest;      /* the last whole line, if it has not been shown */
    uint64_t offset;   /* where the next piece should start */
    bool has_gap;
};

/* Takes the data of an "output" event. */
void output_view_add(struct output_view *view, const struct style *style, struct buf *out,
                     const cJSON *piece);
/* Returns the newest line if it has not been shown, or else NULL. */
const char *output_view_latest(const struct output_view *view);
/* Says that other text has ended the unfinished line on the screen. */
void output_view_interrupt(struct output_view *view);
/* Adds what has not been shown of the whole output, or an excerpt of that, and resets the view. */
void output_view_finish(struct output_view *view, const struct style *style, struct buf *out,
                        const char *whole);
void output_view_release(struct output_view *view);
