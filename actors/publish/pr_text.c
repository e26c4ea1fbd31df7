/* Chooses the title of a pull request and the name of its branch. */
#include <ctype.h>

#include "actors/publish/escape_markdown.h"
#include "actors/publish/internal.h"
#include "base/text.h"
#include "base/visible.h"
#include "config/secret_cache.h"
#include "overlay/git/libgit2.h"

#define MAX_TITLE 72
#define MAX_GIVEN_TITLE 200

/* Redact before truncating, because half of a secret would no longer be recognized. */
static char *redacted_copy(const char *text)
{
    char *copy = xstrdup(text);
    secrets_redact(copy, strlen(copy));
    return copy;
}

static char *make_title(const struct publish_context *p)
{
    const char *given = p->settings.title;
    char *text = redacted_copy(given ? given : or_empty(p->state.spec.task));
    char *line = text + strspn(text, " \t\r\n");
    struct buf first = {0}, shown = {0}, title = {0};
    line[strcspn(line, "\r\n")] = '\0';
    text_one_line(&first, *line ? line : "Changes", given ? MAX_GIVEN_TITLE : MAX_TITLE);
    visible_add(&shown, first.data, first.size);
    /* A hook's title contains text from its payload, so only a title that a person typed is left
     * unescaped. */
    if (json_get(p->request->overrides, "title") ||
        streq(buf_text(&shown), json_string(p->state.published, "title", NULL)))
        buf_puts(&title, buf_text(&shown));
    else
        escape_markdown_text(&title, buf_text(&shown));
    buf_release(&first);
    buf_release(&shown);
    free(text);
    return buf_detach(&title);
}

/* If a character has to be replaced, a hash is appended so that two job ids cannot get the same
 * branch. */
static char *branch_of_key(const char *key)
{
    struct buf name = {0};
    struct hash hash = hash_of(key, strlen(key));
    bool is_changed = false;
    buf_puts(&name, "reins/");
    for (const char *at = key + (*key == '@'); *at; at++) {
        bool is_plain = isalnum((unsigned char)*at) || strchr("-_/", *at);
        buf_putc(&name, is_plain ? *at : '-');
        is_changed |= !is_plain;
    }
    if (is_changed)
        buf_printf(&name, "-%.8s", hash_hex(&hash).text);
    return buf_detach(&name);
}

static int check_branch_name(const char *name, struct error *err)
{
    int is_valid = 0;
    libgit2_start();
    git_branch_name_is_valid(&is_valid, name);
    if (!is_valid)
        return error_set(err, ERR_USAGE, "See `git help check-ref-format`.",
                         "\"%.200s\" cannot be the name of a branch", name);
    return 0;
}

int pr_text_make(struct publish_context *p, struct error *err)
{
    const char *branch = p->settings.branch, *target = p->settings.base;
    p->title = make_title(p);
    p->subject = xstrdup(p->title);
    p->trailers = xformat(JOB_TRAILER ": %s\n", p->job_marker);
    p->branch = branch ? xstrdup(branch) : branch_of_key(p->request->key);
    if (target && check_branch_name(target, err) < 0)
        return -1;
    return check_branch_name(p->branch, err);
}

bool pr_text_has_own_branch(const struct publish_context *p)
{
    char *own = branch_of_key(p->request->key);
    bool has = streq(own, p->branch);
    free(own);
    return has;
}
