/* The calls of a turn and the check, each followed by its own output and result. */
#pragma once
#include "cli/ui/output_view.h"
#include "store/store.h"

struct call_view {
    cJSON *open;    /* the calls that have no result yet, or NULL */
    bool has_reply; /* so a live call is in `open` already, unless it is over */
    char *current;  /* the id of the call that was shown last; "" for the check */
    bool is_running;
    bool is_in_setup; /* it waits for the VM's "setup", whose output is shown meanwhile */
    double since;     /* when it began, on the wall clock */
    struct output_view output;
};

/* Takes every event, and shows those that are about a call or the check. */
void call_view_add(struct call_view *view, const struct style *style, struct buf *out,
                   const struct event *event, const cJSON *data);
/* Shows the call that runs now, if it was left for later. */
void call_view_show_next(struct call_view *view, const struct style *style, struct buf *out);
void call_view_release(struct call_view *view);

/* Adds a time such as "42s" or "3m07s". */
void call_view_duration(struct buf *out, double seconds);
