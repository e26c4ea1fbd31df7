/* Chooses the title of a pull request and the name of its branch. */
#include <ctype.h>

#include "actors/publish/commit_message.h"
#include "actors/publish/escape_markdown.h"
#include "actors/publish/internal.h"
#include "base/text.h"
#include "base/visible.h"
#include "config/secret_cache.h"
#include "overlay/git/libgit2.h"

#define MAX_TITLE 72
#define MAX_GIVEN_TITLE 200
/* A shorter line, such as "Done.", says nothing about a commit. */
#define MIN_SUBJECT 12

/* Redact before truncating, because half of a secret would no longer be recognized. */
static char *redacted_copy(const char *text)
{
    char *copy = xstrdup(text);
    secrets_redact(copy, strlen(copy));
    return copy;
}

/* Returns the first line that is not blank, or "". */
static char *first_line(const char *given, size_t max_bytes)
{
    char *text = redacted_copy(given);
    char *line = text + strspn(text, " \t\r\n");
    struct buf first = {0}, shown = {0};
    line[strcspn(line, "\r\n")] = '\0';
    text_one_line(&first, line, max_bytes);
    visible_add(&shown, buf_text(&first), first.size);
    buf_release(&first);
    free(text);
    return buf_detach(&shown);
}

/* A title becomes the subject of a commit, also when the pull request is squashed. */
static void add_escaped(struct buf *out, char *line)
{
    commit_message_keep_ci_running(line);
    escape_markdown_text(out, line);
}

static char *make_title(const struct publish_context *p)
{
    const char *given = p->settings.title;
    char *line = given ? first_line(given, MAX_GIVEN_TITLE)
                       : first_line(or_empty(p->state.spec.task), MAX_TITLE);
    struct buf title = {0};
    /* A hook's title contains text from its payload, so only a title that a person typed is left
     * unescaped. */
    if (!*line)
        buf_puts(&title, "Changes");
    else if (json_get(p->request->overrides, "title") ||
             streq(line, json_string(p->state.published, "title", NULL)))
        buf_puts(&title, line);
    else
        add_escaped(&title, line);
    free(line);
    return buf_detach(&title);
}

static const char *last_message(const struct conversation *conversation)
{
    for (size_t i = conversation->count; i-- > 1;)
        if (streq(json_string(conversation->entries[i], "from", NULL), "person"))
            return json_string(conversation->entries[i], "text", "");
    return "";
}

/* A commit that is added to earlier ones is named after the model's answer, or else after what the
 * model was asked. */
static char *make_subject(const struct publish_context *p)
{
    const char *sources[] = {or_empty(p->state.answer), last_message(&p->state.conversation)};
    struct buf subject = {0};
    if (!p->settings.append || !json_get(p->last, "commit"))
        return xstrdup(p->title);
    for (size_t i = 0; !subject.size && i < COUNT(sources); i++) {
        char *line = first_line(sources[i] + strspn(sources[i], " \t\r\n#"), MAX_TITLE);
        commit_message_keep_ci_running(line);
        if (strlen(line) >= MIN_SUBJECT)
            add_escaped(&subject, line);
        free(line);
    }
    if (!subject.size)
        buf_printf(&subject, "Follow up: %s", p->title);
    return buf_detach(&subject);
}

static char *make_trailers(const struct publish_job *job)
{
    struct buf trailers = {0};
    requester_add_trailer(&trailers, job->requested_by);
    buf_printf(&trailers, JOB_TRAILER ": %s\n", job->marker);
    return buf_detach(&trailers);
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

char *pr_text_branch(const struct publish_job *job)
{
    const char *given = job->settings.branch;
    return given ? xstrdup(given) : branch_of_key(job->request->key);
}

int pr_text_make(struct publish_context *p, struct error *err)
{
    const char *target = p->settings.base;
    p->title = make_title(p);
    p->subject = make_subject(p);
    p->trailers = make_trailers(p->job);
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
