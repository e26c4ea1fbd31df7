/* A diff can often place an inserted block at several positions, so a three-way merge may mistake
 * one insertion for two and repeat it. The size of a diff does not depend on that choice. So a hunk
 * counts as present if applying it brings the old text closer to the current one by about the
 * hunk's own size. */
#include "overlay/hunks.h"

#include <ctype.h>

#include "base/map.h"
#include "overlay/line_diff.h"

/* Each hunk costs a diff of the whole file. Above this total, the whole change is tested as one
 * hunk. */
#define MAX_COMPARED_BYTES (256 * MIB)

struct distance {
    long removed, added;
    long edits; /* a replaced line counts once */
};

static struct distance distance_between(const struct buf *old, const struct buf *new)
{
    struct diff diff = line_diff(old, new, true);
    struct distance sum = {0};
    for (size_t i = 0; i < diff.count; i++) {
        sum.removed += (long)diff.hunks[i].old_count;
        sum.added += (long)diff.hunks[i].new_count;
        sum.edits += (long)MAX(diff.hunks[i].old_count, diff.hunks[i].new_count);
    }
    free(diff.hunks);
    return sum;
}

static long lines_of(struct distance distance)
{
    return distance.removed + distance.added;
}

int hunks_percent_kept(const struct buf *old, const struct buf *new)
{
    long lines = distance_between(old, &(struct buf){0}).removed;
    return lines ? (int)(100 * (lines - distance_between(old, new).removed) / lines) : 0;
}

/* Reads a text from its start, in whole lines. */
struct cursor {
    const struct buf *text;
    size_t line, offset;
};

/* Moves to `line`, and returns a borrowed slice of the bytes that were skipped. */
static struct buf advance(struct cursor *at, size_t line)
{
    const char *text = buf_text(at->text);
    size_t start = at->offset;
    for (; at->line < line && at->offset < at->text->size; at->line++) {
        const char *end = memchr(text + at->offset, '\n', at->text->size - at->offset);
        at->offset = end ? (size_t)(end - text) + 1 : at->text->size;
    }
    return (struct buf){.data = (char *)text + start, .size = at->offset - start};
}

static void split_lines(const struct buf *text, struct map *lines)
{
    for (struct cursor at = {text, 0, 0}; at.offset < text->size;) {
        struct buf line = advance(&at, at.line + 1);
        char *key = xmemdup(line.data, line.size);
        map_add(lines, key);
        free(key);
    }
}

/* Counts the lines that only the change introduces. They are better evidence than braces and blank
 * lines. */
struct new_lines {
    struct map before, current; /* sets of lines */
    size_t count;               /* new lines in the text that was last counted */
    size_t found;               /* how many of those are in `current` too */
};

static struct new_lines new_lines_open(const struct buf *before, const struct buf *current)
{
    struct new_lines lines = {0};
    split_lines(before, &lines.before);
    split_lines(current, &lines.current);
    return lines;
}

static void new_lines_count(struct new_lines *lines, const struct buf *text)
{
    struct map added = {0};
    split_lines(text, &added);
    lines->count = 0;
    lines->found = 0;
    MAP_EACH(line, &added) {
        bool is_new = !map_get(&lines->before, line->key);
        lines->count += is_new;
        lines->found += is_new && map_get(&lines->current, line->key);
    }
    map_release(&added, NULL);
}

static void new_lines_release(struct new_lines *lines)
{
    map_release(&lines->before, NULL);
    map_release(&lines->current, NULL);
}

bool hunks_resembles_after(const struct buf *before, const struct buf *after,
                           const struct buf *current)
{
    struct new_lines lines = new_lines_open(before, current);
    new_lines_count(&lines, after);
    new_lines_release(&lines);
    if (lines.count)
        return lines.found == lines.count;
    return distance_between(after, current).edits < distance_between(before, current).edits;
}

struct search {
    const struct buf *current;
    struct new_lines lines;
    bool merges_cleanly;
    struct cursor old, new;
    struct buf *out;
    struct distance distance; /* to `current`, from `out` plus the rest of the old text */
};

static bool has_word(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (isalnum((uint8_t)text[i]) || (uint8_t)text[i] >= 0x80)
            return true;
    return false;
}

/* Returns true if `current` has the added lines as one block. If an insertion's last line equals
 * the line before it, the insertion could just as well start one line earlier, so each such
 * rotation counts too. */
static bool has_added_text(const struct search *s, const struct buf *added, bool may_rotate)
{
    const char *first = buf_text(s->new.text), *start = added->data;
    size_t size = added->size;
    if (!has_word(start, size))
        return false;
    for (size_t rotated = 0; rotated < size; rotated++, start--) {
        bool at_line = start == first || start[-1] == '\n';
        if (at_line && memmem(buf_text(s->current), s->current->size, start, size))
            return true;
        if (!may_rotate || start == first || start[-1] != start[size - 1])
            break;
    }
    return false;
}

/* `gain` is how many lines closer to `current` the hunk brings the text. */
static bool is_present(const struct search *s, const struct diff_hunk *hunk,
                       const struct buf *added, long gain, long size)
{
    /* If the merge conflicts, missing lines prove nothing, because the user may have rewritten
     * them. */
    if (gain >= size)
        return s->merges_cleanly || has_added_text(s, added, !hunk->old_count);
    /* The diff may have matched a line that the user edited nearby with an identical line in the
     * insertion, which lowers the gain. */
    return gain > 0 && !hunk->old_count && has_added_text(s, added, true);
}

/* Appends the text up to the end of the hunk to s->out, with the hunk applied if it is present.
 * Returns false if that is uncertain. */
static bool test_hunk(struct search *s, const struct diff_hunk *hunk, long size)
{
    struct buf common = advance(&s->old, hunk->old_line);
    struct buf removed = advance(&s->old, hunk->old_line + hunk->old_count);
    advance(&s->new, hunk->new_line);
    struct buf added = advance(&s->new, hunk->new_line + hunk->new_count);
    buf_add(s->out, common.data, common.size);
    size_t start = s->out->size;
    buf_add(s->out, added.data, added.size);
    buf_add(s->out, buf_text(s->old.text) + s->old.offset, s->old.text->size - s->old.offset);
    struct distance with = distance_between(s->out, s->current);
    long gain = with.edits < s->distance.edits ? lines_of(s->distance) - lines_of(with) : 0;
    bool found = is_present(s, hunk, &added, gain, size);
    const struct buf *taken = found ? &added : &removed;
    buf_resize(s->out, start);
    buf_add(s->out, taken->data, taken->size);
    if (found)
        s->distance = with;
    new_lines_count(&s->lines, &added);
    return found || gain <= 0 || (s->lines.count && !s->lines.found);
}

bool hunks_take_present(const struct buf *before, const struct buf *after,
                        const struct buf *current, bool merges_cleanly, struct buf *out)
{
    struct search s = {.current = current,
                       .lines = new_lines_open(before, current),
                       .merges_cleanly = merges_cleanly,
                       .old = {.text = before},
                       .new = {.text = after},
                       .out = out,
                       .distance = distance_between(before, current)};
    struct diff change = line_diff(before, after, true);
    long size = lines_of(distance_between(before, after));
    bool is_certain = true;
    new_lines_count(&s.lines, after);
    bool has_none = (s.lines.count && !s.lines.found) ||
                    lines_of(distance_between(after, current)) >= lines_of(s.distance) + size;
    if (!has_none && change.count * (before->size + current->size) > MAX_COMPARED_BYTES)
        is_certain = test_hunk(&s, &(struct diff_hunk){0, SIZE_MAX, 0, SIZE_MAX}, size);
    else if (!has_none)
        for (const struct diff_hunk *at = change.hunks; at < change.hunks + change.count; at++)
            is_certain &= test_hunk(&s, at, (long)(at->old_count + at->new_count));
    struct buf rest = advance(&s.old, SIZE_MAX);
    buf_add(out, rest.data, rest.size);
    free(change.hunks);
    new_lines_release(&s.lines);
    return is_certain;
}
