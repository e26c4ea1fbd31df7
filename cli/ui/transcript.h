/* A job's events as text for a person. Whatever a model or a command wrote is made safe first. */
#pragma once
#include "cli/ui/style.h"
#include "store/event_type.h"
#include "store/job/usage.h"

struct transcript {
    struct style style;
    size_t turns;
    struct usage usage;
};

/* Counts every event, and shows those that are neither part of a reply nor about a call. */
void transcript_add(struct transcript *transcript, struct buf *out, enum event_type type,
                    const cJSON *data);
/* Adds the heading of the coming reply, if the style has one. */
void transcript_begin_turn(const struct transcript *transcript, struct buf *out);
/* Adds text such as "3 turns, 9.1k tokens in (8.0k cached), 420 out, $0.012". */
void transcript_tally(struct buf *out, size_t turns, const struct usage *usage);
/* Adds escaped text. `style` is an ANSI code such as "2" or "1;31". */
void transcript_styled(struct buf *out, bool colour, const char *style, const char *text);
/* Adds a line for each file in the stats of patch_write, up to `max_files`, and a total. */
void transcript_diffstat(struct buf *out, bool colour, const cJSON *stats, size_t max_files);
/* Adds a word for a shell, in quotes only if it needs them. */
void transcript_word(struct buf *out, const char *word);
