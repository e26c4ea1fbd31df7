/* Rewrites git's rules from a folder above the project, so that they mean the same inside it. */
#pragma once
#include "base/buf.h"

enum rule_syntax { RULES_IGNORE, RULES_ATTRIBUTES };

/* `text` is a .gitignore or .gitattributes file, and `below` is the path from its folder to the
 * project. Adds the lines that can match inside the project, with their patterns made relative to
 * it. */
void subfolder_rules_add(struct buf *out, const char *text, const char *below,
                         enum rule_syntax syntax, bool folds_case);
/* Removes the ignore rules that match every name, such as "*". */
void subfolder_rules_drop_catch_all(struct buf *rules);
