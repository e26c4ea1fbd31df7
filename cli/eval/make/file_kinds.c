#include "cli/eval/make/file_kinds.h"

#include "base/wildcard.h"

static const char default_tests[] =
    "test_*.{py,rb,sh,c,cc,cpp} *_test.{py,go,rb,sh,c,cc,cpp,exs} *_spec.rb tests.py "
    "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx} *{Test,Tests}.{java,kt,cs,php} **/tests/*.rs";
static const char default_fixtures[] =
    "test/ tests/ spec/ testdata/ __tests__/ __snapshots__/ conftest.py";
static const char default_documents[] = "*.{md,rst,adoc} /doc/ /docs/";

static void add_rules(struct ignore *rules, struct list *expanded, const struct list *given,
                      const char *defaults)
{
    struct list patterns = {0};
    size_t first = expanded->count;
    if (given && given->count)
        list_extend(&patterns, given);
    else
        list_split(&patterns, defaults, ' ');
    for (size_t i = 0; i < patterns.count; i++)
        wildcard_expand(expanded, patterns.items[i]);
    for (size_t i = first; i < expanded->count; i++)
        ignore_add(rules, "", expanded->items[i]);
    list_release(&patterns);
}

void file_kinds_init(struct file_kinds *kinds, const struct list *tests,
                     const struct list *fixtures)
{
    struct list documents = {0};
    *kinds = (struct file_kinds){0};
    add_rules(&kinds->tests, &kinds->hidden_patterns, tests, default_tests);
    add_rules(&kinds->fixtures, &kinds->hidden_patterns, fixtures, default_fixtures);
    add_rules(&kinds->documents, &documents, NULL, default_documents);
    list_release(&documents);
}

enum file_kind file_kind_of(const struct file_kinds *kinds, const char *path)
{
    if (ignore_covers(&kinds->tests, path))
        return FILE_TEST;
    if (ignore_covers(&kinds->fixtures, path))
        return FILE_FIXTURE;
    return ignore_covers(&kinds->documents, path) ? FILE_DOCUMENT : FILE_CODE;
}

void file_kinds_release(struct file_kinds *kinds)
{
    ignore_release(&kinds->tests);
    ignore_release(&kinds->fixtures);
    ignore_release(&kinds->documents);
    list_release(&kinds->hidden_patterns);
}
