/* grep's regular expression. Text that is not UTF-8 is matched byte by byte, so that a dot or \xe9
 * finds what read shows as \xe9. */
#pragma once
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"
#include "base/strlist.h"

struct pattern {
    pcre2_code *for_utf8, *for_bytes; /* `for_bytes` may be NULL */
    pcre2_match_context *limits;
    bool fits_whole_file; /* if it does not match a whole file, it matches none of its lines */
};

/* `options` are PCRE2's. Release the pattern after a failure too. */
int pattern_compile(struct pattern *pattern, const struct buf *text, uint32_t options,
                    struct error *err);
const pcre2_code *pattern_code_for(const struct pattern *pattern, const struct buf *content);
void pattern_release(struct pattern *pattern);

/* Adds lower-case ASCII strings such that every match contains at least one of them. Adds none if
 * the pattern is too complex to tell. */
void pattern_required_texts(const char *pattern, struct list *texts);
