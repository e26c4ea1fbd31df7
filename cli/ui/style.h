/* How a job is shown to a person, and the lines that this is made of. */
#pragma once
#include "base/json.h"

#define ANSI_BOLD "1"
#define ANSI_DIM "2"
#define ANSI_RED "31"
#define ANSI_GREEN "32"
#define ANSI_YELLOW "33"
#define ANSI_CYAN "36"
/* In a brief transcript, a longer line is cut. */
#define BRIEF_LINE_BYTES 150

struct style {
    bool colour;
    bool is_brief;   /* progress, in which long calls and results are cut */
    bool has_status; /* there is a status line for what changes quickly */
    bool is_chat; /* the front end prints the person's messages, and those to the model are left out
                   */
};

/* Adds escaped text and a newline. `code` is an ANSI code. */
void style_line(const struct style *style, struct buf *out, const char *code, const char *label,
                const char *text);
/* Returns a copy of the line that `text` starts with, cut if the style is brief. */
char *style_cut_line(const struct style *style, const char *text);
/* Adds each line of the text to the list, as style_cut_line gives it. */
void style_split(const struct style *style, struct list *lines, const char *text);
/* Adds a line that stands for `count` others. With 0, their number is not known. */
void style_omission(const struct style *style, struct buf *out, size_t count);
