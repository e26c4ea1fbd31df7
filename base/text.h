/* UTF-8, and the gate that all text for a model or a terminal passes. */
#pragma once
#include "base/strlist.h"

/* The size of the valid character at `at`, or 0. */
size_t utf8_size(const char *at, size_t left);
bool utf8_valid(const char *bytes, size_t size);
/* The nearest start of a character at or before `offset`. */
size_t utf8_floor(const char *bytes, size_t offset);
/* Turns text with a byte-order mark, in UTF-8 or UTF-16 as Windows saves it, into plain UTF-8. */
void text_from_saved(struct buf *text);
/* As git decides it: a NUL near the start. */
bool text_is_binary(const char *bytes, size_t size);

/* Adds valid UTF-8: bad bytes and control characters but tab and newline become \xNN. */
void text_escape(struct buf *out, const char *bytes, size_t size);
/* The same for a terminal's output: colours are dropped, and of a redrawn line the last stays. */
void text_fold(struct buf *out, const char *bytes, size_t size);
/* Adds at most about `most` bytes of valid text: its head, a count of what is omitted, its tail. */
void text_cap(struct buf *out, const char *text, size_t size, size_t max);
/* The same, where `omitted` bytes between `head` and `tail` are gone already. */
void text_cap_parts(struct buf *out, const struct buf *head, uint64_t omitted,
                    const struct buf *tail, size_t max);
/* One safe line of at most about `most` bytes. */
void text_one_line(struct buf *out, const char *text, size_t max);
/* Replaces each `secret` in `text` with stars. */
void text_blank(char *text, const char *secret);

/* The edit distance, with a swap of neighbours as one edit and letter case ignored. */
size_t text_distance(const char *a, size_t a_size, const char *b, size_t b_size);
const char *text_nearest(const char *word, const struct list *candidates);
